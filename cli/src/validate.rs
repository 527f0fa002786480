//! `ravelin validate`: finds offline what would become a failed start or a failed deployment.

use std::path::{Component, Path, PathBuf};

use anyhow::{anyhow, ensure};
use catalog::Catalog;
use catalog::stack::{Stack, differ_only_in_hyphens};
use registration::{Address, Plan, Target};
use serde_json::Value;
use shared::config::{ClusterConfig, Configuration};
use shared::pipeline::Exposure;
use shared::quote::Quoted;

use crate::exit::usage;
use crate::file::read_text;
use crate::options::Common;
use crate::output::{self, BAD, CAUTION, FAINT, GOOD, PLAIN, Page};
use crate::samconfig::{self, Parameters, SamConfig};
use crate::script::config_file;

#[derive(clap::Args)]
pub struct Args {
    /// Check it as the configuration of this stack [default: for config/ravelin.yaml, the
    /// samconfig.toml beside that folder]
    #[arg(long, value_name = "FILE")]
    samconfig: Option<PathBuf>,
}

#[derive(Default)]
struct Findings {
    problems: Vec<String>,
    warnings: Vec<String>,
    not_checked: Vec<&'static str>,
}

pub fn run(catalog: &Catalog, common: &Common, args: &Args) -> anyhow::Result<()> {
    let file = config_file(common)?;
    let sam = args.samconfig.clone().or_else(|| samconfig_of(&file));
    let sam = sam.as_deref().map(SamConfig::read).transpose()?;
    let (configuration, bad_keys) = Configuration::inspect(&file, &catalog.sections())?;

    let mut found = Findings::default();
    found.problems.extend(bad_keys.iter().map(ToString::to_string));
    check_sections(catalog, &configuration, &mut found);
    found.problems.extend(pairs(&configuration).filter_map(shared_context));
    let mut in_a_stack: Vec<_> = pairs(&configuration).filter_map(alike_names).collect();
    in_a_stack.extend(configuration.named_files().iter().filter_map(|it| outside_the_folder(it)));
    match &sam {
        Some(_) => found.problems.extend(in_a_stack),
        None => found.warnings.extend(in_a_stack),
    }
    match &sam {
        _ if !bad_keys.is_empty() => found
            .not_checked
            .push("caller checks and the stack's parameters, until the keys are mended"),
        Some(sam) => check_stack(catalog, &configuration, sam, &mut found)?,
        None => check_serve(catalog, &configuration, &mut found),
    }
    found.not_checked.push("secrets, kubeconfigs, and whether each cluster reaches its endpoints");
    found.report(&configuration, sam.as_ref())
}

/// The stack deploys `config/ravelin.yaml`. Any other file may be meant for `ravelin serve`.
fn samconfig_of(file: &Path) -> Option<PathBuf> {
    let whole = std::path::absolute(file).ok().filter(|it| it.ends_with("config/ravelin.yaml"))?;
    let sam = whole.parent()?.with_file_name(samconfig::FILE);
    let here = std::env::current_dir().ok()?;
    sam.exists().then(|| sam.strip_prefix(here).unwrap_or(&sam).to_owned())
}

fn check_sections(catalog: &Catalog, configuration: &Configuration, found: &mut Findings) {
    let mut is_any_configured = false;
    for cluster in [configuration.top_level()].into_iter().chain(configuration.clusters()) {
        let instances: Vec<_> = catalog.each_instance(cluster).collect();
        is_any_configured |= !instances.is_empty();
        if instances.is_empty() && cluster.is_listed() {
            found.warnings.push(format!("no endpoint is on for cluster {}", cluster.name));
        }
        let errors: Vec<_> = instances.into_iter().filter_map(Result::err).collect();
        found.problems.extend(errors.iter().map(ToString::to_string));
        if errors.is_empty() {
            found.problems.extend(plan(catalog, cluster).err().map(|error| error.to_string()));
        }
    }
    if !is_any_configured {
        found.problems.push("the configuration turns no endpoint on".to_owned());
    }
}

fn plan(catalog: &Catalog, cluster: &ClusterConfig) -> anyhow::Result<Plan> {
    // The tokens themselves are not at hand.
    let mut cluster = cluster.clone();
    cluster.callers.path_tokens.clear();
    let target = Target::new(Address::url("https://ravelin.invalid").map_err(|it| anyhow!(it))?);
    Ok(Plan::new(catalog.endpoints(), &cluster, &target)?)
}

fn pairs(configuration: &Configuration) -> impl Iterator<Item = [&ClusterConfig; 2]> {
    let clusters = configuration.clusters();
    clusters.iter().enumerate().flat_map(|(at, b)| clusters[..at].iter().map(move |a| [a, b]))
}

