//! A real control plane: etcd and kube-apiserver, without nodes.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Map, Value, json};

use crate::api::Api;
use crate::http::Client;
use crate::identity::{self, User};
use crate::process::{self, Output, Process, Signal};
use crate::tls::Certificates;
use crate::{port, programs, scratch, wait};

/// How a control plane differs from the one that [`Cluster::start`] gives.
#[derive(Default)]
pub struct Options {
    /// Leaves the built-in PodSecurity plugin on, to get the reference answer.
    pub builtin_pod_security: bool,
    /// Records requests for [`Cluster::audit_events`].
    pub audit: bool,
    /// Further flags for kube-apiserver.
    pub flags: Vec<String>,
    /// Variables for kube-apiserver.
    pub environment: Vec<(&'static str, String)>,
    /// One of the installer's old releases, such as `1.22.4`. None has PodSecurity on by default.
    pub old_release: Option<&'static str>,
}

impl Options {
    /// Gives one admission plugin its configuration.
    pub fn configure_plugin(mut self, name: &str, configuration: &Value) -> Self {
        let admission = json!({
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "AdmissionConfiguration",
            "plugins": [{"name": name, "configuration": configuration}],
        });
        let file = scratch::file("admission.json", admission.to_string());
        self.flags.push(format!("--admission-control-config-file={}", file.display()));
        self
    }
}

/// A running control plane. It costs several seconds to start, so tests share them.
pub struct Cluster {
    url: String,
    certificates: Certificates,
    client: Client,
    admin: User,
    admin_kubeconfig: PathBuf,
    audit_log: Option<PathBuf>,
    apiserver: Process,
    apiserver_command: Command,
    _etcd: Process,
}

impl Cluster {
    /// Starts a control plane with the built-in PodSecurity plugin off.
    pub fn start() -> Self {
        Self::start_with(&Options::default())
    }

    /// Starts a control plane, and waits until it is ready.
    pub fn start_with(options: &Options) -> Self {
        let (etcd, etcd_url) = start_etcd();
        let port = port::claim();
        let certificates = Certificates::generate();
        let admin = User::with_random_token("admin");
        let tokens = format!("{},{},1,system:masters\n", admin.token, admin.name);
        // No controller makes the service accounts that this plugin would demand.
        let mut disabled = vec!["ServiceAccount"];
        if !options.builtin_pod_security && options.old_release.is_none() {
            disabled.push("PodSecurity");
        }

        let suffix = options.old_release.map(|release| format!("-{release}")).unwrap_or_default();
        let mut command = programs::command(programs::tool(&format!("kube-apiserver{suffix}")));
        command
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"])
            .arg(format!("--secure-port={port}"))
            .arg(format!("--etcd-servers={etcd_url}"))
            .arg(flag("tls-cert-file", &certificates.cert_file))
            .arg(flag("tls-private-key-file", &certificates.key_file))
            .arg(flag("token-auth-file", &scratch::file("tokens.csv", tokens)))
            .arg(flag("service-account-key-file", &certificates.cert_file))
            .arg(flag("service-account-signing-key-file", &certificates.key_file))
            .arg("--service-account-issuer=https://kubernetes.default.svc")
            .args(["--service-cluster-ip-range=10.0.0.0/24", "--endpoint-reconciler-type=none"])
            .args(["--authorization-mode=RBAC", "--allow-privileged=true"])
            .arg(format!("--disable-admission-plugins={}", disabled.join(",")))
            .args(&options.flags)
            .envs(options.environment.clone());
        if options.old_release.is_some() {
            // Before 1.20 it would also listen on 8080, without authentication.
            command.arg("--insecure-port=0");
        }
        let audit_log = options.audit.then(|| scratch::folder("audit").join("audit.log"));
        if let Some(log) = &audit_log {
            command
                .arg(flag("audit-log-path", log))
                .arg(flag("audit-policy-file", &audit_policy()));
        }

        let url = format!("https://127.0.0.1:{port}");
        let cluster = Self {
            apiserver: Process::spawn(&mut command),
            apiserver_command: command,
            _etcd: etcd,
            client: Client::trusting(&certificates.ca_file),
            admin_kubeconfig: identity::kubeconfig_file(&url, &certificates.ca_file, &admin),
            url,
            certificates,
            admin,
            audit_log,
        };
        cluster.await_apiserver();
        cluster
    }

    /// The apiserver's serving certificate.
    pub fn certificates(&self) -> &Certificates {
        &self.certificates
    }

    /// Kills the apiserver, runs `meanwhile`, and starts another on the same port and data.
    pub fn restart_apiserver(&mut self, meanwhile: impl FnOnce()) {
        self.apiserver.signal(Signal::KILL);
        wait::until("kube-apiserver is gone", || {
            !self.client.is_ok(&format!("{}/readyz", self.url))
        });
        meanwhile();
        self.apiserver = Process::spawn(&mut self.apiserver_command);
        self.await_apiserver();
    }

