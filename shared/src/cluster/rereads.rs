//! How often credentials that are being refused may be read again.

use std::time::{Duration, SystemTime};

/// So many reads need no pause, which lets a rotation take effect within the review that meets it.
const BURST: u32 = 3;
const PAUSE: Duration = Duration::from_secs(10);

/// Allows three reads of a secret at once, and beyond those one every ten seconds.
///
/// A call that succeeds changes nothing: a role that lacks one right fails only some calls.
#[derive(Debug, Default)]
pub struct Rereads {
    /// One pause for each read so far, less the time that had passed at the last one.
    owed: Duration,
    /// By the wall clock, because the monotonic one may stand still during a freeze.
    last: Option<SystemTime>,
}

impl Rereads {
    /// Whether the secret may be read now. If so, that read is counted.
    pub fn allow(&mut self, now: SystemTime) -> bool {
        // A clock that was set back must not keep the secret from being read.
        let passed = self.last.and_then(|last| now.duration_since(last).ok());
        let owed = self.owed.saturating_sub(passed.unwrap_or(Duration::MAX)) + PAUSE;
        let is_allowed = owed <= PAUSE * BURST;
        if is_allowed {
            *self = Self { owed, last: Some(now) };
        }
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_reads_are_free_and_then_one_in_ten_seconds() {
        let mut rereads = Rereads::default();
        let mut allowed = |seconds: std::ops::Range<u64>| -> Vec<_> {
            let at = |second| SystemTime::UNIX_EPOCH + Duration::from_secs(second);
            seconds.filter(|&second| rereads.allow(at(second))).collect()
        };
        assert_eq!(allowed(100..135), [100, 101, 102, 110, 120, 130]);
        assert_eq!(allowed(900..905), [900, 901, 902]);
        assert_eq!(allowed(0..5), [0, 1, 2]);
    }
}
