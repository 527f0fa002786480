//! The scan of one cluster.

use catalog::Catalog;
use pod_security::Settings;
use pod_security::policy::{Level, Version};
use registration::Store;
use serde_json::value::RawValue;
use shared::config::ClusterConfig;
use shared::names::split_api_version;

use super::enforcement::Registration;
use super::judge::Judge;
use super::namespace::Namespace;
use super::progress::Progress;
use super::report::{ClusterReport, ExceptionRow, Row};
use super::stored::StoredObjects;
use super::survey::{Listed, Survey};
use super::{custom_kinds, image_scan, resources};
use crate::online::Online;
use crate::paging::{self, Unreadable};
use crate::workload::KINDS;

/// What is asked of each cluster.
pub struct Scan<'a> {
    pub catalog: &'a Catalog,
    /// The one namespace to read.
    pub only: Option<&'a str>,
    pub level: Option<Level>,
    pub version: Version,
    pub online: Online,
    /// Whether the result is the exceptions that are needed, and no report.
    pub is_for_exceptions: bool,
    pub has_config_file: bool,
    pub shows_progress: bool,
}

impl Scan<'_> {
    pub async fn run(
        &self,
        cluster: &ClusterConfig,
        client: &kube::Client,
    ) -> anyhow::Result<(ClusterReport, Survey)> {
        let (settings, checker) = (Settings::of(cluster)?, images::Checker::of(cluster)?);
        let mut instances = self.catalog.instances(cluster)?;
        let labels = paging::namespaces(client, self.only).await?;
        let store = Store::new(client.clone(), self.catalog.endpoints());
        let registration = Registration::read(&store, &instances, self.has_config_file).await;
        let namespaces = labels.into_iter().map(|(name, labels)| {
            let enforcement = registration.in_namespace(&name);
            let lacks_fix = registration.lacks_fix_in(&name);
            (name, Namespace { labels, enforcement, lacks_fix, ..Namespace::default() })
        });
        let mut survey = Survey {
            namespaces: namespaces.collect(),
            images: checker.is_some().then(image_scan::Inventory::default),
            judge: Judge::new(settings, self.version, self.is_for_exceptions),
            without_template: Default::default(),
        };
        let unlisted = self.list_workloads(client, &mut survey).await?;

        let Survey { namespaces, judge, .. } = &survey;
        let row = |(name, namespace): (&String, _)| {
            Row::new(judge, name, namespace, self.level, unlisted.is_empty())
        };
        let unread_objects = namespaces.values().flat_map(|it| it.unread.iter().cloned());
        let mut report = ClusterReport {
            name: cluster.name.clone(),
            namespaces: namespaces.iter().map(row).collect(),
            unread: unlisted.iter().map(ToString::to_string).chain(unread_objects).collect(),
            notes: registration.doubt.into_iter().chain(judge.settings.warnings()).collect(),
            exceptions: ExceptionRow::all(judge, &instances),
            ..ClusterReport::default()
        };
        if !survey.without_template.is_empty() {
            let kinds =
                Vec::from_iter(survey.without_template.iter().map(String::as_str)).join(", ");
            report.notes.push(format!(
                "some objects of these kinds show no pod template, so only the workloads and pods \
                 that they have made count: {kinds}"
            ));
        }
        if let Some((checker, inventory)) = checker.as_ref().zip(survey.images.as_ref()) {
            report.images = Some(image_scan::judge(checker, inventory, self.online).await);
        }
        instances.retain(|instance| instance.description.lists_findings());
        if !instances.is_empty() && !self.is_for_exceptions {
            let objects =
                StoredObjects::judge(client, &instances, self.only, &survey, self.shows_progress)
                    .await?;
            report.unread.extend(objects.unread.iter().cloned());
            report.objects = Some(objects);
        }
        report.unread.sort();
        report.unread.dedup();
        report.complete = report.ensure_complete().is_ok();
        Ok((report, survey))
    }

    /// Adds everything that holds pods to `survey`, and returns what could not be listed.
    async fn list_workloads(
        &self,
        client: &kube::Client,
        survey: &mut Survey,
    ) -> Result<Vec<Unreadable>, Unreadable> {
        let mut list = async |api_version: &str, plural: &str, what: &str, kind: Listed<'_>| {
            let mut progress = Progress::new(what, self.shows_progress);
            let path = resources::collection(api_version, plural, self.only);
            let add = |json: Box<RawValue>| {
                progress.step();
                survey.add(kind, json.get());
                Ok(())
            };
            paging::each(client, &path, what, add).await
        };
        let mut unlisted = Vec::new();
        // A PodTemplate makes no pod by itself.
        for kind in KINDS.iter().filter(|kind| kind.name != "PodTemplate") {
            match list(kind.api_version, kind.plural, kind.plural, Listed::BuiltIn(kind)).await {
                Err(error) if kind.name != "Pod" && error.is_forbidden() => unlisted.push(error),
                outcome => outcome?,
            }
        }
        let (kinds, unread) =
            custom_kinds::find(client).await.unwrap_or_else(|it| (vec![], vec![it]));
        unlisted.extend(unread);
        for kind in &kinds {
            let (group, _) = split_api_version(&kind.api_version);
            let (what, listed) =
                (format!("{}.{group}", kind.plural), Listed::Custom { group, name: &kind.name });
            unlisted.extend(list(&kind.api_version, &kind.plural, &what, listed).await.err());
        }
        Ok(unlisted)
    }
}
