//! Moves through a pattern, of which `rest` is the part that is not read yet.

/// What was read of `start`, now that `rest` is left.
pub(super) fn consumed<'a>(start: &'a str, rest: &str) -> &'a str {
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
