//! What every demo needs: a cluster, a secret, functions, and a way to show commands.

use std::io::{IsTerminal, stdout};
use std::path::Path;

use harness::process::{self, Output};
use harness::{Cluster, Endpoint, Environment, LambdaWatch, Moto, cli, programs, scratch, wait};
use serde_json::Value;

const SECRET: &str = "ravelin/kubeconfig";

/// The running components.
pub struct Components {
    functions: Vec<LambdaWatch>,
    /// The binary and the configuration of each function that was deployed alone.
    deployed: Vec<(String, String)>,
    moto: Moto,
    /// The cluster to guard.
    pub cluster: Cluster,
}

impl Components {
    /// Starts the control plane and moto. From here on, every command is printed as it is run.
    pub fn start() -> Self {
        process::observe(print_command);
        step("Starting a control plane, with its built-in Pod Security plugin off");
        let cluster = Cluster::start();
        step("Starting moto, in place of AWS Secrets Manager");
        Self { functions: Vec::new(), deployed: Vec::new(), moto: Moto::start(), cluster }
    }

    /// What stands in for AWS.
    pub fn moto(&self) -> &Moto {
        &self.moto
    }

    /// Applies the CRDs that stand in for an operator's.
    pub fn install_crds(&self, file: &str) {
        step("Installing the operator's kinds. Its controllers do not run here");
        self.cluster.install_crds(Path::new(file));
    }

    /// Gives the function `binary` its rights and its secret, runs it, and registers it.
    pub fn deploy(&mut self, binary: &str, config: &str) {
        self.store_secret(config);
        self.deployed.push((binary.to_owned(), config.to_owned()));
        self.run_and_register(binary, config);
    }

    /// Stops every function, and leaves its registration.
    pub fn stop_functions(&mut self) {
        step("Stopping the function, and its gateway with it");
        self.functions.clear();
    }

    /// Undoes [`stop_functions`](Self::stop_functions), if the demo has ended with that.
    pub fn end_outage(&mut self) {
        if self.functions.is_empty() {
            for (binary, config) in self.deployed.clone() {
                self.run_and_register(&binary, &config);
            }
        }
    }

    fn run_and_register(&mut self, binary: &str, config: &str) {
        let function = self.run_function(binary, config);
        step("Registering it by URL");
        print!("{}", self.register(&function, &["--config", config]));
        self.functions.push(function);
    }

    /// The same for several functions. No gateway joins their URLs, so each is registered alone.
    pub fn deploy_each(&mut self, binaries: &[&str], config: &str) {
        self.store_secret(config);
        for binary in binaries {
            let function = self.run_function(binary, config);
            step("Registering it by URL");
            let manifests = self.register(&function, &["--config", config, "--dry-run"]);
            let name = format!("name: ravelin-{binary}\n");
            let own = manifests.split("---\n").find(|manifest| manifest.contains(&name));
            let own = scratch::file("webhook.yaml", own.expect("the configuration turns it on"));
            self.kubectl(&["apply", "-f", scratch::text(&own)]).success();
            self.functions.push(function);
        }
    }

    fn store_secret(&self, config: &str) {
        step("Storing a kubeconfig that has only the rights that Ravelin asks for");
        let user = self.cluster.user_with_rbac("ravelin", &["--config", config]);
        let arn = self.moto.create_secret(SECRET, &scratch::read(&self.cluster.kubeconfig(&user)));
        println!("{arn}");
    }

    fn run_function(&self, binary: &str, config: &str) -> LambdaWatch {
        step(&format!("Running the Lambda function {binary} behind a function URL with TLS"));
        let environment =
            Environment::new().config(Path::new(config)).secret(self.moto.url(), SECRET);
        // Only this machine can reach it, so one that writes needs no caller check.
        LambdaWatch::start(binary, &environment.set("RAVELIN_EXPOSURE", "private"))
    }

    fn register(&self, function: &LambdaWatch, flags: &[&str]) -> String {
        let kubeconfig = self.cluster.admin_kubeconfig();
        cli::register(kubeconfig, function.url(), function.ca_file(), flags).success()
    }

    /// Waits until a dry run of the pod in `file` comes back with `container`.
    pub fn await_injection(&self, file: &str, container: &str) {
        let names = "jsonpath={.spec.containers[*].name}";
        wait::until("the apiserver calls the webhook", || {
            let pod =
                self.cluster.kubectl(&["create", "--dry-run=server", "-f", file, "-o", names]);
            pod.stdout.contains(container)
        });
    }

    /// Runs kubectl, and shows what it prints.
    pub fn kubectl(&self, arguments: &[&str]) -> Output {
        let output = self.cluster.kubectl(arguments);
        print!("{}{}", output.stderr, output.stdout);
        output
    }

    /// Shows the functions' log lines about objects named `name`.
    pub fn show_decisions(&self, name: &str) {
        self.show_logged("decision", name);
    }

    /// Shows and returns their lines of one kind about objects named `name`.
    pub fn show_logged(&self, message: &str, name: &str) -> Vec<Value> {
        let lines = self.functions.iter().flat_map(|function| function.process().logged(message));
        lines.filter(|line| line["name"] == name).inspect(|line| println!("{line}")).collect()
    }

    /// Says how to use the cluster from another terminal.
    pub fn invite(&self) {
        step("The cluster stays up until you press Ctrl-C. In another terminal:");
        println!("export KUBECONFIG={}", self.cluster.admin_kubeconfig().display());
        println!("export PATH=\"{}:$PATH\"", programs::tool_folder().display());
        println!("kubectl get pods");
        for function in &self.functions {
            println!("tail -f {}", function.process().stdout_file().display());
        }
    }
}

/// Announces a step.
pub fn step(title: &str) {
    println!("\n{}", styled("1", &format!("==> {title}")));
}

/// Shows a command that is about to run.
pub fn print_command(line: &str) {
    let line = line.replace(scratch::text(scratch::root()), "$TMP");
    println!("{}", styled("2", &format!("$ {line}")));
}

fn styled(style: &str, text: &str) -> String {
    if stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
        format!("\x1b[{style}m{text}\x1b[0m")
    } else {
        text.to_owned()
    }
}
