//! Holds a plan to the settings that its endpoints run, so that registering never guesses.

use shared::probe::RunningSettings;

use crate::drift;
use crate::object::WebhookConfiguration;
use crate::plan::Wanted;

const PASS_THE_FILE: &str = "Pass the configuration that is deployed, with --config";

/// For a plan from a file: the warning, unless the endpoint is known to run the same settings.
pub(crate) fn warning(wanted: &Wanted, running: Option<&RunningSettings>) -> Option<String> {
    let endpoint = wanted.object.endpoint();
    match running {
        Some(running) if running.digest == wanted.settings.digest => None,
        Some(_) => Some(format!(
            "{endpoint} runs other settings than the configuration's. Its hooks follow the \
             configuration, and its verdicts will not until that is deployed"
        )),
        None => Some(format!(
            "{endpoint} is too old to say which settings it runs, so they were not compared"
        )),
    }
}

/// For a plan from the defaults: the refusal, if there is a sign that they are not what runs.
pub(crate) fn refusal(
    wanted: &Wanted,
    running: Option<&RunningSettings>,
    stored: &[WebhookConfiguration],
) -> Option<String> {
    let endpoint = wanted.object.endpoint();
    let Some(running) = running else {
        // The only other evidence is what was registered by someone who may have had the file.
        let current = stored.iter().find(|it| it.is_ours() && it.is(&wanted.object))?;
        let mut forms = wanted.unfiltered.iter().chain([&wanted.object]);
        let is_same = forms.any(|form| drift::in_entries(current, &form.webhooks).is_empty());
        return (!is_same).then(|| {
            format!(
                "{endpoint} is too old to say which settings it runs, and the defaults would \
                 change its hooks. {PASS_THE_FILE}, or else run `ravelin unregister` first"
            )
        });
    };
    (*running != wanted.settings).then(|| {
        format!("{endpoint} runs another configuration than the defaults. {PASS_THE_FILE}")
    })
}

/// For a plan from the defaults: the refusal to delete a registration that they do not call for.
pub(crate) fn refusal_to_delete(object: &WebhookConfiguration) -> String {
    format!(
        "{} is registered, and the defaults would delete it. {PASS_THE_FILE}, or else run \
         `ravelin unregister` first",
        object.endpoint()
    )
}