    fn await_apiserver(&self) {
        self.apiserver.wait_until("kube-apiserver is ready", || {
            self.client.is_ok(&format!("{}/readyz", self.url))
                && ["default", "kube-system"].iter().all(|namespace| {
                    self.api().get(&format!("/api/v1/namespaces/{namespace}")).status == 200
                })
        });
    }

    /// The apiserver's URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The apiserver's process id.
    pub fn apiserver_id(&self) -> u32 {
        self.apiserver.id()
    }

    /// The authority behind the apiserver's certificate.
    pub fn ca_file(&self) -> &Path {
        &self.certificates.ca_file
    }

    /// The API, as the administrator.
    pub fn api(&self) -> Api {
        self.api_as(&self.admin)
    }

    /// The API, as `user`.
    pub fn api_as(&self, user: &User) -> Api {
        Api::new(self.client.clone(), &self.url, &user.token)
    }

    /// The administrator's kubeconfig.
    pub fn admin_kubeconfig(&self) -> &Path {
        &self.admin_kubeconfig
    }

    /// A self-contained kubeconfig for `user`.
    pub fn kubeconfig(&self, user: &User) -> PathBuf {
        identity::kubeconfig_file(&self.url, self.ca_file(), user)
    }

    /// Runs kubectl as the administrator.
    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> Output {
        let mut command = programs::command(programs::tool("kubectl"));
        process::run(command.env("KUBECONFIG", &self.admin_kubeconfig).args(arguments))
    }

    /// Applies the CRDs in `file`, and waits until they are served.
    #[track_caller]
    pub fn install_crds(&self, file: &Path) {
        let file = scratch::text(file);
        self.kubectl(&["apply", "--server-side", "-f", file]).success();
        // `kubectl wait` fails on a CRD that has no conditions yet.
        wait::until("the CRDs are established", || {
            let crds = self.api().list("/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
            crds.iter().all(|crd| {
                let mut conditions = crd["status"]["conditions"].as_array().into_iter().flatten();
                conditions.any(|is| is["type"] == "Established" && is["status"] == "True")
            })
        });
    }

    /// Creates a namespace that no other test uses, and returns its name.
    #[track_caller]
    pub fn namespace(&self, labels: &[(&str, &str)]) -> String {
        let name = scratch::unique("case");
        let namespace = json!({"metadata": {"name": name, "labels": label_map(labels)}});
        self.api().post("/api/v1/namespaces", &namespace).success();
        name
    }

    /// Adds or changes labels of a namespace.
    #[track_caller]
    pub fn label(&self, namespace: &str, labels: &[(&str, &str)]) {
        let patch = json!({"metadata": {"labels": label_map(labels)}});
        self.api().patch(&format!("/api/v1/namespaces/{namespace}"), &patch).success();
    }

    /// The audit events so far. An event is written shortly after its response is sent.
    pub fn audit_events(&self) -> Vec<Value> {
        let log = self.audit_log.as_ref().expect("the cluster was started with `audit`");
        process::json_lines(&scratch::read(log))
    }

    /// The audit events of one user, once every request that has been answered is among them.
    pub fn audit_events_of(&self, user: &User) -> Vec<Value> {
        let marker = scratch::unique("marker");
        self.api().get(&format!("/api/v1/namespaces/{marker}"));
        let mut events = wait::for_value("the audit log has caught up", || {
            let events = self.audit_events();
            events.iter().any(|event| event["objectRef"]["name"] == marker).then_some(events)
        });
        events.retain(|event| event["user"]["username"] == user.name);
        events
    }

    /// Runs the named controllers, such as `replicaset-controller`, until the result is dropped.
    pub fn start_controllers(&self, controllers: &[&str]) -> Process {
        Process::spawn(
            programs::command(programs::tool("kube-controller-manager"))
                .arg(flag("kubeconfig", &self.admin_kubeconfig))
                .args(["--leader-elect=false", "--secure-port=0", "--bind-address=127.0.0.1"])
                .arg(flag("service-account-private-key-file", &self.certificates.key_file))
                .arg(format!("--controllers={}", controllers.join(","))),
        )
    }
}

fn start_etcd() -> (Process, String) {
    let url = format!("http://127.0.0.1:{}", port::claim());
    let etcd = Process::spawn(
        programs::command(programs::tool("etcd"))
            .arg(flag("data-dir", &scratch::folder("etcd-data")))
            .arg(format!("--listen-client-urls={url}"))
            .arg(format!("--advertise-client-urls={url}"))
            .arg(format!("--listen-peer-urls=http://127.0.0.1:{}", port::claim()))
            .arg("--unsafe-no-fsync"),
    );
    etcd.wait_until("etcd is healthy", || Client::plain().is_ok(&format!("{url}/health")));
    (etcd, url)
}

fn audit_policy() -> PathBuf {
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "None", "users": ["system:apiserver"]}, {"level": "Metadata"}],
    });
    scratch::file("audit-policy.json", policy.to_string())
}

fn flag(name: &str, path: &Path) -> String {
    format!("--{name}={}", path.display())
}

fn label_map(labels: &[(&str, &str)]) -> Map<String, Value> {
    labels.iter().map(|(key, value)| ((*key).to_owned(), json!(value))).collect()
}
