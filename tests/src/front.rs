//! An HTTPS address in API Gateway's place, through which an apiserver can call an emulator.

use crate::endpoint::Request;
use crate::tls::Certificates;
use crate::webhooks::{Answer, Webhooks};
use crate::{Cluster, cli};

/// Registers Ravelin with `cluster`, at an address where `answer` gives each request its status and
/// body. The address lasts as long as this process.
#[track_caller]
pub fn register(
    cluster: &Cluster,
    flags: &[&str],
    answer: impl Fn(&Request) -> (u16, String) + Send + Sync + 'static,
) {
    let certificates = Certificates::generate();
    let front = Webhooks::start_with(&certificates, move |call| {
        let mut request = Request::new(&format!("/{}", call.path), call.review.to_string());
        request.timeout = call.query.strip_prefix("timeout=").map(str::to_owned);
        let (status, body) = answer(&request);
        Answer::Http(status, String::new(), body)
    });
    cli::register(cluster.admin_kubeconfig(), front.url(), &certificates.ca_file, flags).success();
}
