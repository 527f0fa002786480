//! How a webhook describes itself. Its registration and its RBAC are derived from this.

mod hook;
mod rights;

pub use k8s_openapi::api::admissionregistration::v1::{MatchCondition, RuleWithOperations};
pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use rustls::pki_types::CertificateDer;

use crate::cluster::Resource;
#[cfg(feature = "unstable")]
use crate::cluster::ServicePort;
#[cfg(feature = "unstable")]
use crate::exception::ExceptionEnd;
use crate::metrics::Sample;
use crate::review::Operation;
pub use hook::Hook;
pub use rights::AwsPermission;
unstable_use!(hook::{Remainder, Stage});
unstable_use!(rights::Right);

/// The authorities that an endpoint trusts for a server that it calls.
#[cfg(feature = "unstable")]
#[derive(Clone, Debug)]
pub struct CaBundle {
    /// The server, in words.
    pub server: String,
    /// The authorities.
    pub certificates: Vec<CertificateDer<'static>>,
}

/// Everything that a cluster has to know about an endpoint.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct Description {
    pub(crate) hooks: Vec<Hook>,
    pub(crate) rights: Vec<Right>,
    /// Whether it has effects that its rights do not show, such as calls to other services. That
    /// counts as writing.
    pub has_outside_effects: bool,
    tells_entries_apart: bool,
    shared_entry_name: Option<&'static str>,
    pub(crate) only_warns: bool,
    lists_findings: bool,
    replaces: Vec<&'static str>,
    upstream_configuration: Option<&'static str>,
    remainders: Vec<Remainder>,
    warnings: Vec<String>,
    #[cfg(feature = "unstable")]
    ca_bundles: Vec<CaBundle>,
    pub(crate) initial_series: Vec<Sample>,
    #[cfg(feature = "unstable")]
    exception_ends: Vec<ExceptionEnd>,
}

impl Description {
    /// Adds an entry to the webhook configuration.
    pub fn hook(mut self, hook: Hook) -> Self {
        self.hooks.push(hook);
        self
    }

    /// Asks for the right to use `verbs` on `resource`. With a verb that writes, the endpoint starts
    /// only behind a strong caller check.
    pub fn needs(mut self, verbs: &'static [&'static str], resource: Resource) -> Self {
        self.rights.push(Right::new(verbs, resource, None));
        self
    }

    /// Asks for that right in one namespace only.
    pub fn needs_in(
        mut self,
        namespace: &str,
        verbs: &'static [&'static str],
        resource: Resource,
    ) -> Self {
        self.rights.push(Right::new(verbs, resource, Some(namespace)));
        self
    }

    /// Whether this is a DELETE or a CONNECT, and the endpoint has rules but none for that operation.
    /// Only the operation is compared, because an apiserver converts between groups and versions.
    pub(crate) fn ignores(&self, operation: Operation) -> bool {
        let mut rules = self.hooks.iter().flat_map(|hook| &hook.rules).peekable();
        matches!(operation, Operation::Delete | Operation::Connect)
            && rules.peek().is_some()
            && rules
                .flat_map(|rule| rule.operations.iter().flatten())
                .all(|listed| listed != "*" && listed != operation.as_str())
    }

    /// Whether the endpoint is served at an address that names `entry`.
    pub(crate) fn answers_as(&self, entry: &str) -> bool {
        self.tells_entries_apart || self.shared_entry_name == Some(entry)
    }
}

#[cfg(feature = "unstable")]
impl Description {
    /// Adds entries whose URLs name them, for [`Context::entry`](crate::Context::entry). The names
    /// must be DNS labels.
    pub fn hooks_told_apart(mut self, hooks: impl IntoIterator<Item = Hook>) -> Self {
        self.hooks.extend(hooks);
        Self { tells_entries_apart: true, ..self }
    }

    /// Has the URL of each entry named `<prefix>.<name>` carry `name`, for
    /// [`Context::entry`](crate::Context::entry). The other entries keep the plain address.
    pub fn telling_apart(self, name: &'static str) -> Self {
        Self { shared_entry_name: Some(name), ..self }
    }

    /// Says whether the section is `warnOnly`. If it is, the hooks added so far fail open, and no
    /// answer of the endpoint refuses or changes an object, whatever its webhook returns.
    pub fn warn_only(mut self, only_warns: bool) -> Self {
        self.hooks.iter_mut().for_each(|hook| hook.fail_closed &= !only_warns);
        Self { only_warns, ..self }
    }

