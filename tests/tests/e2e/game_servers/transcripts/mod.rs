//! Replays the lifecycles that were recorded from OpenKruiseGame's own webhook. Their folder's README
//! describes the format.

mod expectation;
mod views;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use harness::api::{Api, plural};
use harness::game::{self, collection};
use harness::http::Response;
use harness::scratch;
use serde_json::{Value, json};

use super::fixture::Fixture;
use crate::support::text;
use expectation::Expectation;
use views::KINDS;

const MAX_UPDATES: usize = 12;

#[test]
#[ignore = "needs upstream's files, in RAVELIN_CONFORMANCE_DIR"]
fn game_transcript_conformance() {
    let data = std::env::var_os("RAVELIN_CONFORMANCE_DIR").expect("RAVELIN_CONFORMANCE_DIR is set");
    let [upstream, folder] =
        ["kruise-game", "game-transcripts"].map(|it| Path::new(&data).join(it));
    let config = game::config_with(&scratch::read(&folder.join("providers.toml")));
    let fixture = Fixture::start(&[upstream.join("crds"), folder.join("crds.yaml")], &config);
    fixture.cluster.kubectl(&["create", "-f", scratch::text(&folder.join("node.yaml"))]).success();

    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> =
        files.filter(|it| it.extension() == Some("json".as_ref())).collect();
    assert!(!files.is_empty(), "{} has no transcripts", folder.display());
    println!("{} transcripts", files.len());
    files.retain(|file| {
        catch_unwind(AssertUnwindSafe(|| replay(fixture.cluster.api(), file))).is_err()
    });
    assert!(files.is_empty(), "these do not match: {files:#?}");
}

fn replay(api: Api, file: &Path) {
    let transcript: Value = serde_json::from_str(&scratch::read(file)).unwrap();
    let namespace = text(&transcript["namespace"]);
    api.post("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).success();
    let mut replay = Replay { api, namespace, expected: Expectation::new(&transcript["ports"]) };
    for (index, step) in transcript["steps"].as_array().unwrap().iter().enumerate() {
        if let Err(difference) = replay.take(step) {
            panic!("{}, step {index}: {difference}", file.display());
        }
    }
}

struct Replay<'a> {
    api: Api,
    namespace: &'a str,
    expected: Expectation,
}

impl Replay<'_> {
    fn take(&mut self, step: &Value) -> Result<(), String> {
        self.expected.lay_over(&step["expect"]);
        let with = self.expected.with_ports(&step["with"]);
        let answer = if let Some(pod) = step["settle"].as_str() {
            return self.settle(pod, step);
        } else if let Some(name) = step["patch"].as_str() {
            self.api.patch(&self.path(name), &with)
        } else if let Some(name) = step["status"].as_str() {
            self.api.patch(&format!("{}/status", self.path(name)), &with)
        } else if let Some(name) = step["delete"].as_str() {
            self.delete(name)
        } else {
            let object = self.expected.with_ports(&step["create"]);
            self.api.post(&collection(self.namespace, &plural(text(&object["kind"]))), &object)
        };
        check_answer(&answer, step)?;
        match step["create"]["kind"] == "Pod" {
            true => {
                self.expected.compare(&views::of(&self.api, self.namespace, &["Pod"]), &["Pod"])
            }
            false => Ok(()),
        }
    }

    fn path(&self, name: &str) -> String {
        let name = self.expected.with_ports(&json!(name));
        let (kind, name) = text(&name).split_once('/').unwrap();
        format!("{}/{name}", collection(self.namespace, &plural(kind)))
    }

    fn settle(&mut self, pod: &str, step: &Value) -> Result<(), String> {
        let (mut outcome, mut in_a_row) = (Ok(()), 0);
        for _ in 0..MAX_UPDATES {
            let time = json!({"game.kruise.io/network-trigger-time": scratch::unique("time")});
            let answer =
                self.api.patch(&self.path(pod), &json!({"metadata": {"annotations": time}}));
            if step["denied"].is_null() {
                check_answer(&answer, step)?;
            }
            outcome = check_answer(&answer, step).and_then(|()| {
                self.expected.compare(&views::of(&self.api, self.namespace, KINDS), KINDS)
            });
            in_a_row = if outcome.is_ok() { in_a_row + 1 } else { 0 };
            if in_a_row == 2 {
                return Ok(());
            }
        }
        outcome.and(Err("it did not settle".to_owned()))
    }

    /// Deletes what the object owned too, without waiting for the garbage collector.
    fn delete(&self, name: &str) -> Response {
        let uid = self.api.get(&self.path(name)).success()["metadata"]["uid"].take();
        let answer = self.api.delete(&format!("{}?gracePeriodSeconds=0", self.path(name)));
        for path in KINDS.iter().map(|kind| collection(self.namespace, &plural(kind))) {
            for object in self.api.list(&path) {
                if object["metadata"]["ownerReferences"][0]["uid"] == uid {
                    self.api.delete(&format!("{path}/{}", text(&object["metadata"]["name"])));
                }
            }
        }
        answer
    }
}

fn check_answer(answer: &Response, step: &Value) -> Result<(), String> {
    let is_expected = match step["denied"].as_str() {
        Some(words) => answer.status >= 400 && text(&answer.json()["message"]).contains(words),
        None => answer.status < 300,
    };
    if is_expected { Ok(()) } else { Err(format!("got {}: {}", answer.status, answer.body)) }
}
