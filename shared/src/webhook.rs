//! The trait that an endpoint implements.

use crate::config::{ConfigError, Section, UpstreamFormat};
#[cfg(feature = "unstable")]
use crate::description::Hook;
use crate::description::{AwsPermission, Description, Stage};
#[cfg(feature = "unstable")]
use crate::review::OnePass;
use crate::{Context, Failure, Mutation, Request, Verdict};

/// One admission endpoint. Each cluster gets its own value, made from that cluster's settings.
pub trait Webhook: Sized + Send + Sync + 'static {
    /// The name of the binary, which also names the registration. A DNS label.
    const NAME: &'static str;
    /// Where the endpoint is served, such as `/pod-security`.
    const PATH: &'static str;
    /// The top-level configuration key that turns the endpoint on and holds its settings.
    const SECTION: &'static str;
    /// The JSON Schema (draft 7) of that section, which `ravelin schema` hands to editors.
    ///
    /// It may refer to `definitions` of its own. Endpoints that share a section give the same one.
    const SCHEMA: &'static str = r#"{"type": ["object", "null"]}"#;
    /// The configuration file of a webhook that this one stands in for. Such a file is read as the
    /// section, and with no file at all the endpoint is on, with an empty section.
    const UPSTREAM_FORMAT: Option<UpstreamFormat> = None;
    /// Whether `ravelin check` runs it, as a dry run whose lookups read the other manifests.
    ///
    /// An endpoint whose [`Description`] has outside effects is never run there.
    const RUNS_OFFLINE: bool = true;
    /// What its function's role needs, beyond its logs and the clusters' kubeconfigs.
    const AWS_PERMISSIONS: &'static [AwsPermission] = &[];
    /// Whether it also answers at exactly `/`, to stand in for a webhook that is registered there.
    const SERVES_ROOT: bool = false;
    /// Whether settings that leave the endpoint off for one cluster can turn it on for no other, so
    /// that they need not be read again.
    #[cfg(feature = "unstable")]
    const IS_OFF_BY_SETTINGS_ALONE: bool = false;
    /// Whether it is handed objects that are nested too deeply to parse. It must then pass them on,
    /// or fail closed on what it cannot read.
    #[cfg(feature = "unstable")]
    const TAKES_ANY_DEPTH: bool = false;

    /// [`Verdict`] makes this a validating webhook, and [`Mutation`] a mutating one.
    type Answer: Answer;

    /// Reads the settings, once, at start-up. `None` leaves the endpoint off.
    fn configure(section: &Section) -> Result<Option<Self>, ConfigError>;

    /// The value for another cluster with the same settings, which spares reading them again.
    ///
    /// It must act and describe itself as the one from [`configure`](Self::configure) would, and
    /// share nothing that was learnt from a cluster. With `None`, `configure` is called.
    #[cfg(feature = "unstable")]
    fn for_cluster(&self, _name: &str) -> Option<Self> {
        None
    }

    /// Says which requests it wants, and which rights it needs.
    fn describe(&self) -> Description;

    /// Entries to register in place of `hooks`, those of its description, with conditions that
    /// spare the calls in which it has nothing to do. `None` if it has no prefilter.
    ///
    /// Only registration asks, so a function's start never pays for the conditions. A cluster that
    /// cannot take them gets `hooks`. No answer may rest on them.
    #[cfg(feature = "unstable")]
    fn prefilter(&self, _hooks: &[Hook]) -> Option<Vec<Hook>> {
        None
    }

    /// Has the objects of one resource read along with their reviews, which halves the work.
    ///
    /// Such a request has [`viewed`](Request::viewed) in place of `object`. One whose object does
    /// not fit the view, or that comes from a command, still has `object`.
    #[cfg(feature = "unstable")]
    fn one_pass(&self) -> Option<OnePass> {
        None
    }

    /// Decides on one request.
    fn review(
        &self,
        request: &Request,
        context: &Context,
    ) -> impl Future<Output = Result<Self::Answer, Failure>> + Send;

    /// The answer when [`review`](Self::review) fails, panics or runs out of time: a denial.
    fn on_failure(&self, _request: &Request, _context: &Context, failure: Failure) -> Verdict {
        failure.into()
    }
}

/// What a webhook may answer. Its type decides at which stage the webhook is registered.
pub trait Answer: Send + Into<Mutation> + sealed::Sealed {}

impl Answer for Verdict {}
impl Answer for Mutation {}

pub(crate) mod sealed {
    use super::{Mutation, Stage, Verdict};

    pub trait Sealed {
        const STAGE: Stage;
    }

    impl Sealed for Verdict {
        const STAGE: Stage = Stage::Validating;
    }

    impl Sealed for Mutation {
        const STAGE: Stage = Stage::Mutating;
    }
}
