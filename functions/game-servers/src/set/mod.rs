//! The webhook that validates GameServerSets.

mod reserved;

use std::sync::Arc;

use serde_json::value::RawValue;
use shared::config::{ConfigError, Section};
use shared::description::{Description, Hook};
use shared::review::Operation::{Create, Update};
use shared::{Context, Failure, Request, Status, Verdict, Webhook};

use crate::objects::{self, API_VERSION, SET_KIND, SETS, Set};
use crate::settings::{SCHEMA, SECTION, Settings, unknown_type};

/// The `game-server-set` endpoint.
pub struct GameServerSet {
    settings: Arc<Settings>,
}

impl Webhook for GameServerSet {
    const NAME: &'static str = "game-server-set";
    const PATH: &'static str = "/validate-v1alpha1-gss";
    const SECTION: &'static str = SECTION;
    const SCHEMA: &'static str = SCHEMA;
    const RUNS_OFFLINE: bool = false;

    type Answer = Verdict;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Some(Self { settings: Settings::read(section)?.into() }))
    }

    fn for_cluster(&self, _: &str) -> Option<Self> {
        Some(Self { settings: Arc::clone(&self.settings) })
    }

    fn describe(&self) -> Description {
        let mut hook = Hook::new("validate").on(&[Create, Update], API_VERSION, &[SETS.plural]);
        hook.timeout_seconds = 10;
        Description::default().hook(hook).replaces("vgameserverset.kb.io")
    }

    /// An update that leaves the spec alone can only be warned of its reserved ids.
    fn prefilter(&self, hooks: &[Hook]) -> Option<Vec<Hook>> {
        let has_work = "request.operation != 'UPDATE' || !has(object.spec) || !has(oldObject.spec) \
                        || has(object.spec.reserveGameServerIds) || object.spec != oldObject.spec";
        Some(hooks.iter().map(|hook| hook.clone().only_if("may-have-work", has_work)).collect())
    }

    async fn review(&self, request: &Request, _: &Context<'_>) -> Result<Verdict, Failure> {
        Ok(self.decide(request).unwrap_or_else(Verdict::deny))
    }
}

impl GameServerSet {
    fn decide(&self, request: &Request) -> Result<Verdict, Status> {
        let set = decode(request.object.as_deref())?;
        let verdict = match request.operation {
            Create => self.create(&set),
            Update => self.update(&decode(request.old_object.as_deref())?, &set),
            _ => Verdict::allow(),
        };
        // Upstream admits bad reserved ids, so a denial would freeze sets that are stored already.
        let finding = reserved::first_finding(&set.spec.reserve_game_server_ids);
        Ok(finding.into_iter().fold(verdict, Verdict::warn))
    }

    fn create(&self, set: &Set) -> Verdict {
        match network_type(set) {
            Some("") => deny("network type is required"),
            Some(name) if !self.is_served(name) => self.refuse_type(name),
            _ => allow("validatingCreate success"),
        }
    }

    fn update(&self, old: &Set, set: &Set) -> Verdict {
        match (network_type(old).unwrap_or_default(), network_type(set)) {
            ("", Some(name)) if !name.is_empty() && !self.is_served(name) => self.refuse_type(name),
            (old, Some(new)) if !old.is_empty() && old != new => {
                deny("change network type is not allowed")
            }
            _ => allow("validatingUpdate success"),
        }
    }

    fn is_served(&self, name: &str) -> bool {
        self.settings.plugin(name).is_some() || self.settings.leaves_to_upstream(name)
    }

    fn refuse_type(&self, name: &str) -> Verdict {
        deny(&self.settings.type_requirement()).warn(unknown_type(name))
    }
}

fn network_type(set: &Set) -> Option<&str> {
    set.spec.network.as_ref().map(|network| &*network.network_type)
}

fn decode(object: Option<&RawValue>) -> Result<Set, Status> {
    objects::decode(object, SET_KIND).map_err(|error| Status::new(400, error.to_string()))
}

fn deny(message: &str) -> Verdict {
    Verdict::deny(Status::new(403, message))
}

/// An apiserver ignores the message of an allow, so upstream's goes to the log.
fn allow(message: &str) -> Verdict {
    let mut verdict = Verdict::allow();
    verdict.note = Some(message.to_owned());
    verdict
}
