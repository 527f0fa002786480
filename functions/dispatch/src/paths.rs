//! The dispatcher's own paths, which no hook's URL may lead to.

pub(crate) const VALIDATE: &str = "/dispatch/validate";
pub(crate) const MUTATE: &str = "/dispatch/mutate";
