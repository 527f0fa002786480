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
