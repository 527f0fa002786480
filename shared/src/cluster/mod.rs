//! Access to a cluster's API. Webhooks use it through [`Context`](crate::Context).

mod api;
mod aws;
mod aws_https;
mod call;
mod client;
mod command_call;
mod credentials;
mod credentials_error;
mod eks;
mod environment_proxy;
mod error;
mod handshake;
mod kubeconfig;
mod live;
mod proxy;
mod rereads;
mod retry;
mod service;
mod session;

pub use call::Resource;
pub use error::ClusterError;
unstable_use!(api::Cluster);
unstable_use!(aws::{SecretError, read_secret, sdk_config});
unstable_use!(call::{Call, ServicePost});
unstable_use!(command_call::request_with_retries);
unstable_use!(credentials::Credentials);
unstable_use!(credentials_error::CredentialsError);
unstable_use!(environment_proxy::is_loopback);
unstable_use!(error::found);
unstable_use!(kubeconfig::{parse_kubeconfig, read_kubeconfig});
unstable_use!(live::LiveCluster);
unstable_use!(rereads::Rereads);
unstable_use!(service::ServicePort);
