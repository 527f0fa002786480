//! The targets. Each has a folder of its name in `seeds/`.

mod configuration;
mod event;
mod manifest;
mod network;
mod patch;
mod review;
mod url;

pub fn named(name: &str) -> Option<fn(&[u8])> {
    Some(match name {
        "configuration" => configuration::run,
        "event" => event::run,
        "manifest" => manifest::run,
        "network" => network::run,
        "patch" => patch::run,
        "review" => review::run,
        "url" => url::run,
        _ => return None,
    })
}
