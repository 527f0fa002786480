//! What Go says of a pattern that it cannot read.

#[derive(Debug, thiserror::Error)]
#[error("error parsing regexp: {reason}: `{part}`")]
pub(super) struct SyntaxError<'a> {
    pub(super) reason: &'static str,
    pub(super) part: &'a str,
}

pub(super) type Parsed<'a, T> = Result<T, SyntaxError<'a>>;

pub(super) fn invalid<'a, T>(reason: &'static str, part: &'a str) -> Parsed<'a, T> {
    Err(SyntaxError { reason, part })
}

/// What was read of `start`, now that `rest` is left.
pub(super) fn read<'a>(start: &'a str, rest: &str) -> &'a str {
    &start[..start.len() - rest.len()]
}

/// Takes the first character off `rest`.
pub(super) fn take(rest: &mut &str) -> Option<char> {
    let first = rest.chars().next()?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

/// Takes `prefix` off `rest`, if it is there.
pub(super) fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}
