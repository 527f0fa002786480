//! Compiles the released interface against `shared` without its `unstable` feature.
//!
//! Cargo turns that feature on in any build that includes a family. So `scripts/test` checks this
//! crate by itself, and the families' names stand here for a type that has no values.

#![allow(deprecated, reason = "a released name must compile, even once it has a successor")]
#![allow(dead_code, reason = "it passes by compiling")]

extern crate self as controller_mesh;
extern crate self as dispatch;
extern crate self as fluent_pvc;
extern crate self as game_servers;
extern crate self as pod_security;

#[path = "../../compatibility/src/interface.rs"]
mod interface;

use std::convert::Infallible;
use std::marker::PhantomData;

use shared::config::{ConfigError, Section};
use shared::description::Description;
use shared::{Answer, Context, Failure, Mutation, Request, Verdict, Webhook};

type ControllerMesh = Absent<Mutation>;
type DispatchMutate = Absent<Mutation>;
type DispatchValidate = Absent<Verdict>;
type GameServerPod = Absent<Mutation>;
type GameServerSet = Absent<Verdict>;
type Mutator = Absent<Mutation>;
type PodSecurity = Absent<Verdict>;
type PodSecurityFix = Absent<Mutation>;
type Validator = Absent<Verdict>;

#[derive(Debug)]
struct Absent<A>(Infallible, PhantomData<fn() -> A>);

impl<A: Answer + 'static> Webhook for Absent<A> {
    const NAME: &'static str = "absent";
    const PATH: &'static str = "/absent";
    const SECTION: &'static str = "absent";
    type Answer = A;

    fn configure(_: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(None)
    }

    fn describe(&self) -> Description {
        match self.0 {}
    }

    async fn review(&self, _: &Request, _: &Context<'_>) -> Result<A, Failure> {
        match self.0 {}
    }
}
