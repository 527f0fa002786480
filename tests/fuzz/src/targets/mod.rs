//! The targets. Each has a folder of its name in `seeds/`.

<<<<<<< HEAD
mod challenge;
=======
mod cel;
>>>>>>> 53c743a (Add a CEL evaluator with an apiserver's libraries and errors)
mod configuration;
mod event;
mod manifest;
mod network;
mod patch;
<<<<<<< HEAD
mod reference;
=======
mod regex;
>>>>>>> 53c743a (Add a CEL evaluator with an apiserver's libraries and errors)
mod review;
mod url;

pub fn named(name: &str) -> Option<fn(&[u8])> {
    Some(match name {
<<<<<<< HEAD
        "challenge" => challenge::run,
=======
        "cel" => cel::run,
>>>>>>> 53c743a (Add a CEL evaluator with an apiserver's libraries and errors)
        "configuration" => configuration::run,
        "event" => event::run,
        "manifest" => manifest::run,
        "network" => network::run,
        "patch" => patch::run,
<<<<<<< HEAD
        "reference" => reference::run,
=======
        "regex" => regex::run,
>>>>>>> 53c743a (Add a CEL evaluator with an apiserver's libraries and errors)
        "review" => review::run,
        "url" => url::run,
        _ => return None,
    })
}
