//! The entries of `images.registries`.

use std::collections::BTreeMap;
use std::sync::Arc;

use shared::authorities::Authorities;
use shared::config::{ConfigError, Section};
use shared::description::CaBundle;
use shared::file::read_pem;
use shared::quote::Quoted;

use super::rule::Rule;
use crate::ecr::{Ecr, EcrHost};
use crate::reference::{DOCKER_HUB, normal_host};
use crate::registry::{CredentialSource, Host, Registry, Transport};

const DOCKER_HUB_API: &str = "registry-1.docker.io";
const DOCKER_HUB_TOKENS: &str = "auth.docker.io";
const NOT_A_HOST: &str = "must be a host with an optional port, without a scheme, path or wildcard";

/// The clients for one registry. They connect on first use.
pub(crate) struct RegistryAccess {
    pub(crate) registry: Registry,
    pub(crate) ecr: Option<Arc<Ecr>>,
    /// The contents of `caFile`.
    pub(crate) ca_bundle: Option<CaBundle>,
}

shared::view! {
    #[serde(deny_unknown_fields)]
    pub(super) struct WrittenRegistry {
        ca_file: Option<String>,
        credentials_secret: Option<String>,
        other_hosts: Vec<String>,
        ecr: Option<WrittenEcr>,
    }

    #[serde(deny_unknown_fields)]
    struct WrittenEcr {
        account: Option<serde_json::Value>,
        region: Option<String>,
        role_arn: Option<String>,
    }
}

/// A registry for each entry, and for each further host that a pinning rule names.
pub(super) fn read_all(
    section: &Section,
    written: BTreeMap<String, Option<WrittenRegistry>>,
    rules: &[Rule],
) -> Result<BTreeMap<String, RegistryAccess>, ConfigError> {
    let (mut registries, entries) = (BTreeMap::new(), section.part("registries"));
    for (name, registry) in written {
        let entry = entries.as_ref().and_then(|entries| entries.part(&name));
        let entry = entry.as_ref().unwrap_or(section);
        let host = normal_host(&name).ok_or_else(|| entry.invalid("", NOT_A_HOST))?;
        let access = registry.unwrap_or_default().read(entry, &host)?;
        if registries.insert(host, access).is_some() {
            return Err(entry.invalid("", "names the same host as another entry"));
        }
    }
    for rule in rules.iter().filter(|rule| rule.pins) {
        for host in rule.hosts() {
            if !registries.contains_key(host) {
                registries.insert(host.to_owned(), WrittenRegistry::default().read(section, host)?);
            }
            if rule.findings.is_some() && registries[host].ecr.is_none() {
                let problem = format!(
                    "come from ECR, and {host} is no ECR host: if it stands for one, give it `ecr` \
                     under registries"
                );
                return Err(section.invalid(&format!("rules[{}].findings", rule.index), problem));
            }
        }
    }
    Ok(registries)
}

impl WrittenRegistry {
    fn read(self, entry: &Section, host: &str) -> Result<RegistryAccess, ConfigError> {
        let parse =
            |key: &str, text: &str| Host::parse(text).ok_or_else(|| entry.invalid(key, NOT_A_HOST));
        let api = parse("", if host == DOCKER_HUB { DOCKER_HUB_API } else { host })?;
        let mut hosts = vec![api.clone()];
        hosts.extend(Host::parse(DOCKER_HUB_TOKENS).filter(|_| host == DOCKER_HUB));
        for (at, other) in self.other_hosts.iter().enumerate() {
            hosts.push(parse(&format!("otherHosts[{at}]"), other)?);
        }

        let implied = EcrHost::parse(host);
        let ecr = match self.ecr {
            Some(ecr) => Some(ecr.read(entry, implied)?),
            None => implied.map(|host| (host, None)),
        };
        hosts.extend(ecr.as_ref().and_then(|(host, _)| Host::parse(&host.layer_host())));
        let ecr = ecr.map(|(host, role)| Arc::new(Ecr::new(host, role)));

        if self.credentials_secret.as_deref().is_some_and(|id| !is_secret_id(id)) {
            let problem = "must be the name or ARN of a secret that holds user:password";
            return Err(entry.invalid("credentialsSecret", problem));
        }
        let credentials = self.credentials_secret.map(CredentialSource::Secret);
        let credentials = credentials.or_else(|| ecr.clone().map(CredentialSource::Ecr));

        let authorities = self.ca_file.map(|file| read_authorities(entry, &file)).transpose()?;
        let ca_bundle = authorities.as_ref().map(|it| CaBundle {
            server: format!("registry {host}"),
            certificates: it.certificates().to_vec(),
        });
        let registry = Registry::new(api, Transport::new(hosts, authorities), credentials);
        Ok(RegistryAccess { registry, ecr, ca_bundle })
    }
}

impl WrittenEcr {
    /// The registry's place, and the role to assume.
    fn read(
        self,
        entry: &Section,
        implied: Option<EcrHost>,
    ) -> Result<(EcrHost, Option<String>), ConfigError> {
        let (account, region) = implied.map(|it| (it.account, it.region)).unzip();
        // YAML reads an account without quotes as a number.
        let written =
            self.account.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
        let host = written.or(account).zip(self.region.or(region));
        let host = host.and_then(|(account, region)| EcrHost::new(&account, &region));
        let problem =
            "needs an account of twelve digits, in quotes if it starts with 0, and a region";
        let host = host.ok_or_else(|| entry.invalid("ecr", problem))?;
        if self
            .role_arn
            .as_ref()
            .is_some_and(|arn| !arn.starts_with("arn:") || !arn.contains(":role/"))
        {
            return Err(entry.invalid("ecr.roleArn", "must be the ARN of an IAM role"));
        }
        Ok((host, self.role_arn))
    }
}

/// A colon outside an ARN suggests that `user:password` itself was written here.
fn is_secret_id(id: &str) -> bool {
    !id.is_empty() && (id.starts_with("arn:") || !id.contains(':'))
}

fn read_authorities(entry: &Section, file: &str) -> Result<Arc<Authorities>, ConfigError> {
    let invalid = |problem| entry.invalid("caFile", problem);
    let pem = read_pem(&entry.resolve(file));
    let pem = pem.map_err(|error| invalid(format!("cannot read {}: {error}", Quoted(file))))?;
    let authorities = Authorities::beside_built_in_roots(pem.as_bytes()).map(Arc::new);
    authorities.ok_or_else(|| invalid(format!("{} holds no PEM certificate", Quoted(file))))
}
