//! Takes apart the address that an entry calls: `<base><path>[/<cluster>[.<entry>][/<token>]]`.

use k8s_openapi::api::admissionregistration::v1::ServiceReference;
use shared::Endpoint;
use shared::config::DEFAULT_CLUSTER;

use crate::object::{Entry, WebhookConfiguration};

/// The parts of an entry's address. Not `Debug`, because of the token.
#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    pub(crate) service: Option<&'a ServiceReference>,
    /// What stands before the endpoint's path, in the URL or the Service's path.
    pub(crate) base: &'a str,
    pub(crate) cluster: &'a str,
    pub(crate) entry: Option<&'a str>,
    pub(crate) token: Option<&'a str>,
}

impl<'a> Route<'a> {
    /// `None` unless the entry is one of `endpoints`', and calls that endpoint's path.
    pub(crate) fn of(entry: &'a Entry, endpoints: &[Endpoint]) -> Option<Self> {
        // Entries are named `<hook>.<endpoint>.ravelin`, a probe's too.
        let name = entry.name.rsplit('.').nth(1)?;
        let endpoint = endpoints.iter().find(|endpoint| endpoint.name == name)?;
        let address = address(entry)?;
        // The longest ending comes first, so that no token is taken for something else.
        let slashes: Vec<_> = address.rmatch_indices('/').map(|(index, _)| index).take(2).collect();
        let (base, rest) = slashes.into_iter().rev().chain([address.len()]).find_map(|index| {
            let (start, rest) = address.split_at(index);
            // A host may be named as an endpoint is.
            let base = start.strip_suffix(endpoint.path).filter(|base| !base.ends_with(":/"))?;
            Some((base, rest))
        })?;
        let mut segments = rest.split('/').skip(1);
        let caller = segments.next().unwrap_or(DEFAULT_CLUSTER);
        let (cluster, name) = caller.split_once('.').map_or((caller, None), |(c, e)| (c, Some(e)));
        let service = entry.client_config.service.as_ref();
        Some(Self { service, base, cluster, entry: name, token: segments.next() })
    }
}

/// The routes of those entries of `object` that have one.
pub(crate) fn all<'a>(
    object: &'a WebhookConfiguration,
    endpoints: &'a [Endpoint],
) -> impl Iterator<Item = Route<'a>> {
    object.webhooks.iter().filter_map(|entry| Route::of(entry, endpoints))
}

/// The entry's URL, or its Service's path.
pub(crate) fn address(entry: &Entry) -> Option<&str> {
    let target = &entry.client_config;
    let address = target.url.as_deref().or_else(|| target.service.as_ref()?.path.as_deref());
    Some(address?.trim_end_matches('/'))
}
