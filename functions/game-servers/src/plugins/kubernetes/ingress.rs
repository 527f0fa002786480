//! `Kubernetes-Ingress`: a Service and an Ingress for each pod.

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use shared::cluster::Resource;
use shared::description::Description;
use shared::view::StringMap;

use crate::conf::{Conf, parse_bool, split_pair};
use crate::hash::{self, go_list, go_map, go_nullable};
use crate::network::service::{POD_NAME, SERVICE_HASH, SERVICES, Service};
use crate::network::status::{self, Address, Addresses, Port, StatusEdit};
use crate::network::{Admission, Edits, Manifest, Plugin, PluginError, PluginFuture, Stored};
use crate::objects::{Object, Pod};

const INGRESSES: Resource = Resource::new("networking.k8s.io", "v1", "ingresses");
const INGRESS_HASH: &str = "game.kruise.io/ingress-hash";

pub(super) struct Ingress;

/// `paths`, `path_types` and `ports` are never empty.
struct Parameters<'a> {
    paths: Vec<String>,
    path_types: Vec<&'a str>,
    ports: Vec<i32>,
    host: String,
    class: Option<&'a str>,
    tls_hosts: Option<Vec<&'a str>>,
    tls_secret: &'a str,
    annotations: StringMap,
    is_fixed: bool,
}

impl Plugin for Ingress {
    fn name(&self) -> &'static str {
        "Kubernetes-Ingress"
    }

    fn is_in_first_release(&self) -> bool {
        true
    }

    fn describe(&self, description: Description) -> Description {
        let verbs = &["get", "create", "patch"];
        description.needs(verbs, SERVICES).needs(verbs, INGRESSES)
    }

    fn update<'a>(&'a self, admission: &'a Admission) -> PluginFuture<'a> {
        Box::pin(reconcile(admission))
    }
}

async fn reconcile(admission: &Admission<'_>) -> Result<Edits, PluginError> {
    let pod = admission.pod;
    if !status::is_present(pod) {
        return Ok(Edits::reset());
    }
    let parameters = Parameters::parse(&admission.conf, pod.ordinal())
        .ok_or_else(|| PluginError::parameter("Network Config Params Error"))?;

    let (name, wanted) = (&pod.metadata.name, parameters.service(pod));
    match Service::named(admission, name, SERVICE_HASH, &parameters.service_hash()).await? {
        Stored::Current(_) => {}
        Stored::Outdated(stored) => {
            let patch =
                json!({"metadata": {"annotations": wanted.annotations}, "spec": wanted.spec});
            admission.patch(SERVICES, &stored.metadata, patch).await?;
        }
        Stored::Missing => {
            admission.create_or_patch::<IgnoredAny>(SERVICES, None, wanted).await?;
        }
    }

    let hash = parameters.ingress_hash();
    let ingress = match admission.get_owned(INGRESSES, "Ingress", name, INGRESS_HASH, &hash).await?
    {
        Stored::Current(ingress) => ingress,
        Stored::Outdated(Object { metadata, .. }) => {
            admission.create_or_patch(INGRESSES, Some(&metadata), parameters.ingress(pod)).await?
        }
        Stored::Missing => {
            admission.create_or_patch(INGRESSES, None, parameters.ingress(pod)).await?
        }
    };
    Ok(ready(pod, &ingress.spec["rules"][0]).into())
}

fn ready(pod: &Pod, rule: &Value) -> StatusEdit {
    let port = |path: &Value| Port {
        name: path["path"].as_str().unwrap_or_default().to_owned(),
        protocol: String::new(),
        port: path["backend"]["service"]["port"]["number"].as_u64().unwrap_or(0).into(),
    };
    let ports: Vec<_> = rule["http"]["paths"].as_array().into_iter().flatten().map(port).collect();
    StatusEdit::Ready(Addresses {
        internal: vec![Address::ip(&pod.status.pod_ip).with(ports.clone())],
        external: vec![Address::end_point(rule["host"].as_str().unwrap_or_default()).with(ports)],
    })
}

impl<'a> Parameters<'a> {
    fn parse(conf: &'a Conf, ordinal: u64) -> Option<Self> {
        let with_id = |name| -> Option<Vec<_>> {
            let fill = |value: &str| {
                let is_valid = value.matches("<id>").count() <= 1;
                is_valid.then(|| value.replace("<id>", &ordinal.to_string()))
            };
            conf.all(name).map(fill).collect()
        };
        let annotation =
            |text| split_pair(text, ": ").map(|(key, value)| (key.to_owned(), value.to_owned()));
        let parsed = Self {
            paths: with_id("Path")?,
            path_types: conf.all("PathType").collect(),
            ports: conf.all("Port").map(|port| port.parse().unwrap_or(0)).collect(),
            host: with_id("Host")?.pop().unwrap_or_default(),
            class: conf.last("IngressClassName"),
            tls_hosts: conf.last("TlsHosts").map(|hosts| hosts.split(',').collect()),
            tls_secret: conf.last("TlsSecretName").unwrap_or_default(),
            annotations: conf.all("Annotation").map(annotation).collect::<Option<_>>()?,
            is_fixed: conf.last("Fixed").and_then(parse_bool).unwrap_or(false),
        };
        let lengths = [parsed.paths.len(), parsed.path_types.len(), parsed.ports.len()];
        (!lengths.contains(&0)).then_some(parsed)
    }

