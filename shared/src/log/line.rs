//! One line of the log. Every field is cut to a limit here, whoever logs it.

use std::borrow::Cow;
use std::fmt::{self, Debug};

use serde::Serialize;
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// Longer than any valid name and any of our own errors. Escaping makes a field at most six times
/// as long, so a line stays well within the 256 KB that CloudWatch keeps in one piece.
const MAX_FIELD_BYTES: usize = 2048;

/// Writes `timestamp`, `level` and the event's own fields as one JSON object.
pub(super) struct JsonLine;

impl<S, N> FormatEvent<S, N> for JsonLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<S, N>, mut out: Writer, event: &Event) -> fmt::Result {
        let mut fields = Fields(Vec::with_capacity(512));
        event.record(&mut fields);
        let fields = str::from_utf8(&fields.0).map_err(|_| fmt::Error)?;
        out.write_str(r#"{"timestamp":""#)?;
        SystemTime.format_time(&mut out)?;
        writeln!(out, r#"","level":"{}"{fields}}}"#, event.metadata().level())
    }
}

/// JSON members, each with a comma before it.
struct Fields(Vec<u8>);

impl Fields {
    fn add(&mut self, field: &Field, value: impl Serialize) {
        // Writing a string, a number or a boolean to memory cannot fail.
        self.0.push(b',');
        let _ = serde_json::to_writer(&mut self.0, field.name());
        self.0.push(b':');
        let _ = serde_json::to_writer(&mut self.0, &value);
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, cut(value));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }
}

fn cut(text: &str) -> Cow<'_, str> {
    match text.split_at(text.floor_char_boundary(MAX_FIELD_BYTES)) {
        (whole, "") => whole.into(),
        (kept, rest) => format!("{kept}... ({} more bytes)", rest.len()).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_characters_and_says_how_much_is_missing() {
        let fits = "a".repeat(MAX_FIELD_BYTES);
        assert_eq!(cut(&fits), fits);
        assert_eq!(cut(&format!("{}éé", &fits[1..])), format!("{}... (4 more bytes)", &fits[1..]));
    }
}
