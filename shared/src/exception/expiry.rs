//! The `expires` key of an exception.

use std::fmt;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

const DAY: Duration = Duration::from_hours(24);
const NOTICE_PERIOD: Duration = DAY.saturating_mul(14);

/// When an exception ends. It displays as it was written.
#[derive(Clone, Debug)]
pub(super) struct Expiry {
    /// The first moment at which nothing is excused.
    end: SystemTime,
    notice_start: SystemTime,
    written: String,
}

impl Expiry {
    /// Reads an RFC 3339 time, or a date, which holds until its end in UTC.
    pub(super) fn parse(written: String) -> Result<Self, jiff::Error> {
        let is_date = written.len() == "2027-06-30".len();
        let time = if is_date { format!("{written}T00:00:00Z") } else { written.clone() };
        let time = SystemTime::from(time.parse::<Timestamp>()?);
        let end = if is_date { time + DAY } else { time };
        Ok(Self { end, notice_start: time - NOTICE_PERIOD, written })
    }

    pub(super) fn as_written(&self) -> &str {
        &self.written
    }

    pub(super) fn has_passed(&self, now: SystemTime) -> bool {
        now >= self.end
    }

    /// Whether users are warned, which they are from 14 days before the written date.
    pub(super) fn needs_notice(&self, now: SystemTime) -> bool {
        now >= self.notice_start
    }
}

impl fmt::Display for Expiry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.written)
    }
}
