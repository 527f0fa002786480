//! `ravelin serve` drops no request when it is told to stop.

use std::sync::Barrier;
use std::thread;

use harness::connection::on_wire;
use harness::endpoint::{Request, verdict};
use harness::process::Signal;
use harness::{Endpoint, Server, port, wait};

use crate::support::*;

fn await_closed_port(server: &Server) {
    wait::until("it takes no new connections", || !port::is_open(server.port()));
}

#[test]
fn under_load_each_connection_is_answered_until_it_is_told_to_close() {
    const CLIENTS: usize = 16;
    let server = Server::on(&no_cluster()).start_unready();

    let under_way = Barrier::new(CLIENTS + 1);
    let client = || {
        let mut connection = server.connect();
        connection.write(b"");
        under_way.wait();
        let is_last = |_: &usize| {
            let review = mislabelled();
            assert_mislabelled(&verdict(
                &review,
                &connection.send(&Request::review(PATH, &review)),
            ));
            connection.is_closing()
        };
        (1..100_000).find(is_last).expect("it is told to close")
    };
    let answered: usize = thread::scope(|scope| {
        let clients = [(); CLIENTS].map(|()| scope.spawn(client));
        under_way.wait();
        wait::until("the load is on", || server.process().logged("decision").len() > 10 * CLIENTS);
        server.process().signal(Signal::TERM);
        clients.map(|client| client.join().unwrap()).iter().sum()
    });

    assert_eq!(server.finish().success().matches(r#""decision""#).count(), answered);
}

#[test]
fn a_connection_at_any_stage_gets_one_more_answer() {
    let review = mislabelled();
    let request = Request::review(PATH, &review).timeout("30s");
    let bytes = on_wire(&request);
    let server = Server::on(&no_cluster()).start_unready();

    // Each has sent this much of the request.
    let mut stages = vec![(server.connect(), 0)];
    for sent in [0, 20, bytes.len() - 1] {
        let mut connection = server.connect();
        connection.write(&bytes[..sent]);
        stages.push((connection, sent));
    }
    let mut kept_alive = server.connect();
    kept_alive.send(&request);
    stages.push((kept_alive, 0));
    // These are still with the kernel when the signal comes.
    server.process().signal(Signal::STOP);
    stages.extend((0..8).map(|_| (server.connect(), 0)));
    server.process().signal(Signal::TERM);
    server.process().signal(Signal::CONT);
    await_closed_port(&server);

    thread::scope(|scope| {
        for (connection, sent) in &mut stages {
            scope.spawn(|| {
                connection.write(&bytes[*sent..]);
                assert_mislabelled(&verdict(&review, &connection.response()));
                assert!(connection.is_closing());
            });
        }
    });
    server.finish().success();
}

#[test]
fn it_waits_for_a_slow_body_but_not_for_an_idle_connection() {
    let review = mislabelled();
    let bytes = on_wire(&Request::review(PATH, &review).timeout("30s"));
    let (start, end) = bytes.split_at(bytes.len() - 1);
    let server = Server::on(&no_cluster()).start_unready();
    let (mut slow, mut idle) = (server.connect(), server.connect());
    slow.write(start);
    idle.send(&Request::review(PATH, &review));

    server.process().signal(Signal::TERM);
    idle.await_end();
    slow.write(end);

    assert_mislabelled(&verdict(&review, &slow.response()));
    assert!(!server.finish().success().contains("did not finish"));
}
