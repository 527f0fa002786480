//! The ARN of an EKS cluster: `arn:aws:eks:REGION:ACCOUNT:cluster/NAME`.

use std::str::FromStr;

#[derive(Clone)]
pub struct EksArn {
    pub text: String,
    pub region: String,
    pub name: String,
}

impl FromStr for EksArn {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = text.bytes().all(|it| it.is_ascii_alphanumeric() || b":/-_".contains(&it));
        if is_plain
            && let ["arn", _, "eks", region, _, resource] = text.split(':').collect::<Vec<_>>()[..]
            && let Some(name) = resource.strip_prefix("cluster/")
        {
            return Ok(Self { text: text.into(), region: region.into(), name: name.into() });
        }
        Err("must be the ARN of an EKS cluster")
    }
}
