//! An apiserver that calls one function, whose ways to it and to Secrets Manager a test controls.

use std::sync::{Arc, Mutex, MutexGuard};

use harness::http::Response;
use harness::identity::{User, kubeconfig_file};
use harness::process::Signal;
use harness::relay::Relay;
use harness::{
    Cluster, Emulator, Endpoint, Environment, Review, front, generate, procfs, scratch, wait,
};
use rustix::process::{Pid, kill_process};
use serde_json::{Value, json};

use crate::support::*;

const BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";

pub struct Fixture {
    /// The function's way to the apiserver.
    pub lookups: Relay,
    /// Its way to Secrets Manager.
    pub aws: Relay,
    pub secret: String,
    /// Whom the secret names at first.
    pub user: User,
    /// It enforces `baseline`.
    pub namespace: String,
    instance: Arc<Mutex<Instance>>,
    /// Last, so that the next test starts only when this one's function has gone.
    pub cluster: MutexGuard<'static, TestCluster>,
}

struct Instance {
    emulator: Emulator,
    first_pid: Option<u32>,
    last_answer: String,
}

impl Instance {
    fn start(environment: &Environment) -> Self {
        Self { emulator: function(environment), first_pid: None, last_answer: String::new() }
    }

    fn pid(&self) -> u32 {
        procfs::only_child(self.emulator.process().id())
    }
}

impl Fixture {
    /// The function has read its secret, and has a connection to the apiserver.
    pub fn warm() -> Self {
        let cluster = exclusive_cluster();
        let (lookups, aws) = (Relay::to(cluster.url()), Relay::to(moto().url()));
        let secret = scratch::unique("ravelin/kubeconfig");
        moto().create_secret(&secret, "not yet");
        let fixture = Self {
            instance: Arc::new(Instance::start(&environment(&aws, &secret)).into()),
            user: reader(&cluster),
            namespace: cluster.baseline_namespace(),
            lookups,
            aws,
            secret,
            cluster,
        };
        fixture.store(&fixture.cluster, &fixture.user);

        let instance = Arc::downgrade(&fixture.instance);
        front::register(&fixture.cluster, &[], move |request| {
            let Some(instance) = instance.upgrade() else { return (502, String::new()) };
            let mut instance = instance.lock().expect("the function answers");
            let Response { status, body, .. } = instance.emulator.send(request);
            instance.last_answer.clone_from(&body);
            (status, body)
        });
        wait::until("the webhook is called", || {
            fixture.cluster.try_privileged_pod(&fixture.namespace).status == 403
        });
        fixture.assert_works();
        fixture
    }

    /// The function has not read its secret yet.
    pub fn cold() -> Self {
        let fixture = Self::warm();
        fixture.restart_with(&fixture.secret);
        fixture
    }

    /// Replaces the function with a new process, which is to read `secret`.
    pub fn restart_with(&self, secret: &str) {
        *self.instance() = Instance::start(&environment(&self.aws, secret));
        self.assert_compliant_pod_is_admitted();
    }

    /// A kubeconfig that trusts the authority of `cluster`, at the address of the relay.
    pub fn kubeconfig(&self, cluster: &Cluster, user: &User) -> String {
        let server = format!("https://{}", self.lookups.address());
        scratch::read(&kubeconfig_file(&server, cluster.ca_file(), user))
    }

    /// Puts that kubeconfig in the secret.
    pub fn store(&self, cluster: &Cluster, user: &User) {
        moto().put_secret(&self.secret, &self.kubeconfig(cluster, user));
    }

    /// Stops the process, as Lambda does between two events, for as long as `meanwhile` takes.
    pub fn freeze(&self, meanwhile: impl FnOnce()) {
        let pid = Pid::from_raw(self.instance().pid().cast_signed()).expect("it is a pid");
        kill_process(pid, Signal::STOP).expect("the function runs");
        meanwhile();
        kill_process(pid, Signal::CONT).expect("the function runs");
    }

    /// Shows that the very next pods get their true verdicts.
    #[track_caller]
    pub fn assert_works(&self) {
        self.assert_denied(403, &violation());
        self.create(&generate::baseline_pod(&scratch::unique("ordinary"))).success();
        self.assert_compliant_pod_is_admitted();
    }

    /// Shows that a violating pod is refused for `cause`, and a compliant one admitted. The apiserver
    /// words a late answer differently, so Ravelin's own message proves that it came in time.
    #[track_caller]
    pub fn assert_fails_closed(&self, cause: &str) {
        let failure = format!("failed to lookup namespace {:?}", self.namespace);
        self.assert_denied(500, &format!("Internal error occurred: {failure}"));
        assert_mentions(&self.last_error(), cause);
        self.assert_compliant_pod_is_admitted();
    }

    /// Shows that no answer's cause and no line of the log has quoted `text`.
    #[track_caller]
    pub fn assert_never_quoted(&self, text: &str) {
        let instance = self.instance();
        let log = instance.emulator.process().stdout() + &instance.emulator.process().stderr();
        assert!(log.contains("decision") && !log.contains(text), "{log}");
    }

    #[track_caller]
    pub fn assert_denied(&self, code: u16, message: &str) {
        let answer = self.create(&generate::privileged_pod("web"));
        assert_eq!(
            (answer.status, &answer.json()["message"]),
            (code, &json!(format!("{}{message}", denied_by(ENFORCE_HOOK)))),
            "{}",
            self.last_error(),
        );
    }

    /// It must also be the process that admitted the first such pod: an emulator replaces one that died.
    #[track_caller]
    fn assert_compliant_pod_is_admitted(&self) {
        self.create(&generate::restricted_pod(&scratch::unique("compliant"))).success();
        // The prefilter has spared that call, so the function is asked directly.
        let mut instance = self.instance();
        let review = Review::create(&self.namespace, generate::restricted_pod("compliant"));
        assert_allowed(&instance.emulator.review(PATH, &review));
        let pid = instance.pid();
        assert_eq!(*instance.first_pid.get_or_insert(pid), pid, "the function was restarted");
    }

    fn create(&self, pod: &Value) -> Response {
        self.cluster.api().post(&format!("/api/v1/namespaces/{}/pods", self.namespace), pod)
    }

    fn last_error(&self) -> String {
        let answer: Value = serde_json::from_str(&self.instance().last_answer).unwrap_or_default();
        answer["response"]["auditAnnotations"]["error"].as_str().unwrap_or_default().to_owned()
    }

    fn instance(&self) -> MutexGuard<'_, Instance> {
        self.instance.lock().expect("the function answers")
    }
}

fn environment(aws: &Relay, secret: &str) -> Environment {
    Environment::new().secret(&format!("http://{}", aws.address()), secret)
}

/// A new user, with the role that `ravelin rbac` prints.
pub fn reader(cluster: &Cluster) -> User {
    let user = cluster.user(&scratch::unique("reader"));
    bind(cluster, &user);
    user
}

pub fn bind(cluster: &Cluster, user: &User) {
    let binding = json!({
        "metadata": {"name": user.name},
        "roleRef": {"kind": "ClusterRole", "name": "ravelin"},
        "subjects": [{"kind": "User", "name": user.name}],
    });
    cluster.api().post(BINDINGS, &binding).success();
    cluster.await_rbac();
}

pub fn unbind(cluster: &Cluster, user: &User) {
    cluster.api().delete(&format!("{BINDINGS}/{}", user.name)).success();
    cluster.await_rbac();
}
