//! Every documented item of the released libraries, with its type. Nothing here has to run.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use shared::cluster::{ClusterError, Resource};
use shared::config::{ConfigError, Section};
use shared::description::{
    Description, Hook, LabelSelector, LabelSelectorRequirement, MatchCondition, RuleWithOperations,
};
use shared::patch::{Draft, Edit, WrongShape};
use shared::review::{GroupVersionKind, GroupVersionResource, Operation, UserInfo};
use shared::view::{Metadata, OwnerReference, StringMap, Strings};
use shared::{Answer, Context, Failure, Mutation, Request, Status, Verdict, Webhook};

/// Each type has these traits, and can be shared between threads.
macro_rules! implements {
    ($($type:ty: [$($bound:tt)*];)*) => {$({
        fn check<T: Send + Sync + Unpin + $($bound)*>() {}
        check::<$type>();
    })*};
}

/// Each field is public, and has exactly this type.
macro_rules! fields {
    ($type:ty { $($field:tt: $field_type:ty),* $(,)? }) => {
        $(let _: fn($type) -> $field_type = |value| value.$field;)*
    };
}

/// The traits of the types.
pub fn traits() {
    implements! {
        Verdict: [Clone + Debug + PartialEq + From<Failure> + Answer];
        Mutation: [Clone + Debug + PartialEq + From<Verdict> + Answer];
        Failure: [Clone + PartialEq + Error + From<ClusterError>];
        Status: [Clone + Debug + PartialEq + Serialize + From<WrongShape>];
        Context<'static>: [Copy];
        ClusterError: [Clone + Error];
        Resource: [Copy + Debug + Eq + Display];
        ConfigError: [Error];
        Section<'static>: [Debug];
        Description: [Clone + Debug + Default];
        Hook: [Clone + Debug];
        Draft: [Clone + Debug];
        WrongShape: [Clone + PartialEq + Error];
        Value: [Edit];
        Request: [Debug + Default + DeserializeOwned];
        GroupVersionKind: [Clone + Debug + Default + PartialEq + DeserializeOwned];
        GroupVersionResource: [Clone + Debug + Default + PartialEq + DeserializeOwned];
        UserInfo: [Debug + Default + DeserializeOwned];
        Operation: [Copy + Debug + Default + Eq + DeserializeOwned];
        Metadata: [Debug + Default + DeserializeOwned];
        OwnerReference: [Debug + Default + DeserializeOwned];
        Strings: [Debug + Default + DeserializeOwned + Deref<Target = BTreeMap<String, String>>];
    }
}

/// The families' webhooks.
pub fn families() {
    implements! {
        pod_security::PodSecurity: [Webhook<Answer = Verdict> + Debug];
        pod_security::PodSecurityFix: [Webhook<Answer = Mutation> + Debug];
        fluent_pvc::Mutator: [Webhook<Answer = Mutation> + Debug];
        fluent_pvc::Validator: [Webhook<Answer = Verdict> + Debug];
        controller_mesh::ControllerMesh: [Webhook<Answer = Mutation> + Debug];
        dispatch::DispatchValidate: [Webhook<Answer = Verdict>];
        dispatch::DispatchMutate: [Webhook<Answer = Mutation>];
        game_servers::GameServerPod: [Webhook<Answer = Mutation>];
        game_servers::GameServerSet: [Webhook<Answer = Verdict>];
    }
}

