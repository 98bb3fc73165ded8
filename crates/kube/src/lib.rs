//! Kubernetes objects as Allot's specs, by the rules of the API server and kube-scheduler.
//!
//! Conversion does not know where an object came from, so files and a live cluster give the same
//! figures. Each object converts on its own; `arrange` then makes queues and applications of them.

mod constraints;
pub mod launch;
pub mod link;
mod live;
mod node;
mod object;
mod pod;
mod quota;
mod refusal;
mod request;
pub mod unmodelled;
mod workload;

use std::fmt::Display;

use allot_model::format::excerpt;
use allot_model::spec::NodeSpec;
use allot_model::{QueuePath, Resources};

pub use constraints::{taint_effect, toleration};
pub use live::{KubeOptions, attach, watch_nodes};
pub use object::{Header, Kind, Object};
pub use pod::{Phase, Pod};
pub use quota::Quota;
pub use workload::arrange;

/// What Allot keeps of an object.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "most are pods, and each is unpacked at once")]
pub enum Converted {
    Node(NodeSpec),
    Pod(Pod),
    Quota(Quota),
    /// An event or a ReplicaSet that tells of no refused pod.
    Other,
}

/// Converts an object, or gives everything that is wrong with it, a sentence each.
pub fn convert(kind: Kind, object: Object) -> Result<Converted, Vec<String>> {
    if object.metadata.name.is_empty() {
        return Err(vec![format!("a {kind} has no `metadata.name`")]);
    }
    let name = excerpt(&object.metadata.name);
    let mut faults = Faults::default();
    let converted = match kind {
        Kind::Node => Converted::Node(node::convert(object, &mut faults)),
        Kind::Pod => Converted::Pod(pod::convert(object, &mut faults)),
        Kind::ResourceQuota => Converted::Quota(quota::convert(object, &mut faults)),
        Kind::Event => {
            refusal::of_event(object, &mut faults).map_or(Converted::Other, Converted::Pod)
        }
        Kind::ReplicaSet => {
            refusal::of_replica_set(object, &mut faults).map_or(Converted::Other, Converted::Pod)
        }
    };
    if faults.0.is_empty() {
        Ok(converted)
    } else {
        Err(faults.0.iter().map(|fault| format!("{kind} `{name}`: {fault}")).collect())
    }
}

/// What is wrong with one object. Conversion goes on past a fault, so that all are found.
#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn add(&mut self, field: &str, cause: impl Display) {
        self.0.push(format!("{}: {cause}", excerpt(field)));
    }

    fn check<T>(&mut self, field: &str, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|cause| self.add(field, cause)).ok()
    }

    /// The amounts in a resource list, without those that are at fault.
    fn resources(&mut self, list: &object::ResourceList) -> Resources {
        let amounts = list.iter().filter_map(|(name, quantity)| {
            let resource = self.check("resources", name.parse())?;
            let amount = self.check(name, quantity.amount(&resource))?;
            Some((resource, amount))
        });
        amounts.collect()
    }

    /// An object's namespace, which must be fit to name a queue.
    fn namespace(&mut self, given: String) -> String {
        let namespace = if given.is_empty() { "default".into() } else { given };
        self.check("namespace", QueuePath::root().child(&namespace));
        namespace
    }
}
