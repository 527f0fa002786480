//! Judges a cluster's stored objects by the endpoints that list their findings, such as `policies`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use shared::Instance;
use shared::cluster::{Call, Cluster, ClusterError, Resource};

use super::object::{self, Identity};
use super::progress::Progress;
use super::resources::{self, Wanted};
use super::survey::Survey;
use crate::findings::{self, Findings};
use crate::output::{BAD, CAUTION, FAINT, GOOD, PLAIN, Page, STRONG, count};
use crate::paging::{self, NAMESPACES, Pages, Unreadable};

/// What was found. A pod counts as its owner.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredObjects {
    judged: usize,
    findings: BTreeSet<Entry>,
    /// For how many objects each reason held.
    not_judged: BTreeMap<String, usize>,
    /// The collections and objects that could not be read.
    pub unread: Vec<String>,
    notes: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Entry {
    /// Empty for a cluster-scoped object.
    namespace: String,
    /// As `Kind/name`.
    owner: String,
    effect: Effect,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<String>,
    message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
enum Effect {
    Refused,
    WarnOnly,
    Warning,
    Excused,
}

/// Answers the lookups of namespaces, which were all read beforehand.
struct Namespaces(HashMap<String, Bytes>);

impl Cluster for Namespaces {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Bytes, ClusterError>> {
        let found = call
            .name
            .filter(|_| call.resource == Resource::NAMESPACES)
            .and_then(|name| self.0.get(name));
        let absent =
            || ClusterError::Refused { code: 404, message: format!("{} not found", call.resource) };
        Box::pin(std::future::ready(found.cloned().ok_or_else(absent)))
    }
}

impl Namespaces {
    async fn read(client: &kube::Client, only: Option<&str>) -> Result<Self, Unreadable> {
        let mut all = HashMap::new();
        paging::each_namespace(client, only, |namespace: Box<RawValue>| {
            all.insert(Identity::of(namespace.get()).name, namespace.get().to_owned().into());
            Ok(())
        })
        .await?;
        Ok(Self(all))
    }
}

impl StoredObjects {
    pub async fn judge(
        client: &kube::Client,
        instances: &[Instance],
        only: Option<&str>,
        survey: &Survey,
        shows_progress: bool,
    ) -> Result<Self, Unreadable> {
        let namespaces = Namespaces::read(client, only).await?;
        let (all, unread) = resources::wanted(client, instances).await?;
        let unread = unread.iter().map(ToString::to_string).collect();
        let mut found = Self { unread, notes: findings::notes(instances), ..Self::default() };
        for wanted in all.iter().filter(|it| it.resource.namespaced || only.is_none()) {
            let path = resources::collection(&wanted.api_version, &wanted.resource.name, only);
            let (mut pages, mut progress) =
                (Pages::new(client, &path), Progress::new(&wanted.resource.name, shows_progress));
            let is_namespaces = path == NAMESPACES;
            while let Some(page) = pages.next::<Box<RawValue>>().await.transpose() {
                let page = page.map_err(|cause| {
                    found.unread.push(Unreadable::new(&wanted.resource.name, cause).to_string())
                });
                for json in page.into_iter().flat_map(|page| page.into_items()) {
                    progress.step();
                    let kind = &wanted.resource.kind;
                    let object = serde_json::from_str(json.get()).map_err(|cause| {
                        found.unread.push(Identity::of(json.get()).unread(kind, cause));
                    });
                    let Some(object) = object.ok().filter(|it| is_in_use(kind, it)) else {
                        continue;
                    };
                    let key = if is_namespaces { "name" } else { "namespace" };
                    let namespace = text(&object["metadata"][key]).to_owned();
                    let owner = survey.owner_of(kind, &object);
                    found.add(
                        &namespace,
                        &owner,
                        ask(wanted, object, &namespace, &namespaces).await,
                    );
                }
            }
        }
        Ok(found)
    }

    fn add(&mut self, namespace: &str, owner: &str, findings: Findings) {
        self.judged += 1;
        let refusals = findings.refusals.into_iter().map(|it| {
            (
                if it.only_warns { Effect::WarnOnly } else { Effect::Refused },
                Some(it.check()),
                it.message,
            )
        });
        let warnings = findings.warnings.into_iter().map(|it| (Effect::Warning, None, it));
        let exceptions = findings.exceptions.into_iter().map(|it| (Effect::Excused, None, it));
        self.findings.extend(refusals.chain(warnings).chain(exceptions).map(
            |(effect, check, message)| Entry {
                namespace: namespace.to_owned(),
                owner: owner.to_owned(),
                effect,
                check,
                message,
            },
        ));
        findings
            .not_judged
            .into_iter()
            .for_each(|why| *self.not_judged.entry(why).or_default() += 1);
    }

    /// How many owners would be refused if they were created again, `warnOnly` aside.
    pub fn failing(&self) -> usize {
        let failing = self.findings.iter().filter(|it| it.effect <= Effect::WarnOnly);
        failing.map(|it| (&it.namespace, &it.owner)).collect::<BTreeSet<_>>().len()
    }

    pub fn text(&self) -> String {
        let (mut page, mut previous) = (Page::new(), None);
        page.line(&[]);
        for Entry { namespace, owner, effect, check, message } in &self.findings {
            if previous.replace((namespace, owner)) != Some((namespace, owner)) {
                let place =
                    if namespace.is_empty() { String::new() } else { format!(" in {namespace}") };
                page.line(&[(STRONG, owner), (PLAIN, &place)]);
            }
            let label = match effect {
                Effect::Refused => (BAD, "  refused   "),
                Effect::WarnOnly => (CAUTION, "  warnOnly  "),
                Effect::Warning => (CAUTION, "  warning   "),
                Effect::Excused => (GOOD, "  excused   "),
            };
            let check = check.as_ref().map(|check| format!(" [{check}]")).unwrap_or_default();
            page.line(&[label, (PLAIN, message), (FAINT, &check)]);
        }
        for (why, objects) in &self.not_judged {
            page.line(&[
                (CAUTION, "not judged: "),
                (PLAIN, &format!("{}, by {why}", count(*objects, "object"))),
            ]);
        }
        self.notes.iter().for_each(|note| page.line(&[(FAINT, "note: "), (PLAIN, note)]));
        let (judged, failing) = (count(self.judged, "stored object"), self.failing());
        let summary = format!("{judged} judged as if created again: {failing} would be refused");
        page.line(&[(if failing == 0 { GOOD } else { BAD }, &summary)]);
        page.text
    }
}

async fn ask(
    wanted: &Wanted<'_>,
    mut object: Value,
    namespace: &str,
    cluster: &Namespaces,
) -> Findings {
    // The items of a built-in list leave these out.
    (object["apiVersion"], object["kind"]) =
        (wanted.api_version.as_str().into(), wanted.resource.kind.as_str().into());
    let request = findings::as_real_creation(wanted.creation(namespace), &object);
    let mut findings = Findings::default();
    for (instance, entry) in &wanted.entries {
        findings.ask(instance, &request, cluster, Some(entry)).await;
    }
    findings
}

/// A pod or Job that has ended, and an earlier ReplicaSet, are only history.
fn is_in_use(kind: &str, object: &Value) -> bool {
    object.is_object()
        && !object::has_finished(kind, &object["status"])
        && !object::is_earlier_revision(kind, object)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
