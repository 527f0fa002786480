//! `ravelin serve` as an HTTPS server.

mod certificates;
mod clients;
mod shutdown;
