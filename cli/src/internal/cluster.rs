//! The steps that ask the cluster itself which name it has.

use std::time::Duration;

use anyhow::{Context as _, anyhow, bail, ensure};
use catalog::Catalog;
use registration::{Address, CallError, Caller, Error, Store};
use shared::cluster::{Credentials, LiveCluster};
use shared::config::Configuration;
use shared::quote::Quoted;

use crate::changes::Changes;
use crate::contexts::{Context, Contexts};
use crate::eks_arn::EksArn;
use crate::options::Common;
use crate::output;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const IF_SILENT: &str = "Check its address and your login, and that your network can reach it";
const IF_GONE: &str = "If the cluster no longer exists, give --gone";

/// A cluster's name, and the stack that it calls under that name.
#[derive(clap::Args)]
pub struct Registration {
    name: String,
    #[arg(long, value_parser = Address::url)]
    url: Address,
}

impl Registration {
    /// `stored` is the registrar's kubeconfig if the stack has this name already, and else empty.
    pub async fn check(
        &self,
        catalog: &Catalog,
        common: &Common,
        stored: &str,
    ) -> anyhow::Result<()> {
        let context = Contexts::local(common)?.select(common.context.as_deref())?;
        let callers = self.callers(catalog, common, &context, IF_SILENT).await?;
        let cluster = format!("the cluster of context {}", Quoted(&context.name));
        match callers.iter().find(|caller| !self.is(caller)) {
            Some(Caller::Named(other)) => bail!(
                "{cluster} is registered with this stack as {other}, and a second name would \
                 replace that: give --context for another cluster, or run `ravelin offboard \
                 {other}` first"
            ),
            Some(Caller::Elsewhere(object)) => bail!(
                "{cluster} has {object}, which calls another deployment of Ravelin. Check your \
                 credentials, --stack and --context. To move the cluster here, first offboard it \
                 there, or run `ravelin unregister`"
            ),
            None => self
                .require_same(&context, &callers, current_context(stored).as_ref())
                .map_err(|error| {
                    anyhow!("{error}. If that one no longer exists, first offboard it with --gone")
                }),
        }
    }

    /// A registration under this name settles it. Without one, the addresses have to.
    fn require_same(
        &self,
        context: &Context,
        callers: &[Caller],
        stored: Option<&Context>,
    ) -> anyhow::Result<()> {
        let Some(stored) = stored else { return Ok(()) };
        ensure!(
            callers.iter().any(|caller| self.is(caller)) || context.has_cluster_of(stored),
            "context {} leads to another cluster than {}, which was onboarded at {}: give the \
             right --context or --kubeconfig",
            Quoted(&context.name),
            self.name,
            stored.server(),
        );
        Ok(())
    }

    /// Finds the operator's context for the cluster that has this name. `stored` is the registrar's
    /// kubeconfig, or empty. It prints `[ARN] [CONTEXT]`, without a context if no cluster is to be touched.
    pub async fn locate(
        &self,
        catalog: &Catalog,
        common: &Common,
        stored: &str,
    ) -> anyhow::Result<()> {
        let stored = current_context(stored);
        let (contexts, configuration) = (Contexts::local(common)?, common.cluster_list(catalog)?);
        let Some(context) = self.context(common, &contexts, &configuration, stored.as_ref())?
        else {
            output::note("nothing says which cluster this was: give --context to clean one up");
            return Ok(output::raw(" ")?);
        };
        let or_gone = |error| anyhow!("{error:#}. {IF_GONE}");
        let callers =
            self.callers(catalog, common, &context, &format!("{IF_SILENT}. {IF_GONE}")).await?;
        self.require_same(&context, &callers, stored.as_ref()).map_err(or_gone)?;
        // Its roles are then that entry's, even if it is not registered at the moment.
        if !callers.iter().any(|caller| self.is(caller))
            && let Some(owner) = contexts.other_entry(&configuration, &self.name, &context)
        {
            output::note(format_args!(
                "the cluster is left alone, since it is {}'s too",
                owner.name
            ));
            return Ok(output::raw(" ")?);
        }
        let arn = stored.as_ref().unwrap_or(&context).cluster_name.parse::<EksArn>();
        let arn = arn.map(|arn| arn.text).unwrap_or_default();
        Ok(output::raw(&format!("{arn} {}", context.name))?)
    }

    /// Never the current context, which may be any cluster's.
    fn context(
        &self,
        common: &Common,
        contexts: &Contexts,
        configuration: &Configuration,
        stored: Option<&Context>,
    ) -> anyhow::Result<Option<Context>> {
        if let Some(given) = &common.context {
            return contexts.select(Some(given)).map(Some);
        }
        let entry = configuration.clusters().iter().find(|cluster| cluster.name == self.name);
        let named = entry.and_then(|entry| contexts.get(entry.context.as_deref()?));
        let Some(stored) = stored else { return Ok(named) };
        let found = contexts.leading_to(stored).or(named).with_context(|| {
            let server = stored.server();
            format!("no context of your kubeconfig leads to {server}: give --context. {IF_GONE}")
        });
        found.map(Some)
    }

    pub async fn remove(&self, catalog: &Catalog, common: &Common) -> anyhow::Result<()> {
        let context = Contexts::local(common)?.select(common.context.as_deref())?;
        let store = store(catalog, common, &context).await?;
        let (only, mut changes) = (Some((&self.url, &*self.name)), Changes::default());
        let result = registration::unregister(&store, only, |event| changes.print(event)).await;
        changes.conclude(result)
    }

    fn is(&self, caller: &Caller) -> bool {
        matches!(caller, Caller::Named(name) if *name == self.name)
    }

    async fn callers(
        &self,
        catalog: &Catalog,
        common: &Common,
        context: &Context,
        if_silent: &str,
    ) -> anyhow::Result<Vec<Caller>> {
        let store = store(catalog, common, context).await?.with_call_timeout(ANSWER_TIMEOUT);
        registration::callers(&store, &self.url).await.map_err(|cause| {
            let remedy = match &cause {
                Error::Cluster { cause: CallError::Refused { .. }, .. } => "Check your login",
                _ => if_silent,
            };
            let (name, server) = (Quoted(&context.name), context.server());
            anyhow!("cannot use context {name}, at {server}: {cause}. {remedy}")
        })
    }
}

fn current_context(kubeconfig: &str) -> Option<Context> {
    Contexts::parse(kubeconfig)?.select(None).ok()
}

async fn store(catalog: &Catalog, common: &Common, context: &Context) -> anyhow::Result<Store> {
    let (file, context) = (common.kubeconfig_file(), Some(context.name.clone()));
    let client = LiveCluster::new(Credentials::Local { file, context }).client().await?;
    Ok(Store::new(client, catalog.endpoints()))
}
