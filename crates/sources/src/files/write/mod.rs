//! A configuration as the text of an `allot.yaml`.
//!
//! The same settings always give the same text, and it reads back as those settings, with each
//! queue followed by those below it. Whatever an `allot.yaml` cannot say is listed.

mod node;
mod settings;

use std::collections::HashMap;

use allot_model::QueuePath;
use allot_model::policy::{Delay, Packing, PartitionPolicy, PlacementRule};
use allot_model::spec::{Config, PartitionSpec, QueueSpec};

use self::node::{Map, Node};

/// An `allot.yaml`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Written {
    /// The file.
    pub text: String,
    /// Each setting that is not in it, after the queue that has it: `root.a: …`.
    pub lost: Vec<String>,
}

/// Writes a whole configuration. It reads back as Allot's own, whoever owned it.
pub fn config(config: &Config) -> Written {
    let mut top = Map::default();
    top.put("scheduling", policy(config.policy).some());
    top.put("partitions", Node::list(config.partitions.iter().map(partition)));
    // Even when it is empty, since this key is what marks the file as Allot's.
    top.put("queues", Node::List(Tree::new(&config.queues).top()));
    top.put("placement", Node::list(config.placement.iter().map(rule)));

    let by_label = config.partition_by.iter();
    let mut lost: Vec<_> =
        by_label.map(|key| format!("the partitions made by `--partition-by {key}`")).collect();
    for queue in &config.queues {
        let path = &queue.path;
        lost.extend(settings::unwritten(queue).into_iter().map(|what| format!("{path}: {what}")));
    }
    Written { text: top.document(), lost }
}

/// Writes a queue's own settings, as [`body::queue`](super::body::queue) reads them.
pub fn queue(queue: &QueueSpec) -> String {
    settings::of(queue).document()
}

fn policy(policy: PartitionPolicy) -> Map {
    let packing = |packing| match packing {
        Packing::Spread => Node::bare("spread"),
        Packing::Pack => Node::bare("pack"),
    };
    let delay = |delay: Delay| match delay.duration() {
        Some(wait) => Node::bare(humantime::format_duration(wait).to_string().replace(' ', "")),
        None => Node::bare("never"),
    };
    let mut map = Map::default();
    map.put("packing", policy.packing.map(packing));
    map.put("spareAccelerators", policy.spare_accelerators.map(Node::bare));
    map.put("reserveAfter", policy.reserve_after.map(delay));
    map.put("preemptAfter", policy.preempt_after.map(delay));
    map
}

fn partition(partition: &PartitionSpec) -> Node {
    let mut map = Map::default();
    map.put("name", Node::text(&partition.name));
    map.put("selector", partition.selector.as_ref().map(Node::text));
    map.put("exclusive", (!partition.exclusive).then(|| Node::bare(false)));
    map.append(policy(partition.policy));
    Node::Map(map)
}

fn rule(rule: &PlacementRule) -> Node {
    let tags = rule.tags.iter().map(|(key, value)| (key, Node::text(value)));
    let mut map = Map::default();
    map.put("queue", Node::text(&rule.queue));
    map.put("users", Node::texts(&rule.users));
    map.put("tags", Map::from_iter(tags).some());
    map.put("override", rule.overrides.then(|| Node::bare(true)));
    Node::Map(map)
}

/// Queues by their parent, which is `None` for the root.
struct Tree<'q>(HashMap<Option<QueuePath>, Vec<&'q QueueSpec>>);

impl<'q> Tree<'q> {
    fn new(queues: &'q [QueueSpec]) -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for queue in queues {
            children.entry(queue.path.parent()).or_default().push(queue);
        }
        Self(children)
    }

    fn below(&self, parent: Option<QueuePath>) -> &[&'q QueueSpec] {
        self.0.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// The entries of the top-level `queues`.
    fn top(&self) -> Vec<Node> {
        let children = self.below(Some(QueuePath::root()));
        match self.below(None).first() {
            Some(root) => vec![self.entry(root)],
            // At the top, that name would be taken for the root itself.
            None if children.iter().any(|child| child.path.name() == "root") => {
                vec![self.entry(&QueueSpec::new(QueuePath::root()))]
            }
            None => children.iter().map(|child| self.entry(child)).collect(),
        }
    }

    fn entry(&self, queue: &QueueSpec) -> Node {
        let children = self.below(Some(queue.path.clone()));
        let mut map = Map::default();
        map.put("name", Node::text(queue.path.name()));
        map.append(settings::of(queue));
        map.put("queues", Node::list(children.iter().map(|child| self.entry(child))));
        Node::Map(map)
    }
}
