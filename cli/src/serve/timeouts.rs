//! When and why the server closes a connection that waits for its client.

use std::time::{Duration, Instant};

use super::body_budget::BodySize;
use super::connection_state::{Activity, Phase};

/// How long a new connection is safe from eviction by those that queue behind it.
pub const EVICTION_GRACE: Duration = Duration::from_secs(1);
/// How long a client with a large body may stall while others wait for the body budget.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(2);
/// How long any client may be silent. An apiserver closes an idle connection first, after 90 s.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// How long an idle connection outlives the listener. A request may be on its way, and an apiserver
/// does not send one twice.
pub const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub enum CloseReason {
    Evicted,
    Idle,
    Stalled,
    Shutdown,
}

impl CloseReason {
    /// The reason as it is logged.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Evicted => "others wait for a connection",
            Self::Idle => "it is idle",
            Self::Stalled => "it stalls while other large reviews wait",
            Self::Shutdown => "the server is shutting down",
        }
    }
}

/// One check of the timeouts, with the facts about the server that they depend on.
pub struct TimeoutCheck {
    pub now: Instant,
    pub is_budget_exhausted: bool,
    pub shutdown_began: Option<Instant>,
}

impl TimeoutCheck {
    /// Why a connection with this activity is overdue, if it is.
    pub fn overdue(&self, activity: &Activity) -> Option<CloseReason> {
        let waited = self.now - activity.since;
        let blocks_others = self.is_budget_exhausted && activity.body_size() == BodySize::Large;
        let is_grace_over = self.shutdown_began.is_some_and(|at| self.now - at >= SHUTDOWN_GRACE);
        if waited >= IDLE_TIMEOUT {
            Some(CloseReason::Idle)
        } else if blocks_others && waited >= STALL_TIMEOUT {
            Some(CloseReason::Stalled)
        } else if is_grace_over && activity.phase == Phase::Idle && waited >= SHUTDOWN_GRACE {
            Some(CloseReason::Shutdown)
        } else {
            None
        }
    }
}
