//! The webhook: look up, build the whole pod, and only then write.

use std::sync::Arc;

use futures_util::future::join3;
use serde_json::Value;
use shared::cluster::Resource;
use shared::config::{ConfigError, Section};
use shared::description::{Description, Hook};
use shared::patch::{Draft, Edit};
use shared::review::Operation;
use shared::{Context, Failure, Mutation, Request, Verdict, Webhook};

use crate::annotations::Annotations;
use crate::containers::InjectionInputs;
use crate::fake_kubeconfig::{self, Creation};
use crate::inject::inject;
use crate::pod::{ENABLE_PROXY, KUBECONFIG_VOLUME, Pod, Routing, WATCHING};
use crate::real_kubeconfig;
use crate::refusal::Refusal;
use crate::rollout::{self, REVISIONS, STATEFUL_SETS};
use crate::settings::Settings;
use crate::sharding::{self, SHARDING_CONFIGS};

/// The `controller-mesh` endpoint.
#[derive(Debug)]
pub struct ControllerMesh {
    settings: Arc<Settings>,
}

impl Webhook for ControllerMesh {
    const NAME: &'static str = "controller-mesh";
    const PATH: &'static str = "/mutate-pod";
    const SECTION: &'static str = "controllerMesh";
    const SCHEMA: &'static str = include_str!("../schema.json");

    type Answer = Mutation;

    fn configure(section: &Section) -> Result<Option<Self>, ConfigError> {
        Ok(Some(Self { settings: Settings::read(section)?.into() }))
    }

    fn for_cluster(&self, _: &str) -> Option<Self> {
        Some(Self { settings: Arc::clone(&self.settings) })
    }

    fn describe(&self) -> Description {
        // The hook is not reinvoked: the sidecars of later mutators would be taken for apps, and be
        // given a flag that they do not know.
        let mut hook = Hook::new("inject")
            .on(&[Operation::Create], "v1", &["pods"])
            .only_labelled(ENABLE_PROXY, Some("true"));
        hook.timeout_seconds = 10;
        let description = Description::default()
            .hook(hook)
            .needs(&["list"], SHARDING_CONFIGS)
            .needs(&["get", "create"], Resource::CONFIG_MAPS)
            .replaces("mutating-pod.ctrlmesh.kusionstack.io")
            .replaces("pod.ctrlmesh.mutating.io")
            .depends_on_order_of("ctrlmesh-mutating");
        if self.settings.revision_rollout {
            description.needs(&["get"], STATEFUL_SETS).needs(&["get"], REVISIONS)
        } else {
            description
        }
    }

    async fn review(&self, request: &Request, context: &Context<'_>) -> Result<Mutation, Failure> {
        if !request.creates_pod() {
            return Ok(Verdict::allow().into());
        }
        let outcome = self.mutate(request, context).await;
        Ok(outcome.unwrap_or_else(|refusal| Verdict::from(refusal).into()))
    }

    fn on_failure(&self, _: &Request, _: &Context, failure: Failure) -> Verdict {
        Refusal::from(failure).into()
    }
}

impl ControllerMesh {
    async fn mutate(&self, request: &Request, context: &Context<'_>) -> Result<Mutation, Refusal> {
        let (settings, namespace) = (&self.settings, request.namespace.as_str());
        let mut draft = Draft::of(request)?;
        let Pod { mut metadata } = draft.view()?;
        let mut verdict = Verdict::allow();
        if metadata.label(ENABLE_PROXY) != "true" {
            return Ok(verdict.into());
        }
        let pod = &mut draft.object;
        // The label is set before a ShardingConfig is chosen, since a selector may ask for it.
        pod.set_label(WATCHING, "true")?;
        metadata.labels.0.insert(WATCHING.to_owned(), "true".to_owned());
        let routing = Routing::of(&metadata);
        let kubeconfig_volume = metadata.labels.get(KUBECONFIG_VOLUME).cloned();

        // Rollout comes before anything reads the spec, or a revision's args would erase our flag.
        let pod_lookups = async {
            if settings.revision_rollout {
                let warning = rollout::restore(context, namespace, &mut metadata, pod).await?;
                verdict.warnings.extend(warning.as_ref().map(ToString::to_string));
            }
            Ok::<_, Refusal>(match &kubeconfig_volume {
                Some(volume) => Some(real_kubeconfig::find(context, namespace, pod, volume).await),
                None => None,
            })
        };
        let creation = async {
            if routing == Routing::Iptables || request.dry_run {
                return Ok(Creation::NotNeeded);
            }
            fake_kubeconfig::look_up(context, namespace, &settings.fake_kubeconfig).await
        };
        let configs = context.list(SHARDING_CONFIGS, Some(namespace), None);
        let (pod_lookups, configs, creation) = join3(pod_lookups, configs, creation).await;

        let real_kubeconfig = pod_lookups?;
        let configs = configs.map_err(|error| {
            Refusal::of_call(format!("cannot list ShardingConfigs in {namespace}:"), error)
        })?;
        let config = sharding::select(&configs, &metadata.labels)?;
        self.check_supported(pod, routing)?;
        let annotations = Annotations::read(&metadata.annotations);
        let real_kubeconfig = real_kubeconfig.transpose()?;
        let inputs = InjectionInputs {
            settings,
            config,
            annotations: &annotations,
            real_kubeconfig,
            routing,
        };
        inject(pod, &metadata, &inputs)?;

        if creation? == Creation::Needed {
            fake_kubeconfig::create(context, namespace, &settings.fake_kubeconfig).await?;
        }
        Ok(draft.finish(annotations.warnings.into_iter().fold(verdict, Verdict::warn)))
    }

    fn check_supported(&self, pod: &Value, routing: Routing) -> Result<(), Refusal> {
        if pod["spec"]["hostNetwork"] == true {
            return Err(Refusal::new("can not use ControllerMesh for Pod with host network"));
        }
        // Without the init container, the apps' calls would bypass the proxy.
        if routing == Routing::Iptables && self.settings.init_image.is_empty() {
            return Err(Refusal::new(
                "the images for ControllerMesh init or proxy container have not set in args",
            ));
        }
        Ok(())
    }
}
