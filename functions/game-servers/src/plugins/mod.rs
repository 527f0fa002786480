//! The network types that Ravelin serves, by provider.

mod alibaba;
mod aws;
mod huawei;
mod jdcloud;
mod kubernetes;
mod tencent;
mod volcengine;

use crate::network::Plugin;
use crate::provider::Providers;

/// The plugins of the providers that are on. Their ledgers are in `namespace`.
pub(crate) fn enabled(providers: &Providers, namespace: &str) -> Vec<Box<dyn Plugin>> {
    let Providers { kubernetes, aws, clouds, .. } = providers;
    let by_provider = [
        kubernetes.clone().map(|ports| kubernetes::plugins(ports, namespace)),
        aws.clone().map(|ports| vec![Box::new(aws::Nlb::new(namespace, ports)) as _]),
        clouds.alibaba.as_ref().map(|ports| alibaba::plugins(ports, namespace)),
        clouds.huawei.as_ref().map(|ports| huawei::plugins(ports, namespace)),
        clouds.jdcloud.as_ref().map(|ports| jdcloud::plugins(ports, namespace)),
        clouds.tencent.then(|| vec![Box::new(tencent::CLB) as _]),
        clouds.volcengine.as_ref().map(|ports| volcengine::plugins(ports, namespace)),
    ];
    by_provider.into_iter().flatten().flatten().collect()
}
