//! The deadline covers computation. Each test has one thread, as a function has.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use shared::patch::Edit;

use super::*;

/// Held by a test for as long as reviews named `block` are to compute.
static BLOCK: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
static BLOCKED: AtomicUsize = AtomicUsize::new(0);
static RESUMED: AtomicUsize = AtomicUsize::new(0);

/// Does what the request's name says.
struct Busy;

impl Webhook for Busy {
    const NAME: &'static str = "busy";
    const PATH: &'static str = "/busy";
    const SECTION: &'static str = "busy";

    type Answer = Verdict;

    fn configure(_: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Some(Self))
    }

    fn describe(&self) -> Description {
        Description::default()
    }

    async fn review(&self, request: &Request, _: &Context<'_>) -> Result<Verdict, Failure> {
        for step in request.name.split(' ') {
            match step {
                "wait" => tokio::time::sleep(Duration::from_millis(1)).await,
                "hang" => std::future::pending().await,
                "block" => {
                    BLOCKED.fetch_add(1, SeqCst);
                    drop(BLOCK.blocking_lock());
                }
                "resume" => drop(RESUMED.fetch_add(1, SeqCst)),
                "edit" => {
                    let mut container = json!({});
                    (0..u64::MAX).for_each(|n| container.set_env(&n.to_string(), "").unwrap());
                }
                _ => {}
            }
        }
        Ok(Verdict::allow())
    }
}

const SMALL: usize = 0;
const LARGE: usize = 100_000;
const OVERDUE: &str = "Internal error occurred: busy did not decide in time";

async fn review(served: &Served, name: &str, size: usize, timeout: &str) -> Value {
    let request = json!({"uid": "u", "name": name, "object": {"padding": "x".repeat(size)}});
    let response = served.review_within(timeout, "/busy", request).await;
    assert_eq!(response["uid"], "u");
    response
}

#[tokio::test]
async fn a_large_review_that_cannot_be_stopped_is_answered_and_no_second_one_joins_it() {
    let served = serve_own::<Busy>("busy: {}").unwrap();
    for name in ["block wait resume", "wait block wait resume"] {
        let (block, before) = (BLOCK.lock().await, BLOCKED.load(SeqCst));
        // On a busy machine, the time can be over before a review has begun.
        while BLOCKED.load(SeqCst) == before {
            assert_eq!(review(&served, name, LARGE, "200ms").await["status"]["message"], OVERDUE);
        }
        assert_eq!(review(&served, "wait", SMALL, "30s").await["allowed"], true);
        assert_eq!(review(&served, name, LARGE, "200ms").await["status"]["message"], OVERDUE);
        assert_eq!(BLOCKED.load(SeqCst), before + 1);

        drop(block);
        assert_eq!(review(&served, "wait", LARGE, "30s").await["allowed"], true);
        assert_eq!(RESUMED.load(SeqCst), 0, "it went on after it was answered");
    }
}

#[tokio::test]
async fn endless_editing_stops_at_the_deadline() {
    let served = serve_own::<Busy>("busy: {}").unwrap();
    for size in [SMALL, LARGE] {
        assert_eq!(review(&served, "edit", size, "100ms").await["status"]["message"], OVERDUE);
        assert_eq!(review(&served, "", LARGE, "30s").await["allowed"], true);
    }
    assert_eq!(served.total("ravelin_failures_total"), 2.0);
}

#[tokio::test]
async fn a_large_review_that_waits_holds_up_no_other() {
    let served = serve_own::<Busy>("busy: {}").unwrap();
    tokio::select! {
        biased;
        first = review(&served, "hang", LARGE, "30s") => panic!("{first}"),
        second = review(&served, "", LARGE, "30s") => assert_eq!(second["allowed"], true),
    }
}
