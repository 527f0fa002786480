//! `ravelin serve`: the pipeline as an HTTPS server.

mod acceptor;
mod authority;
mod body_budget;
mod cluster;
mod connection;
mod connection_state;
mod keep_alive;
mod listener;
mod namespaces;
mod open_connections;
mod prometheus;
mod reload;
mod routes;
mod shutdown;
mod throttle;
mod timeouts;
mod tls;
mod upload;

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use catalog::Catalog;
use registration::{Event, Plan, Store};
use shared::config::Configuration;
use shared::metrics::Recorder;
use shared::pipeline::{Exposure, Pipeline, initial_series};
use tokio::runtime::Handle;

use crate::exit::usage;
use crate::options::{Common, TargetArgs};
use acceptor::Acceptor;
use cluster::WatchedCluster;
use connection::Service;
use routes::Routes;
use shutdown::Shutdown;
use throttle::Throttle;
use tls::Identity;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on
    #[arg(long, value_name = "IP", default_value = "0.0.0.0")]
    bind_address: IpAddr,
    /// The HTTPS port
    #[arg(long, value_name = "PORT", default_value_t = 8443)]
    secure_port: u16,
    /// Also serve /healthz, /readyz and /metrics, and nothing else, as plain HTTP on this port
    #[arg(long, value_name = "PORT")]
    health_port: Option<u16>,
    #[command(flatten)]
    tls: tls::Args,
    /// Calls to the apiserver per second, over time; 0 for no limit
    #[arg(long, value_name = "N", default_value_t = 20.0)]
    client_qps_limit: f64,
    /// Calls to the apiserver in one burst
    #[arg(long, value_name = "N", default_value_t = 50)]
    client_qps_burst: u32,
    /// Register this server, at --url or --service, once it is listening
    #[arg(long, requires = "address")]
    register: bool,
    #[command(flatten)]
    target: TargetArgs,
    /// From 1 up, log failed connections too
    #[arg(short, long = "v", value_name = "LEVEL", default_value_t = 0, num_args = 0..=1, default_missing_value = "1")]
    verbosity: u8,
}

pub async fn run(catalog: &Catalog, common: &Common, args: Args) -> anyhow::Result<()> {
    shared::log::init(args.verbosity > 0);
    let (catalog, common) = (catalog.clone(), common.clone());
    shutdown::run(async move |shutdown| serve(&catalog, &common, args, shutdown).await).await
}

async fn serve(
    catalog: &Catalog,
    common: &Common,
    args: Args,
    shutdown: Shutdown,
) -> anyhow::Result<()> {
    let configuration = common.configuration(catalog)?;
    check(common, &args, &configuration)?;
    let routes = Arc::new(routes(catalog, common, &args, &configuration).await?);
    let identity = Identity::load(&args.tls, args.target.address().map(|address| address.host()))?;
    let acceptor = Arc::new(Acceptor::new(&args.tls, &identity).map_err(usage)?);
    let registration = match args.register {
        true => Some(
            prepare_registration(catalog, common, &args, &configuration, identity.ca_file())
                .await?,
        ),
        false => None,
    };

    let signalled = shutdown.subscribe();
    let bind = |port| listener::bind(SocketAddr::new(args.bind_address, port));
    let service = |tls| Service { tls, routes: Arc::clone(&routes), workers: Handle::current() };
    let (https, secure) = (bind(args.secure_port)?, service(Some(Arc::clone(&acceptor))));
    if let Some(port) = args.health_port {
        tokio::spawn(listener::serve(bind(port)?, service(None), std::future::pending()));
    }
    tracing::info!(address = %https.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
    tokio::spawn(identity.keep_current());
    tokio::spawn(acceptor.keep_current());
    if let Some((store, plan)) = registration {
        tokio::spawn(register_until_done(store, plan, args.target.probe.namespace));
    }

    let stop = async move {
        signalled.await;
        routes.begin_shutdown();
        tracing::info!("finishing open requests");
    };
    Ok(listener::serve_on_own_thread(https, secure, stop).await?)
}

fn check(common: &Common, args: &Args, configuration: &Configuration) -> anyhow::Result<()> {
    let clusters = configuration.clusters();
    if clusters.is_empty() {
        return Err(usage(
            "`clusters` is empty, so no one would be answered: list one, or remove the key",
        ));
    }
    if common.context.is_some() && clusters.len() > 1 {
        return Err(usage(
            "--context cannot stand for several clusters: give each its own context",
        ));
    }
    let wants_certificates = clusters.iter().any(|c| !c.callers.client_certificates.is_empty());
    if wants_certificates && args.tls.client_ca_file.is_none() {
        return Err(usage("callers.clientCertificates needs --client-ca-file"));
    }
    Ok(())
}

async fn routes(
    catalog: &Catalog,
    common: &Common,
    args: &Args,
    configuration: &Configuration,
) -> anyhow::Result<Routes> {
    let throttle = Throttle::new(args.client_qps_limit, args.client_qps_burst).map_err(usage)?;
    let exposure =
        if args.bind_address.is_loopback() { Exposure::Private } else { Exposure::Network };
    let metrics = Arc::new(prometheus::Registry::default());
    let mut clusters = Vec::new();
    let pipeline = Pipeline::new(
        configuration,
        catalog.endpoints(),
        exposure,
        |config, instances| {
            for instance in instances {
                metrics.record(&initial_series(&config.name, instance));
            }
            let cluster = Arc::new(WatchedCluster::new(
                &config.name,
                common.credentials(config),
                throttle.fresh(),
            ));
            if instances.iter().any(|instance| !instance.description.rights().is_empty()) {
                clusters
                    .push((Arc::clone(&cluster), instances.iter().any(|it| it.reads_namespaces())));
            }
            cluster
        },
        Arc::clone(&metrics) as _,
    )?;

    let mut watched = Vec::new();
    for (cluster, reads_namespaces) in clusters {
        cluster.check_credentials().await.map_err(usage)?;
        if reads_namespaces {
            tokio::spawn(Arc::clone(&cluster).watch_namespaces());
            watched.push(cluster);
        }
    }
    Ok(Routes::new(pipeline, metrics, watched))
}

async fn prepare_registration(
    catalog: &Catalog,
    common: &Common,
    args: &Args,
    configuration: &Configuration,
    own_ca: Option<PathBuf>,
) -> anyhow::Result<(Store, Plan)> {
    let cluster = common.select(configuration)?;
    let target = args.target.target(own_ca.as_deref())?;
    let plan = Plan::new(catalog.endpoints(), configuration, cluster, &target)?;
    plan.warnings().iter().for_each(|warning| tracing::warn!(warning, "registering"));
    Ok((common.registrations(catalog, cluster).await?, plan))
}

/// Behind a Service the first attempts fail: it routes to this pod only once the pod is ready.
async fn register_until_done(store: Store, plan: Plan, probe_namespace: String) {
    let mut pause = Duration::from_millis(250);
    loop {
        let mut changes = Vec::new();
        let report = |event| match event {
            Event::Change(change) => changes.push(change.to_string()),
            Event::Warning(warning) => tracing::warn!(warning, "registering"),
        };
        match registration::register(&store, &plan, &probe_namespace, report).await {
            Ok(()) => return tracing::info!(changes = changes.join(", "), "registered"),
            Err(error) => {
                tracing::warn!(%error, changes = changes.join(", "), "not registered yet")
            }
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_secs(30));
    }
}
