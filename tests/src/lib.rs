//! Real components for Ravelin's end-to-end tests, demos and benchmark.
//!
//! The harness treats Ravelin as a black box: it runs the built binaries and links none of their
//! crates. Everything listens on loopback, and nothing outlives the process that started it.
//!
//! It is synchronous, and reports a failure by panicking, which also prints the end of the logs of
//! the processes involved. Set `RAVELIN_KEEP_LOGS` to keep the whole of them.
//!
//! ```no_run
//! use harness::{Cluster, Emulator, Endpoint, Environment, Review, generate, programs};
//!
//! let cluster = Cluster::start();
//! let namespace = cluster.namespace(&[("pod-security.kubernetes.io/enforce", "baseline")]);
//! let environment = Environment::new().kubeconfig(cluster.admin_kubeconfig());
//! let function = Emulator::start(&programs::binary("pod-security"), &environment);
//!
//! let review = Review::create(&namespace, generate::privileged_pod("web"));
//! assert_eq!(function.review("/pod-security", &review)["status"]["code"], 403);
//! ```

pub mod api;
pub mod api_proxy;
pub mod cleanup;
pub mod cli;
pub mod cluster;
pub mod connection;
pub mod emulator;
pub mod endpoint;
pub mod environment;
pub mod event;
pub mod fault;
pub mod front;
pub mod game;
pub mod generate;
pub mod http;
pub mod identity;
pub mod images;
pub mod moto;
pub mod port;
pub mod process;
pub mod procfs;
pub mod programs;
pub mod proxy;
pub mod rehearsal;
pub mod relay;
pub mod review;
pub mod scratch;
pub mod serve;
pub mod support;
pub mod throttle;
pub mod tls;
pub mod wait;
pub mod watch;
pub mod webhooks;
pub mod wire;

pub use cluster::Cluster;
pub use emulator::Emulator;
pub use endpoint::Endpoint;
pub use environment::Environment;
pub use moto::Moto;
pub use review::Review;
pub use serve::Server;
pub use watch::LambdaWatch;
