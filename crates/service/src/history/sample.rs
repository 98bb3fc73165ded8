//! One state of a cluster, as a frame of one second.

use std::cmp::Reverse;

use allot_core::Cluster;
use allot_core::query::{self, KeySpread, Loads, ValueLoad};
use allot_model::{LabelKey, PartitionName, Resources};

use super::frame::{Frame, Key, Section};
use super::line::Line;

const MOST_RESOURCES: usize = 12;
/// The most label keys that are chosen unasked.
const USUAL_KEYS: usize = 8;
/// With more values than this, a key that is not well known tells nodes apart and groups nothing.
const FEW_VALUES: usize = 16;
/// With more values than this, a key's values are not split by queue.
const MOST_SPLIT_VALUES: usize = 64;

/// How the keys that people bill and plan by end, in lower case, the most telling first.
const WELL_KNOWN: [&[&str]; 5] = [
    &["accelerator", "gpu.product", "gpu-name", "gpu-model", "gpu-type", "gpu_model", "model"],
    &["instance-type", "instance_type", "machine-type"],
    &["zone"],
    &["capacity-type", "capacitytype", "gke-spot"],
    &["pool", "nodegroup"],
];

pub(super) fn take(cluster: &Cluster, asked: &[LabelKey]) -> Frame {
    let mut loads = query::loads(cluster);
    loads.resources.truncate(MOST_RESOURCES);
    let mut sample = Sample::default();
    sample.frame.head.seconds = 1;
    sample.frame.head.contents.resources.clone_from(&loads.resources);
    sample.pools(&loads);
    sample.queues(&loads);
    sample.users(&loads);
    for key in label_keys(query::key_spreads(cluster), asked) {
        sample.values(key, &query::value_loads(cluster, key));
    }
    sample.frame
}

/// Those that are `asked` for, then the well known, then the most widespread with few values.
fn label_keys<'a>(mut spreads: Vec<KeySpread<'a>>, asked: &[LabelKey]) -> Vec<&'a LabelKey> {
    let rank = |spread: &KeySpread| {
        let key = spread.key.as_str().to_lowercase();
        let known = WELL_KNOWN.iter().position(|ends| ends.iter().any(|end| key.ends_with(end)));
        let divides = spread.values > 1 || !spread.is_on_all;
        match known {
            // Kubernetes sets these beside their successors, with the same values.
            _ if key.contains("beta.kubernetes.io/") => None,
            Some(rank) if spread.values <= Section::Values.room().0 => Some(rank),
            _ => (divides && spread.values <= FEW_VALUES && !key.ends_with("hostname"))
                .then_some(WELL_KNOWN.len()),
        }
    };
    spreads.sort_by_cached_key(|spread| (rank(spread), Reverse(spread.nodes)));
    let (asked, others): (Vec<_>, Vec<_>) = spreads.iter().partition(|it| asked.contains(it.key));
    let usual = others.into_iter().filter(|&spread| rank(spread).is_some()).take(USUAL_KEYS);
    asked.into_iter().chain(usual).map(|spread| spread.key).collect()
}

#[derive(Default)]
struct Sample {
    frame: Frame,
    none: Resources,
}

impl Sample {
    /// A line with no max. `size` is its capacity, if it has one.
    fn put(&mut self, section: Section, key: Key, used: &Resources, size: Option<&Resources>) {
        let amounts = [used, size.unwrap_or(&self.none), &self.none];
        let line = Line::of(&self.frame.head.contents.resources, amounts);
        self.frame.sections.entry(section).or_default().insert(key, line);
    }

    fn pools(&mut self, loads: &Loads) {
        for pool in &loads.pools {
            let (group, size) = (group_of(pool.partition), Some(&pool.capacity));
            let key = pool.partition.map_or(Key::whole(""), |_| Key::named("", group));
            self.put(Section::Partitions, key, &pool.used, size);

            let [leaves, _] = Section::of_queues(pool.partition.is_some());
            self.put(leaves, Key::whole(group), &sum([&pool.queued, &pool.foreign]), size);
            if !pool.foreign.is_zero() {
                self.put(leaves, Key::unset(group), &pool.foreign, None);
            }
        }
    }

    fn queues(&mut self, loads: &Loads) {
        for queue in &loads.queues {
            let [leaves, parents] = Section::of_queues(queue.partition.is_some());
            let section = if queue.is_leaf { leaves } else { parents };
            let key = Key::named(group_of(queue.partition), queue.path.as_str());
            let line = Line::of(&loads.resources, [&queue.used, &queue.guaranteed, &queue.max]);
            self.frame.sections.entry(section).or_default().insert(key, line);
        }
    }

    fn users(&mut self, loads: &Loads) {
        let Some(cluster) = loads.pools.first() else { return };
        let named = sum(loads.users.iter().map(|(_, used)| used));
        let unknown = beyond(&sum([&cluster.queued, &cluster.foreign]), &named);
        self.put(Section::Users, Key::whole(""), &sum([&named, &unknown]), Some(&cluster.capacity));
        if !unknown.is_zero() {
            self.put(Section::Users, Key::unknown(""), &unknown, None);
        }
        for (user, used) in &loads.users {
            self.put(Section::Users, Key::named("", user), used, None);
        }
    }

    fn values(&mut self, key: &LabelKey, values: &[ValueLoad]) {
        self.frame.head.contents.labels.push(key.clone());
        let group = key.as_str();
        let used = sum(values.iter().map(|load| &load.used));
        let capacity = sum(values.iter().map(|load| &load.capacity));
        self.put(Section::Values, Key::whole(group), &used, Some(&capacity));
        for load in values {
            let key = load.value.map_or(Key::unset(group), |value| Key::named(group, value));
            self.put(Section::Values, key, &load.used, Some(&load.capacity));
        }
        let named = values.iter().filter_map(|load| Some((load.value?, load)));
        if named.clone().count() <= MOST_SPLIT_VALUES {
            self.put(Section::ValueQueues, Key::whole(group), &used, None);
            named.for_each(|(value, load)| self.value_queues(&format!("{key}={value}"), load));
        }
    }

    fn value_queues(&mut self, group: &str, load: &ValueLoad) {
        let section = Section::ValueQueues;
        self.put(section, Key::whole(group), &load.used, Some(&load.capacity));
        let queues = load.queues.as_deref().unwrap_or_default();
        for (path, used) in queues {
            self.put(section, Key::named(group, path.as_str()), used, None);
        }
        let rest = beyond(&load.used, &sum(queues.iter().map(|(_, used)| used)));
        if !rest.is_zero() {
            let key = if load.queues.is_some() { Key::unset(group) } else { Key::unknown(group) };
            self.put(section, key, &rest, None);
        }
    }
}

/// The group of the queues on a partition, or across the cluster.
pub(super) fn group_of(partition: Option<&PartitionName>) -> &str {
    partition.map_or("", PartitionName::as_str)
}

fn sum<'a>(parts: impl IntoIterator<Item = &'a Resources>) -> Resources {
    let mut sum = Resources::default();
    parts.into_iter().for_each(|part| sum.add(part));
    sum
}

fn beyond(whole: &Resources, part: &Resources) -> Resources {
    whole.iter().map(|(name, all)| (name.clone(), all.saturating_sub(part.get(name)))).collect()
}
