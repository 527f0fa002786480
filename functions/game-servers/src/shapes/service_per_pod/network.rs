//! What a plugin of this shape makes of a pod's parameters.

use serde_json::{Value, json};
use shared::view::StringMap;

use crate::conf::{Conf, Target};
use crate::hash::go_list;
use crate::network::service::{Service, port_to};
use crate::network::{Exposure, PluginError, Reason};
use crate::objects::Pod;

/// One network type of this shape.
pub(crate) struct NetworkType {
    pub(crate) name: &'static str,
    /// The annotation that names a Service's load balancer.
    pub(crate) id_annotation: &'static str,
    /// A label in which the cloud names it too.
    pub(crate) id_label: Option<&'static str>,
    /// Whether a status that cannot be read is an error, and does not count as none.
    pub(crate) needs_readable_status: bool,
    /// Whether the pod gets a readiness gate for each Service, and its network waits for them.
    pub(crate) has_gates: bool,
    pub(crate) read: for<'a> fn(&'a Conf, &Pod) -> Result<Network<'a>, PluginError>,
}

/// The Services that one pod's parameters call for.
pub(crate) struct Network<'a> {
    pub(crate) hash: String,
    pub(crate) targets: Vec<Target>,
    pub(crate) is_fixed: bool,
    /// In the order in which they are tried.
    pub(crate) groups: Vec<Group<'a>>,
    pub(crate) choice: Choice,
    /// The error when none has enough free ports.
    pub(crate) when_full: (Reason, String),
    pub(crate) port_style: PortStyle,
    pub(crate) labels: StringMap,
    pub(crate) annotations: StringMap,
    /// One more annotation, which depends on the group that was chosen.
    pub(crate) group_annotation: Option<GroupAnnotation<'a>>,
    pub(crate) exposure: Exposure,
    /// `None` leaves `publishNotReadyAddresses` as it is.
    pub(crate) publishes_not_ready: Option<bool>,
    pub(crate) outside: Outside,
}

type GroupAnnotation<'a> = Box<dyn Fn(&Group) -> (&'static str, String) + Send + Sync + 'a>;

/// Load balancers on all of which a pod has the same ports. Most groups have one.
pub(crate) struct Group<'a> {
    /// Its place among the parameters.
    pub(crate) index: usize,
    /// Never empty, and with the same lines in every group.
    pub(crate) balancers: Vec<Balancer<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Balancer<'a> {
    pub(crate) id: &'a str,
    /// What tells the balancers of a group apart. The Service's name ends in it.
    pub(crate) line: Option<&'a str>,
}

/// How a new pod comes by its load balancers.
#[derive(Clone, Copy)]
pub(crate) enum Choice {
    FirstThatFits,
    MostFree,
    /// The cloud makes one for each Service that has this annotation, and then adds its id.
    MadeByCloud(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) enum PortStyle {
    /// Named like `80`.
    Number,
    /// Named like `80-tcp`.
    NumberAndProtocol,
    /// Named like `80-tcp`, and `TCPUDP` gives two ports on one number.
    BothProtocols,
}

/// What the status gives as a pod's external address.
#[derive(Clone, Copy)]
pub(crate) enum Outside {
    FirstIp,
    FirstIpAndHost,
    EveryIp,
    /// The last Service's first IP, with the hosts of all lines.
    EveryLine,
}

impl<'a> Network<'a> {
    /// What most plugins have, on these load balancers, of which the last is tried first.
    pub(crate) fn on(ids: &[&'a str], conf: &Conf) -> Self {
        let group = |(index, &id)| Group { index, balancers: vec![Balancer { id, line: None }] };
        Self {
            hash: String::new(),
            targets: conf.targets(),
            is_fixed: conf.flag("Fixed", false),
            groups: ids.iter().enumerate().rev().map(group).collect(),
            choice: Choice::FirstThatFits,
            when_full: (
                Reason::Parameter,
                format!("there are no avaialable ports for {}", go_list(ids)),
            ),
            port_style: PortStyle::BothProtocols,
            labels: StringMap::new(),
            annotations: StringMap::new(),
            group_annotation: None,
            exposure: Exposure::default(),
            publishes_not_ready: None,
            outside: Outside::FirstIp,
        }
    }

    /// Whether a Service is on a load balancer that the cloud made for it, and is to stay there.
    pub(super) fn is_made_by_cloud(&self, Service { metadata, .. }: &Service) -> bool {
        matches!(self.choice, Choice::MadeByCloud(marker) if !metadata.annotation(marker).is_empty())
    }

    /// The line of each of a pod's Services.
    pub(super) fn lines(&self) -> Vec<Option<&'a str>> {
        let lines = |group: &Group<'a>| group.balancers.iter().map(|it| it.line).collect();
        self.groups.first().map_or(vec![None], lines)
    }

    /// A Service's `ports`, for a number on the load balancer for each target.
    pub(super) fn service_ports(&self, numbers: &[u16]) -> Vec<Value> {
        let mut ports = Vec::new();
        for (target, &number) in self.targets.iter().zip(numbers) {
            let named = |protocol: &str| {
                let name = format!("{}-{}", target.port, protocol.to_lowercase());
                json!({"name": name, "port": number, "targetPort": target.port, "protocol": protocol})
            };
            match self.port_style {
                PortStyle::Number => ports.push(port_to(target, number.into())),
                PortStyle::NumberAndProtocol => ports.push(named(&target.protocol)),
                PortStyle::BothProtocols => ports.extend(target.protocols().into_iter().map(named)),
            }
        }
        ports
    }
}

pub(super) fn service_name(pod: &Pod, line: Option<&str>) -> String {
    let name = &pod.metadata.name;
    line.map_or_else(|| name.clone(), |line| format!("{name}-{}", line.to_lowercase()))
}
