//! What an endpoint tells a command's report, which shows more than the first refusal.

/// What one of an endpoint's rules has to say of an object.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum Finding {
    /// A cluster would refuse the object, `warnOnly` aside.
    Refusal { rule: String, message: String, remedy: String },
    /// Only a cluster, or another service, could tell.
    NotJudged { rule: String, why: String },
}
