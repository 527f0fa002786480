//! What the `e2e` and `offline` tests share. None of it starts a cluster.

pub mod check;
pub mod common;
pub mod dispatch;
pub mod images;
pub mod manual;
pub mod onboard;
pub mod policies;
pub mod similar_pods;
