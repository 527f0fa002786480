//! The targets. Each has a folder of its name in `seeds/`.

mod cel;
mod challenge;
mod configuration;
mod event;
mod manifest;
mod network;
mod patch;
mod reference;
mod regex;
mod review;
mod url;

pub fn named(name: &str) -> Option<fn(&[u8])> {
    Some(match name {
        "challenge" => challenge::run,
        "cel" => cel::run,
        "configuration" => configuration::run,
        "event" => event::run,
        "manifest" => manifest::run,
        "network" => network::run,
        "patch" => patch::run,
        "reference" => reference::run,
        "regex" => regex::run,
        "review" => review::run,
        "url" => url::run,
        _ => return None,
    })
}
