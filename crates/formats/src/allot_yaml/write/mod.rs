//! A configuration as the text of an `allot.yaml`.
//!
//! The same settings always give the same text, and it reads back as those settings, with each
//! queue followed by those below it. Whatever an `allot.yaml` cannot say is listed.

mod queue_settings;
mod yaml_tree;

use std::collections::HashMap;

use allot_model::QueuePath;
use allot_model::policy::{Delay, NodeScoring, PartitionPolicy, PlacementRule};
use allot_model::spec::{Config, PartitionSpec, QueueSpec};

use self::yaml_tree::{YamlMap, YamlNode};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WrittenConfig {
    pub text: String,
    /// Each setting that the text cannot express, after the queue that has it: `root.a: …`.
    pub lost: Vec<String>,
}

/// Writes a whole configuration. It reads back as Allot's own, whoever owned it.
pub fn config(config: &Config) -> WrittenConfig {
    let mut top = YamlMap::default();
    top.put("scheduling", policy(config.policy).some());
    top.put("partitions", YamlNode::list(config.partitions.iter().map(partition)));
    // Written even when empty, since this key is what identifies the file as an `allot.yaml`.
    top.put("queues", YamlNode::List(QueueTree::new(&config.queues).top()));
    top.put("placement", YamlNode::list(config.placement.iter().map(rule)));

    let by_label = config.partition_by.iter();
    let mut lost: Vec<_> =
        by_label.map(|key| format!("the partitions made by `--partition-by {key}`")).collect();
    for queue in &config.queues {
        let unwritten = queue_settings::unwritten(queue);
        lost.extend(unwritten.iter().map(|what| format!("{}: {what}", queue.path)));
    }
    WrittenConfig { text: top.document(), lost }
}

/// Writes a queue's own settings, as [`entry::queue`](super::entry::queue) reads them.
pub fn queue(queue: &QueueSpec) -> String {
    queue_settings::of(queue).document()
}

fn policy(policy: PartitionPolicy) -> YamlMap {
    let delay = |delay: Delay| match delay.duration() {
        Some(wait) => YamlNode::bare(humantime::format_duration(wait).to_string().replace(' ', "")),
        None => YamlNode::bare("never"),
    };
    let mut map = YamlMap::default();
    map.put("packing", policy.packing.map(NodeScoring::as_str).map(YamlNode::bare));
    map.put("spareAccelerators", policy.spare_accelerators.map(YamlNode::bare));
    map.put("reserveAfter", policy.reserve_after.map(delay));
    map.put("preemptAfter", policy.preempt_after.map(delay));
    map
}

fn partition(partition: &PartitionSpec) -> YamlNode {
    let mut map = YamlMap::default();
    map.put("name", YamlNode::text(&partition.name));
    map.put("selector", partition.selector.as_ref().map(YamlNode::text));
    map.put("exclusive", (!partition.exclusive).then(|| YamlNode::bare(false)));
    map.append(policy(partition.policy));
    YamlNode::Map(map)
}

fn rule(rule: &PlacementRule) -> YamlNode {
    let tags = rule.tags.iter().map(|(key, value)| (key, YamlNode::text(value)));
    let mut map = YamlMap::default();
    map.put("queue", YamlNode::text(&rule.queue));
    map.put("users", YamlNode::texts(&rule.users));
    map.put("tags", YamlMap::from_iter(tags).some());
    map.put("override", rule.overrides.then(|| YamlNode::bare(true)));
    YamlNode::Map(map)
}

/// Queues by their parent, which is `None` for the root.
pub(super) struct QueueTree<'q>(HashMap<Option<QueuePath>, Vec<&'q QueueSpec>>);

impl<'q> QueueTree<'q> {
    pub fn new(queues: &'q [QueueSpec]) -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for queue in queues {
            children.entry(queue.path.parent()).or_default().push(queue);
        }
        Self(children)
    }

    pub fn below(&self, parent: Option<QueuePath>) -> &[&'q QueueSpec] {
        self.0.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// The entries of the top-level `queues`.
    fn top(&self) -> Vec<YamlNode> {
        let children = self.below(Some(QueuePath::root()));
        match self.below(None).first() {
            Some(root) => vec![self.entry(root)],
            // A top-level queue called `root` would be read as the root itself.
            None if children.iter().any(|child| child.path.name() == "root") => {
                vec![self.entry(&QueueSpec::new(QueuePath::root()))]
            }
            None => children.iter().map(|child| self.entry(child)).collect(),
        }
    }

    fn entry(&self, queue: &QueueSpec) -> YamlNode {
        let children = self.below(Some(queue.path.clone()));
        let mut map = YamlMap::default();
        map.put("name", YamlNode::text(queue.path.name()));
        map.append(queue_settings::of(queue));
        map.put("queues", YamlNode::list(children.iter().map(|child| self.entry(child))));
        YamlNode::Map(map)
    }
}
