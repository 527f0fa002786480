//! A response says so if its connection takes no further request.

use harness::Server;
use harness::connection::on_wire;
use harness::endpoint::Request;

use crate::support::*;

#[test]
fn a_refusal_that_leaves_the_body_unread_says_that_the_connection_closes() {
    let server = Server::on(&no_cluster()).start_unready();
    for (path, status) in [("/elsewhere", 404), ("/pod-security/stranger", 403)] {
        let bytes = on_wire(&Request::review(path, &mislabelled()));
        let mut connection = having_sent(&server, &bytes[..bytes.len() - 1]);
        assert_eq!((connection.response().status, connection.is_closing()), (status, true));
    }
}

#[test]
fn an_answer_to_a_whole_request_keeps_the_connection() {
    let server = Server::on(&no_cluster()).start_unready();
    let mut connection = having_sent(&server, b"GET /elsewhere HTTP/1.1\r\n\r\n");
    assert_eq!(connection.response().status, 404);
    assert_eq!(connection.send(&Request::new(PATH, "{}")).status, 400);
    assert_eq!(connection.send(&Request::review(PATH, &mislabelled())).status, 200);
    assert!(!connection.is_closing());
}
