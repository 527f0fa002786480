//! Where tools and Ravelin's binaries are, and the environment in which they run.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::scratch;

/// The repository's root.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in a workspace")
}

/// The folder that `scripts/install-tools` fills.
pub fn tool_folder() -> PathBuf {
    repository().join(".tools/bin")
}

/// The programs that `scripts/test --quick` installs for its tests. No cluster is among them.
const QUICK_TOOLS: [&str; 2] = ["aws-lambda-rie", "sam"];

/// A third-party program. With `RAVELIN_QUICK` set, only one that a quick test may use.
pub fn tool(name: &str) -> PathBuf {
    assert!(
        env::var_os("RAVELIN_QUICK").is_none() || QUICK_TOOLS.contains(&name),
        "a quick test may not run {name}: move it to a test target named e2e or cluster"
    );
    let path = tool_folder().join(name);
    assert!(path.is_file(), "{} is missing: run scripts/install-tools", path.display());
    path
}

/// One of Ravelin's binaries, from the build that the running executable belongs to.
pub fn binary(name: &str) -> PathBuf {
    let mut folder = env::current_exe().expect("the executable has a path");
    folder.pop();
    if folder.ends_with("deps") {
        folder.pop();
    }
    let path = folder.join(name);
    assert!(path.is_file(), "{} is missing: run cargo build --workspace", path.display());
    path
}

/// A command that inherits no cluster, AWS account or proxy from the person who runs it.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(base_environment());
    command
}

/// The SAM CLI's Python, which also has botocore.
pub fn sam_python() -> Command {
    let sam = tool("sam").canonicalize().expect("the link leads somewhere");
    command(sam.with_file_name("python"))
}

/// Lets a [`command`] run cargo.
pub fn with_toolchain(command: &mut Command) -> &mut Command {
    let toolchain = ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
    command.envs(env::vars().filter(|(variable, _)| toolchain.contains(&variable.as_str())))
}

/// Lets a [`command`] run `ravelin` by name.
pub fn with_binaries_on_path(command: &mut Command) -> &mut Command {
    command.env("PATH", path_with(binary("ravelin").with_file_name("")))
}

fn path_with(first: PathBuf) -> OsString {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let folders = [first, tool_folder()].into_iter().chain(env::split_paths(&inherited));
    env::join_paths(folders).expect("no folder has a colon in its name")
}

/// What every [`command`] starts with.
pub(crate) fn base_environment() -> Vec<(&'static str, OsString)> {
    vec![
        ("PATH", path_with(tool_folder())),
        ("HOME", scratch::root().into()),
        ("AWS_ACCESS_KEY_ID", "testing".into()),
        ("AWS_SECRET_ACCESS_KEY", "testing".into()),
        ("AWS_REGION", "us-east-1".into()),
        ("AWS_DEFAULT_REGION", "us-east-1".into()),
        // Nothing can listen on port 0.
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:0".into()),
        ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ("SAM_CLI_TELEMETRY", "0".into()),
    ]
}
