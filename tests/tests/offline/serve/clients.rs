//! Slow, idle and greedy clients neither exhaust `ravelin serve` nor starve the others.

use std::net::TcpStream;
use std::sync::Barrier;
use std::thread;

use harness::connection::on_wire;
use harness::endpoint::{Request, verdict};
use harness::{Endpoint, Review, Server, procfs, wait};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use crate::support::*;

const MAX_CONNECTIONS: usize = 512;
const STALLED: &str = "it stalls while other large reviews wait";

/// A server that logs which connections it closes, and a review that it denies.
fn start() -> (Server, Review) {
    (Server::on(&no_cluster()).flags(&["-v"]).start_unready(), mislabelled())
}

/// The review, followed by spaces up to `size`.
fn space_padded(review: &Review, size: usize) -> Request {
    let mut request = Request::review(PATH, review).timeout("30s");
    request.body.extend_from_slice(" ".repeat(size - request.body.len()).as_bytes());
    request
}

fn closed_for(server: &Server, reason: &str) -> Vec<String> {
    let mut lines = server.process().logged("hanging up");
    lines.retain(|line| line["reason"] == reason);
    lines.iter().map(|line| text(&line["address"]).to_owned()).collect()
}

#[test]
fn slow_clients_are_evicted_for_new_ones_and_an_idle_apiserver_is_not() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let (server, review) = start();
    let request = Request::review(PATH, &review).timeout("30s");
    let bytes = on_wire(&request);
    let mut apiserver = server.connect();
    apiserver.send(&request);

    let slow = [
        server.connect(),
        having_sent(&server, b""),
        having_sent(&server, &bytes[..20]),
        having_sent(&server, &bytes[..bytes.len() - 1]),
        having_sent(&server, &b"GET /metrics HTTP/1.1\r\n\r\n".repeat(100)),
    ];
    let silent = |_| TcpStream::connect(("127.0.0.1", server.port())).unwrap();
    let _silent: Vec<_> = (0..MAX_CONNECTIONS + 100).map(silent).collect();

    assert_mislabelled(&verdict(&review, &server.connect().send(&request)));
    assert_mislabelled(&verdict(&review, &apiserver.send(&request)));
    let gone = closed_for(&server, "others wait for a connection");
    for connection in &slow {
        assert!(
            gone.contains(&connection.address()),
            "{} is not in {gone:?}",
            connection.address()
        );
    }
    let files = std::fs::read_dir(format!("/proc/{}/fd", server.process().id())).unwrap().count();
    assert!(files < MAX_CONNECTIONS + 50, "{files} files are open");
}

#[test]
fn a_head_without_end_is_refused() {
    let (server, _) = start();
    let mut head = b"POST / HTTP/1.1\r\nendless: ".to_vec();
    head.resize(16 << 10, b'x');
    assert_eq!(having_sent(&server, &head).response().status, 431);
}

#[test]
fn a_flood_of_large_bodies_is_answered_in_bounded_memory() {
    const CLIENTS: usize = 48;
    let (server, review) = start();
    let valid = on_wire(&space_padded(&review, 3 * MIB));
    // Most are read but not decoded, which would take a debug build too long.
    let mistyped = on_wire(&space_padded(&review, 3 * MIB).header("content-type", "text/plain"));
    let before = procfs::peak_memory_mib(server.process().id());

    let together = Barrier::new(CLIENTS);
    let client = |is_valid: bool| {
        let mut connection = having_sent(&server, b"");
        together.wait();
        connection.write(if is_valid { &valid } else { &mistyped });
        let answer = connection.response();
        match is_valid {
            true => assert_mislabelled(&verdict(&review, &answer)),
            false => assert_mentions(&answer.body, "non-json content type"),
        }
    };
    thread::scope(|scope| {
        for number in 0..CLIENTS {
            scope.spawn(move || client(number % 8 == 0));
        }
    });

    let growth = procfs::peak_memory_mib(server.process().id()) - before;
    assert!(growth < 72.0, "144 MiB of bodies took {growth} MiB");
}

#[test]
fn small_reviews_pass_while_large_ones_wait() {
    let (server, review) = start();
    let bytes = on_wire(&space_padded(&review, 6 * MIB));
    // Five fit in the memory for large bodies.
    let stalled: Vec<_> = (0..60).map(|_| having_sent(&server, &bytes[..MIB / 10])).collect();
    wait::until("that memory is used up", || !closed_for(&server, STALLED).is_empty());

    for size in [5 << 10, 64 << 10] {
        assert_mislabelled(&verdict(&review, &server.send(&space_padded(&review, size))));
    }
    assert!(closed_for(&server, STALLED).len() < stalled.len() - 10);
}

#[test]
fn a_large_review_takes_the_memory_of_a_client_that_stopped_sending() {
    let (server, review) = start();
    let large = space_padded(&review, 6 * MIB);
    let start = &on_wire(&large)[..MIB / 10];
    let _stalled = [(); 5].map(|()| having_sent(&server, start));

    assert_mislabelled(&verdict(&review, &server.connect().send(&large)));
    assert!(!closed_for(&server, STALLED).is_empty());
}

#[test]
fn a_large_review_takes_the_memory_of_a_client_that_never_reads() {
    let (server, review) = start();
    // The response repeats the uid, and is more than the kernel's buffers hold.
    let echoed = review.clone().with("uid", json!("u".repeat(6 * MIB - 4096)));
    let echoed = on_wire(&Request::review(PATH, &echoed).timeout("30s"));
    let _not_reading = [(); 5].map(|()| having_sent(&server, &echoed));

    assert_mislabelled(&verdict(&review, &server.connect().send(&space_padded(&review, 6 * MIB))));
    assert!(server.process().stdout().contains(STALLED));
}
