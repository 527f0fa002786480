//! What the name of an ECR registry says.

use shared::names::is_dns_label;

/// The account and region of a registry.
#[derive(Debug, PartialEq)]
pub(crate) struct EcrHost {
    pub(crate) account: String,
    pub(crate) region: String,
}

impl EcrHost {
    /// `None` unless the account has twelve digits, and the region can be part of a host name.
    pub(crate) fn new(account: &str, region: &str) -> Option<Self> {
        let is_account = account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
        (is_account && is_dns_label(region))
            .then(|| Self { account: account.to_owned(), region: region.to_owned() })
    }

    pub(crate) fn parse(host: &str) -> Option<Self> {
        match host.split('.').collect::<Vec<_>>()[..] {
            [account, "dkr", "ecr" | "ecr-fips", region, "amazonaws", "com"]
            | [account, "dkr", "ecr", region, "amazonaws", "com", "cn"]
            | [account, "dkr-ecr" | "dkr-ecr-fips", region, "on", "aws"] => {
                Self::new(account, region)
            }
            _ => None,
        }
    }

    /// The bucket to which the registry redirects requests for blobs.
    pub(crate) fn layer_host(&self) -> String {
        let region = &self.region;
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        format!("prod-{region}-starport-layer-bucket.s3.{region}.{domain}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ecrs_own_names_give_an_account_and_a_region() {
        let ecr = EcrHost::parse("111122223333.dkr.ecr.eu-west-1.amazonaws.com").unwrap();
        assert_eq!((&*ecr.account, &*ecr.region), ("111122223333", "eu-west-1"));
        let bucket = "prod-eu-west-1-starport-layer-bucket.s3.eu-west-1.amazonaws.com";
        assert_eq!(ecr.layer_host(), bucket);
        assert_eq!(EcrHost::parse("111122223333.dkr-ecr.eu-west-1.on.aws"), Some(ecr));
        for other in [
            "111122223333.dkr.ecr.eu-west-1.amazonaws.com.example.com",
            "111122223333.dkr.ecr.eu-west-1.amazonaws.com:8443",
            "1111.dkr.ecr.eu-west-1.amazonaws.com",
            "public.ecr.aws",
        ] {
            assert_eq!(EcrHost::parse(other), None, "{other}");
        }
    }
}
