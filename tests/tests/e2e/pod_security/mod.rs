//! The Pod Security webhook.

mod alpha;
mod coverage;
mod differential;
mod lookups;
mod prefilter;
mod settings;
