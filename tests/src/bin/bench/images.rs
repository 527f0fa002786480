//! `image-policy` against `cosign verify`, and with one image against ten.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use harness::environment::config_file;
use harness::images::{self, Call, Format, Front, Image, Key, Registry};
use harness::support::images::{PIN, VALIDATE, pod_with};
use harness::tls::Certificates;
use harness::{Environment, Review};
use serde_json::{Value, json};

use crate::case::Outcome::{Allowed, Patched};
use crate::case::{Case, NAMESPACE};
use crate::markdown::{self, NONE, amount, at_most, outcome, with_spread};
use crate::program::{Binaries, Program};
use crate::statistics::{Spread, in_turn};
use crate::timed::milliseconds;

const ROUNDS: usize = 11;
const REVIEWS: usize = 100;
const DELAY: Duration = Duration::from_millis(50);
const TIMES_AS_FAST_AS_COSIGN: f64 = 5.0;
const MAX_MEMORY_MIB: f64 = 32.0;

/// A registry with signed images, which lasts as long as this value.
pub struct Signed {
    registry: Registry,
    key: Key,
    images: Vec<Image>,
}

impl Signed {
    /// Each image is in a repository of its own.
    pub fn push(format: Format, count: usize) -> Self {
        let (registry, key) = (Registry::start(), Key::generate());
        let images = Vec::from_iter((0..count).map(|it| registry.push(&format!("app-{it}"), "1")));
        key.sign(format, &Vec::from_iter(&images));
        Self { registry, key, images }
    }

    /// An address that holds each request for `delay`.
    pub fn front(&self, delay: Duration) -> Front {
        Front::start(&self.registry, &Certificates::generate(), move |call: &Call| {
            sleep(delay);
            call.forward()
        })
    }

    pub fn section(&self, front: &Front) -> Value {
        front.section(json!({"signedBy": [{"key": self.key.public}]}))
    }

    /// A pod with the first `count` images, pinned.
    pub fn verification(&self, front: &Front, count: usize) -> Case {
        let images = Vec::from_iter(self.images[..count].iter().map(|it| front.pinned(it)));
        Case::new(VALIDATE, Review::create(NAMESPACE, pod_with(&images)).0, Allowed)
    }

    /// A pod with the tag of the first image.
    pub fn pinning(&self, front: &Front) -> Case {
        let pod = pod_with(&[front.tagged(&self.images[0])]);
        Case::new(PIN, Review::create(NAMESPACE, pod).0, Patched)
    }

    fn function(&self, binaries: &Binaries, front: &Front) -> Program {
        let config = config_file(json!({"images": self.section(front)}));
        binaries.function("image-policy", Environment::new().config(&config))
    }
}

pub fn run(binaries: &Binaries) {
    markdown::section(
        "Images",
        &format!(
            "`image-policy` verifies P-256 signatures in docker-registry, behind a front that adds \
             TLS. A cold start runs from the event to the answer, and `cosign verify` from its start \
             to its end. The two are measured in turn, {ROUNDS} times, as are one image and ten. For \
             those the front holds each request for {} ms.",
            DELAY.as_millis()
        ),
    );
    let formats = [("Bundle", Format::Bundle), ("Legacy tag", Format::Legacy)];
    let rows = formats.into_iter().flat_map(|(name, format)| {
        let signed = Signed::push(format, 10);
        let rows = [against_cosign(binaries, &signed), one_against_ten(binaries, &signed)].concat();
        rows.into_iter().map(move |[what, figure, target]| [name.to_owned(), what, figure, target])
    });
    markdown::table(["Format", "What", "Measured", "Target"], rows);
}

fn against_cosign(binaries: &Binaries, signed: &Signed) -> Vec<[String; 3]> {
    let front = signed.front(Duration::ZERO);
    let (function, case) = (signed.function(binaries, &front), signed.verification(&front, 1));
    let image = front.pinned(&signed.images[0]);
    let ours = || function.start_cold(&case).time;
    let theirs = || cosign_verify(&signed.key.public, front.ca_file(), &image);
    let times = in_turn(ROUNDS, &[&ours as &dyn Fn() -> f64, &theirs], |measure| measure());
    let ratio = Spread::of_ratios(&times[1], &times[0]);

    let mut running = function.start();
    running.review(&case, 1);
    // The search for the other format may still have been on its way.
    sleep(DELAY);
    front.take_calls();
    let warm = running.review(&case, REVIEWS);
    let calls = front.take_calls().len() as f64;
    let is_fast = outcome(ratio.median >= TIMES_AS_FAST_AS_COSIGN);
    vec![
        row("A cold start with one image", with_spread(&times[0], "ms"), NONE),
        row("`cosign verify`", with_spread(&times[1], "ms"), NONE),
        row("Times as fast", ratio_text(ratio), &format!("{TIMES_AS_FAST_AS_COSIGN}, {is_fast}")),
        row("CPU of a repeated review", amount(warm.cpu, "ms"), NONE),
        row(
            &format!("Calls in {REVIEWS} repeated reviews"),
            calls.to_string(),
            &at_most(0.0, "", calls),
        ),
    ]
}

fn one_against_ten(binaries: &Binaries, signed: &Signed) -> Vec<[String; 3]> {
    let front = signed.front(DELAY);
    let function = signed.function(binaries, &front);
    let cases = [1, 10].map(|count| signed.verification(&front, count));
    let starts = in_turn(ROUNDS, &cases, |case| function.start_cold(case));
    let [one, ten] = [0, 1].map(|it| Vec::from_iter(starts[it].iter().map(|cold| cold.time)));
    let ratio = Spread::of_ratios(&ten, &one);
    let memory = starts[1].iter().map(|cold| cold.memory).fold(0.0, f64::max);
    vec![
        row("One image, delayed", with_spread(&one, "ms"), NONE),
        row("Ten images, delayed", with_spread(&ten, "ms"), NONE),
        row("Ten over one", ratio_text(ratio), &at_most(2.0, "", ratio.median)),
        row("Peak memory with ten", amount(memory, "MiB"), &at_most(MAX_MEMORY_MIB, "MiB", memory)),
    ]
}

/// In milliseconds. The harness's own way to run a program polls for its end, which would add time.
fn cosign_verify(key: &Path, ca_file: &Path, image: &str) -> f64 {
    let mut command = images::client("cosign");
    command.args(["verify", "--insecure-ignore-tlog", "--key"]).arg(key).arg(image);
    let started = Instant::now();
    let output = command.env("SSL_CERT_FILE", ca_file).output().expect("cosign starts");
    let time = milliseconds(started.elapsed());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    time
}

fn ratio_text(ratio: Spread) -> String {
    format!("{} ({})", markdown::figure(ratio.median), markdown::range(ratio))
}

fn row(what: &str, figure: String, target: &str) -> [String; 3] {
    [what.to_owned(), figure, target.to_owned()]
}
