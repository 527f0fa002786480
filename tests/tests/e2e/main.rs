//! Tests that need a cluster or moto, in one executable so that they link once and share their control planes.

mod cel;
mod changes;
mod defaults;
mod deploy;
mod dispatch;
mod events;
mod faults;
mod game_servers;
mod images;
mod injectors;
mod kubeconfigs;
mod logs;
mod pod_security;
mod policies;
mod printed_manifests;
mod rbac;
mod register;
mod rollout;
mod sam;
mod serve;
mod serve_register;
mod serve_watch;
mod support;
mod unusual_input;
