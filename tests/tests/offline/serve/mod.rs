//! `ravelin serve` as an HTTPS server.

mod blocked;
mod certificates;
mod client_authorities;
mod clients;
mod keep_alive;
mod shutdown;