    /// Asks for the rights of `more` too, but lets a probe pass without them. This is for rights
    /// that an earlier release did not ask for, so that an upgrade does not fail for their lack.
    pub fn with_optional_rights(mut self, more: Self) -> Self {
        self.rights.extend(more.rights.into_iter().map(|it| Right { is_optional: true, ..it }));
        self
    }

    /// Asks for the right to post to this port of this Service, and to no other. That counts as
    /// writing.
    pub fn posts_to(mut self, service: &ServicePort) -> Self {
        let right = Right::new(&["create"], ServicePort::PROXY, Some(service.namespace()));
        self.rights.push(Right { name: Some(service.proxy_name()), ..right });
        self
    }

    /// Says that for `check` and `scan` this validator applies its own rules and selectors, and
    /// answers with [findings](crate::Verdict::findings_mut) in place of a denial.
    pub fn listing_findings(self) -> Self {
        Self { lists_findings: true, ..self }
    }

    /// Whether it [lists its findings](Self::listing_findings).
    pub fn lists_findings(&self) -> bool {
        self.lists_findings
    }

    /// Whether its section is `warnOnly`.
    pub fn only_warns(&self) -> bool {
        self.only_warns
    }

    /// Sets the series that exist, at zero, before the first review.
    pub fn with_initial_series(self, initial_series: Vec<Sample>) -> Self {
        Self { initial_series, ..self }
    }

    /// Says when the section's exceptions end. Of the endpoints that share a section, only one does.
    pub fn with_exception_ends(self, ends: impl IntoIterator<Item = ExceptionEnd>) -> Self {
        Self { exception_ends: ends.into_iter().collect(), ..self }
    }

    /// Names an entry of upstream's that this endpoint stands in for.
    pub fn replaces(mut self, upstream_hook: &'static str) -> Self {
        self.replaces.push(upstream_hook);
        self
    }

    /// Names upstream's configuration, for a mutator whose result depends on which others ran first.
    pub fn depends_on_order_of(self, upstream_configuration: &'static str) -> Self {
        Self { upstream_configuration: Some(upstream_configuration), ..self }
    }

    /// Sets what an operator should be told before these entries are registered.
    pub fn with_warnings(self, warnings: impl IntoIterator<Item = String>) -> Self {
        Self { warnings: warnings.into_iter().collect(), ..self }
    }

    /// Names the authorities that the settings hold, so that `status` can tell when they expire.
    pub fn with_ca_bundles(self, bundles: impl IntoIterator<Item = CaBundle>) -> Self {
        Self { ca_bundles: bundles.into_iter().collect(), ..self }
    }

    /// Leaves the requests that meet `condition` to an entry of upstream's, and takes them out of
    /// the hooks added so far.
    pub fn leaves_to(mut self, upstream_hook: &'static str, condition: MatchCondition) -> Self {
        let expression = format!("!({})", condition.expression);
        let opposite = MatchCondition { name: format!("not-{}", condition.name), expression };
        self.hooks.iter_mut().for_each(|hook| hook.match_conditions.push(opposite.clone()));
        self.remainders.push(Remainder { upstream_hook, condition });
        self
    }

    /// The entries of its webhook configuration.
    pub fn hooks(&self) -> &[Hook] {
        &self.hooks
    }

    /// What it may ask of the cluster.
    pub fn rights(&self) -> &[Right] {
        &self.rights
    }

    /// The name that the URL of the hook named `hook` carries, if any.
    pub fn entry_in_address<'a>(&self, hook: &'a str) -> Option<&'a str> {
        if self.tells_entries_apart {
            return Some(hook);
        }
        hook.split_once('.').map(|(_, name)| name).filter(|name| self.answers_as(name))
    }

    /// Names of upstream's webhook entries that do the same job, and must not run beside it.
    pub fn replaced(&self) -> &[&'static str] {
        &self.replaces
    }

    /// The name at which upstream's entries ran among the mutators, if that matters.
    pub fn upstream_configuration(&self) -> Option<&'static str> {
        self.upstream_configuration
    }

    /// Entries among those that must stay instead, narrowed to the requests that ours leave out.
    pub fn remainders(&self) -> &[Remainder] {
        &self.remainders
    }

    /// What an operator should be told before the entries are registered.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The authorities that the settings hold.
    pub fn ca_bundles(&self) -> &[CaBundle] {
        &self.ca_bundles
    }

    /// The ends of the exceptions that have one, in the order of the file.
    pub fn exception_ends(&self) -> &[ExceptionEnd] {
        &self.exception_ends
    }
}