    fn service_hash(&self) -> String {
        hash::annotation(&format!("([]int32){}", go_list(&self.ports)))
    }

    fn ingress_hash(&self) -> String {
        hash::annotation(&format!(
            "(kubernetes.ingConfig){{paths:([]string){} pathTypes:([]*v1.PathType){} \
             ports:([]int32){} host:(string){} ingressClassName:(*string){} tlsHosts:([]string){} \
             tlsSecretName:(string){} annotations:(map[string]string){} fixed:(bool){}}}",
            go_list(&self.paths),
            go_list(self.path_types.iter().map(|path_type| format!("<*>{path_type}"))),
            go_list(&self.ports),
            self.host,
            go_nullable(self.class),
            go_nullable(self.tls_hosts.as_ref().map(go_list)),
            self.tls_secret,
            go_map(&self.annotations),
            self.is_fixed,
        ))
    }

    fn service(&self, pod: &Pod) -> Manifest {
        // Two paths may lead to one port, which a Service can list only once.
        let mut seen = std::collections::HashSet::new();
        let ports = self.ports.iter().filter(|&port| seen.insert(port));
        let ports: Vec<_> = ports.map(|it| json!({"name": it.to_string(), "port": it})).collect();
        let selector = json!({POD_NAME: pod.metadata.name});
        Manifest {
            name: pod.metadata.name.clone(),
            labels: [].into(),
            annotations: [(SERVICE_HASH.to_owned(), self.service_hash())].into(),
            spec: json!({"type": "ClusterIP", "selector": selector, "ports": ports}),
            is_fixed: self.is_fixed,
        }
    }

    fn ingress(&self, pod: &Pod) -> Manifest {
        let paths = self.paths.iter().enumerate().map(|(index, path)| {
            let port = self.ports.get(index).or(self.ports.first());
            json!({
                "path": path,
                "pathType": self.path_types.get(index).or(self.path_types.first()),
                "backend": {"service": {"name": pod.metadata.name, "port": {"number": port}}},
            })
        });
        let rule = json!({"host": self.host, "http": {"paths": paths.collect::<Vec<_>>()}});
        let tls = (self.tls_hosts.is_some() || !self.tls_secret.is_empty())
            .then(|| json!([{"hosts": self.tls_hosts, "secretName": self.tls_secret}]));
        let mut annotations = self.annotations.clone();
        annotations.insert(INGRESS_HASH.to_owned(), self.ingress_hash());
        Manifest {
            name: pod.metadata.name.clone(),
            labels: [].into(),
            annotations,
            spec: json!({"ingressClassName": self.class, "tls": tls, "rules": [rule]}),
            is_fixed: self.is_fixed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUIRED: [(&str, &str); 3] =
        [("Path", "/a<id>"), ("PathType", "Prefix"), ("Port", "80")];

    #[test]
    fn what_is_unset_is_hashed_as_go_prints_it() {
        let text = "(kubernetes.ingConfig){paths:([]string)[/a7] pathTypes:([]*v1.PathType)\
                    [<*>Prefix] ports:([]int32)[80] host:(string) ingressClassName:(*string)<nil> \
                    tlsHosts:([]string)<nil> tlsSecretName:(string) \
                    annotations:(map[string]string)map[] fixed:(bool)false}";
        let conf = Conf::of(&REQUIRED);
        assert_eq!(Parameters::parse(&conf, 7).unwrap().ingress_hash(), hash::annotation(text));
    }

    #[test]
    fn refuses_what_upstream_refuses() {
        let is_valid = |parameters: &[_]| Parameters::parse(&Conf::of(parameters), 0).is_some();
        for missing in 0..REQUIRED.len() {
            let mut parameters = REQUIRED.to_vec();
            parameters.remove(missing);
            assert!(!is_valid(&parameters), "{parameters:?}");
        }
        for (name, value, expected) in [
            ("Path", "/<id>/<id>", false),
            ("Host", "<id>.<id>", false),
            ("Annotation", "a:b", false),
            ("Annotation", "a: b: c", false),
            ("Annotation", "a: https://b", true),
            ("Fixed", "perhaps", true),
        ] {
            assert_eq!(is_valid(&[&REQUIRED[..], &[(name, value)]].concat()), expected, "{value}");
        }
    }
}