/// What code that is generic over a webhook may rely on.
pub fn webhook<W: Webhook>(webhook: &W, request: &Request, context: &Context) -> impl Send {
    let _: ([&'static str; 3], bool) = ([W::NAME, W::PATH, W::SECTION], W::SERVES_ROOT);
    let _: fn(&Section) -> Result<Option<W>, ConfigError> = W::configure;
    let _: fn(&W) -> Description = W::describe;
    let _: fn(&W, &Request, &Context, Failure) -> Verdict = W::on_failure;
    let _: fn() -> ExitCode = shared::lambda::run::<W>;
    async move {
        let answer: Result<W::Answer, Failure> = webhook.review(request, context).await;
        let _: Result<shared::patch::Mutation, Failure> = answer.map(Into::into);
    }
}

/// `Verdict`, `Mutation`, `Failure` and `Status`.
pub fn answers() {
    fields!(Verdict {
        denial: Option<shared::review::Status>,
        warnings: Vec<String>,
        audit_annotations: BTreeMap<String, String>,
        note: Option<String>,
        failure: Option<Failure>,
    });
    let _: fn() -> Verdict = Verdict::allow;
    let _: fn(Status) -> Verdict = Verdict::deny;
    let _: fn(Verdict, Failure) -> Verdict = Verdict::caused_by;
    fields!(Mutation { verdict: Verdict });

    fields!(Status { message: String, reason: String, code: u16 });
    let _: fn(&str) -> Status = Status::internal_error;
    let _: fn(Status, &str, &str) -> Status = Status::about;
    let _: fn(Status, String, String) -> Status = Status::with_invalid_field;
}

/// The arguments that take anything that becomes a string.
pub fn strings<S: Into<String>>() {
    let _: fn(Verdict, S) -> Verdict = Verdict::warn;
    let _: fn(Verdict, &str, S) -> Verdict = Verdict::annotate;
    let _: fn(S) -> Failure = Failure::new;
    let _: fn(u16, S) -> Status = Status::new;
    let _: fn(S) -> Hook = Hook::new;
}

/// `shared::review`.
pub fn review<T: DeserializeOwned>() {
    fields!(shared::review::Request {
        uid: String,
        kind: GroupVersionKind,
        resource: GroupVersionResource,
        sub_resource: String,
        request_kind: Option<GroupVersionKind>,
        request_resource: Option<GroupVersionResource>,
        request_sub_resource: String,
        name: String,
        namespace: String,
        operation: Operation,
        user_info: UserInfo,
        object: Option<Box<RawValue>>,
        old_object: Option<Box<RawValue>>,
        dry_run: bool,
        options: Option<Box<RawValue>>,
    });
    let _: fn(&Request) -> Result<T, Failure> = Request::read::<T>;
    let _: fn(&Request) -> bool = Request::creates_pod;
    fields!(UserInfo {
        username: String,
        uid: String,
        groups: Vec<String>,
        extra: BTreeMap<String, Option<Vec<String>>>,
    });

    // These two are exhaustive, so a new field would break a literal.
    let _: fn(String, String, String) -> _ =
        |group, version, kind| GroupVersionKind { group, version, kind };
    let _: fn(String, String, String) -> _ =
        |group, version, resource| GroupVersionResource { group, version, resource };

    use Operation::{Connect, Create, Delete, Unknown, Update};
    let _: [&'static str; 5] = [Create, Update, Delete, Connect, Unknown].map(Operation::as_str);
}

/// `shared::view`.
pub fn view() {
    fields!(Metadata {
        name: String,
        uid: String,
        labels: Strings,
        annotations: Strings,
        owner_references: Vec<OwnerReference>,
    });
    let _: fn(&Metadata) -> Option<&OwnerReference> = Metadata::controller;
    fields!(OwnerReference { uid: String, controller: bool });
    fields!(Strings { 0: StringMap });
    let _: fn(BTreeMap<String, String>) -> Strings = Strings;
}

/// `shared::config`.
pub fn config<T: DeserializeOwned>(section: &Section<'_>, problem: impl Display) {
    let _: Result<T, ConfigError> = section.parse::<T>();
    let _: &str = section.cluster();
    let _: PathBuf = section.resolve("file");
    let _: ConfigError = section.invalid("key[0]", problem);
}

/// `shared::description`.
pub fn description<Names: IntoIterator<Item = String>>() {
    type Verbs = &'static [&'static str];
    fields!(Description { has_outside_effects: bool });
    let _: fn(Description, Hook) -> Description = Description::hook;
    let _: fn(Description, Verbs, Resource) -> Description = Description::needs;
    let _: fn(Description, &str, Verbs, Resource) -> Description = Description::needs_in;

    fields!(Hook {
        name: String,
        rules: Vec<RuleWithOperations>,
        exact_versions: bool,
        fail_closed: bool,
        timeout_seconds: u8,
        namespace_selector: LabelSelector,
        object_selector: LabelSelector,
        match_conditions: Vec<MatchCondition>,
        reinvoke: bool,
    });
    let _: fn(Hook, &[Operation], &str, &[&str]) -> Hook = Hook::on;
    let _: fn(Hook, &str, Option<&str>) -> Hook = Hook::only_labelled;
    let _: fn(Hook, Names) -> Hook = Hook::except_namespaces;

    fields!(MatchCondition { name: String, expression: String });
    fields!(RuleWithOperations { resources: Option<Vec<String>>, scope: Option<String> });
    fields!(LabelSelector { match_expressions: Option<Vec<LabelSelectorRequirement>> });
}

/// `shared::patch`.
pub fn patch<T: DeserializeOwned, E: Edit>(object: &mut E) {
    fields!(Draft { object: Value });
    let _: fn(&Request) -> Result<Draft, Status> = Draft::of;
    let _: fn(&Draft) -> Result<T, WrongShape> = Draft::view::<T>;
    let _: fn(&Draft, Verdict) -> Mutation = Draft::finish;

    type Edited = Result<(), WrongShape>;
    let _: Result<&mut Map<String, Value>, WrongShape> = object.map_at(&["spec"]);
    let _: Result<&mut Vec<Value>, WrongShape> = object.list_at(&["spec", "volumes"]);
    let _: [fn(&mut E, &str, &str) -> Edited; 3] = [E::set_label, E::set_annotation, E::set_env];
    let _: fn(&mut E, &[&str], Value) -> Edited = E::upsert;
    let _: fn(&mut E, &[&str], &Value) -> Edited = E::add_if_absent;
    let _: fn(&mut E, &str, Vec<Value>) -> Edited = E::set_mounts;
}

/// `shared::cluster`.
pub fn cluster() {
    const _: [Resource; 3] =
        [Resource::NAMESPACES, Resource::PODS, Resource::new("", "v1", "pods").sub("status")];
    fields!(Resource {
        group: &'static str,
        version: &'static str,
        plural: &'static str,
        subresource: Option<&'static str>,
    });

    let _: fn(u16, String) -> _ = |code, message| ClusterError::Refused { code, message };
    let _: [fn(String) -> ClusterError; 3] =
        [ClusterError::Credentials, ClusterError::Unreachable, ClusterError::InvalidName];
    let _: [fn(&'static str) -> ClusterError; 2] = [ClusterError::Malformed, ClusterError::DryRun];
    let _: ClusterError = ClusterError::TimedOut;
    let _: [fn(&ClusterError) -> bool; 2] = [ClusterError::is_not_found, ClusterError::is_conflict];
}

/// `Context`, whose calls can be made from a future that moves between threads.
pub fn context<T: DeserializeOwned + Send>(context: Context<'_>, body: &Value) -> impl Send {
    type Reply<T> = Result<T, ClusterError>;
    async move {
        let (pods, namespace) = (Resource::PODS, Some("namespace"));
        let _: Duration = context.time_left();
        let _: Context<'_> = context.within(Duration::ZERO);
        let _: Reply<Arc<StringMap>> = context.namespace_labels("name").await;
        let _: Reply<T> = context.get::<T>(pods, namespace, "name").await;
        let _: Reply<Vec<T>> = context.list::<T>(pods, namespace, Some("a=b")).await;
        let _: Reply<T> = context.create::<T>(pods, namespace, body).await;
        let _: Reply<T> = context.patch::<T>(pods, namespace, "name", body).await;
        let _: Reply<()> = context.delete(pods, namespace, "name", "uid").await;
    }
}