fn shared_context([a, b]: [&ClusterConfig; 2]) -> Option<String> {
    let context = a.context.as_deref().filter(|_| a.context == b.context)?;
    Some(format!(
        "clusters {} and {} both have context {}, so one's registration would replace the \
         other's: remove one, or give each cluster a context of its own",
        a.name,
        b.name,
        Quoted(context),
    ))
}

fn alike_names([a, b]: [&ClusterConfig; 2]) -> Option<String> {
    differ_only_in_hyphens(&a.name, &b.name).then(|| {
        format!(
            "a stack cannot tell cluster {} from {}: their names must differ by more than hyphens",
            a.name, b.name
        )
    })
}

fn outside_the_folder(file: &str) -> Option<String> {
    let depth = Path::new(file).components().try_fold(0_usize, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    depth.is_none().then(|| {
        format!(
            "a stack's functions would not find {}, since only the configuration's folder is \
             deployed: put it there, and name it by a relative path",
            Quoted(file)
        )
    })
}

fn check_serve(catalog: &Catalog, configuration: &Configuration, found: &mut Findings) {
    for cluster in configuration.clusters() {
        for instance in catalog.each_instance(cluster).flatten() {
            let refusal = Exposure::Network.check(cluster, &instance).err();
            found.warnings.extend(refusal.map(|refusal| {
                format!(
                    "it starts only on a loopback address or behind a private gateway: {refusal}"
                )
            }));
        }
    }
    if configuration.clusters().is_empty() {
        found.warnings.push("`clusters` is empty, so `ravelin serve` would not start".to_owned());
    }
    found.not_checked.push("agreement with a stack's parameters: give --samconfig for that");
}

/// A parameter that `samconfig.toml` leaves out is taken to have the template's default.
fn check_stack(
    catalog: &Catalog,
    configuration: &Configuration,
    sam: &SamConfig,
    found: &mut Findings,
) -> anyhow::Result<()> {
    let declared = declared_parameters(&sam.file.path.with_file_name("template.yaml"))?;
    let defaults = declared.as_object().into_iter().flatten();
    let mut parameters: Parameters =
        defaults.map(|(name, parameter)| (name.clone(), as_text(&parameter["Default"]))).collect();
    for (name, value) in sam.parameters()? {
        let allowed = declared[&name]["AllowedValues"].as_array().into_iter().flatten();
        let allowed: Vec<_> = allowed.map(as_text).collect();
        let setting = format!("{} sets {name} to {}", sam.file.path.display(), Quoted(&value));
        if declared.get(&name).is_none() {
            found.problems.push(format!("{setting}, but template.yaml has no such parameter"));
        } else if !allowed.is_empty() && !allowed.contains(&value) {
            found.problems.push(format!("{setting}, which is none of {}", allowed.join(", ")));
        }
        parameters.insert(name, value);
    }
    found
        .problems
        .extend(Stack::with_parameters(&parameters).disagreements(catalog, configuration));
    found.not_checked.push("parameters that the stack was given outside samconfig.toml");
    Ok(())
}

fn declared_parameters(template: &Path) -> anyhow::Result<Value> {
    let document = shared::yaml::documents(&read_text(template)?).next().transpose();
    let document = document.map_err(|error| usage(format!("{}:{error}", template.display())))?;
    Ok(document.and_then(|it| Some(it.root.get("Parameters")?.to_value())).unwrap_or_default())
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

impl Findings {
    fn report(
        mut self,
        configuration: &Configuration,
        sam: Option<&SamConfig>,
    ) -> anyhow::Result<()> {
        // Every cluster and endpoint that reads a setting finds its mistake.
        let mut seen = std::collections::HashSet::new();
        self.problems.retain(|problem| seen.insert(problem.clone()));

        let mut page = Page::new();
        for problem in &self.problems {
            page.line(&[(BAD, "problem      "), (PLAIN, problem)]);
        }
        for warning in &self.warnings {
            page.line(&[(CAUTION, "warning      "), (PLAIN, warning)]);
        }
        let clusters = output::count(configuration.clusters().len(), "cluster");
        let host = sam.map_or("`ravelin serve`".to_owned(), |sam| {
            format!("the stack of {}", sam.file.path.display())
        });
        page.line(&[(GOOD, "checked      "), (PLAIN, &format!("{clusters}, for {host}"))]);
        for skipped in &self.not_checked {
            page.line(&[(FAINT, "not checked  "), (PLAIN, skipped)]);
        }
        output::raw(&page.text)?;
        ensure!(
            self.problems.is_empty(),
            "{} found",
            output::count(self.problems.len(), "problem")
        );
        Ok(())
    }
}
