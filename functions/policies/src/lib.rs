//! Your own rules: `ValidatingAdmissionPolicy` objects from files, evaluated as an apiserver would.

mod binding;
mod entries;
mod evaluation;
mod exceptions;
mod load;
mod matching;
mod namespace;
mod params;
mod policy;
mod review;
mod rules;
mod settings;
mod verdict;
mod warnings;
mod webhook;

pub use webhook::Policies;
