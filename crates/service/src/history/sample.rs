//! Turns one state of a cluster into a frame of one second.

use std::cmp::Reverse;

use allot_core::Cluster;
use allot_core::query::{
    self, LabelKeyCoverage, LabelValueUsage, PartitionUsage, QueueUsageSample, UsageSample,
};
use allot_model::{LabelKey, PartitionName, Resources};

use super::{Frame, RecordKey, RecordKind, UsageRecord};

const MAX_RESOURCES: usize = 12;
/// The most label keys that are recorded beside those given with `--history-label`.
const MAX_AUTOMATIC_KEYS: usize = 8;
/// With more values, a key that is not well known identifies nodes and does not group them.
const MAX_GROUPING_VALUES: usize = 16;
/// With more values than this, a key's values are not split by queue.
const MAX_SPLIT_VALUES: usize = 64;
/// Far more pairs of a value and a queue than a stored frame keeps. Past this the least used are
/// dropped at once, since thousands of queues on each value would take tens of megabytes.
const MAX_VALUE_QUEUES: usize = 4_000;

/// Lower-case suffixes of the label keys that people bill and plan by, the most useful first.
const WELL_KNOWN: [&[&str]; 5] = [
    &["accelerator", "gpu.product", "gpu-name", "gpu-model", "gpu-type", "gpu_model", "model"],
    &["instance-type", "instance_type", "machine-type"],
    &["zone"],
    &["capacity-type", "capacitytype", "gke-spot"],
    &["pool", "nodegroup"],
];

pub(super) fn take(cluster: &Cluster, asked: &[LabelKey]) -> Frame {
    let mut usage = query::usage_sample(cluster);
    usage.resources.truncate(MAX_RESOURCES);
    let mut sample = SampleBuilder::default();
    sample.frame.header.seconds = 1;
    sample.frame.header.contents.resources.clone_from(&usage.resources);
    sample.pools(&usage);
    sample.queues(&usage);
    sample.users(&usage);
    for key in label_keys(query::label_key_coverage(cluster), asked) {
        sample.values(key, &query::label_value_usage(cluster, key));
    }
    sample.frame
}

/// The keys to record: those `asked` for, then the well known, then the commonest with few values.
fn label_keys<'a>(mut keys: Vec<LabelKeyCoverage<'a>>, asked: &[LabelKey]) -> Vec<&'a LabelKey> {
    let rank = |coverage: &LabelKeyCoverage| {
        let key = coverage.key.as_str().to_lowercase();
        let known = WELL_KNOWN.iter().position(|ends| ends.iter().any(|end| key.ends_with(end)));
        let divides = coverage.values > 1 || !coverage.is_on_all;
        match known {
            // Kubernetes sets these beside their successors, with the same values.
            _ if key.contains("beta.kubernetes.io/") => None,
            Some(rank) if coverage.values <= RecordKind::Values.limits().0 => Some(rank),
            _ => (divides && coverage.values <= MAX_GROUPING_VALUES && !key.ends_with("hostname"))
                .then_some(WELL_KNOWN.len()),
        }
    };
    keys.sort_by_cached_key(|coverage| (rank(coverage), Reverse(coverage.nodes)));
    let (asked, others): (Vec<_>, Vec<_>) =
        keys.iter().partition(|coverage| asked.contains(coverage.key));
    let automatic =
        others.into_iter().filter(|&coverage| rank(coverage).is_some()).take(MAX_AUTOMATIC_KEYS);
    asked.into_iter().chain(automatic).map(|coverage| coverage.key).collect()
}

#[derive(Default)]
struct SampleBuilder {
    frame: Frame,
    none: Resources,
}

impl SampleBuilder {
    /// Adds a record with no max. `size` is its capacity, if it has one.
    fn put(
        &mut self,
        kind: RecordKind,
        key: RecordKey,
        used: &Resources,
        size: Option<&Resources>,
    ) {
        let amounts = [used, size.unwrap_or(&self.none), &self.none];
        let record = UsageRecord::of(&self.frame.header.contents.resources, amounts);
        self.frame.by_kind.entry(kind).or_default().insert(key, record);
    }

    fn pools(&mut self, usage: &UsageSample) {
        for pool in &usage.pools {
            let (group, size) = (group_of(pool.partition), Some(&pool.capacity));
            let key = pool.partition.map_or(RecordKey::whole(""), |_| RecordKey::named("", group));
            self.put(RecordKind::Partitions, key, &pool.used, size);

            let [leaves, _] = RecordKind::of_queues(pool.partition.is_some());
            self.put(leaves, RecordKey::whole(group), &whole_usage(pool), size);
            if pool.hides_queued {
                let is_known = |queue: &&QueueUsageSample| {
                    queue.is_leaf && !queue.hides_used && queue.partition == pool.partition
                };
                let known = usage.queues.iter().filter(is_known).map(|queue| &queue.used);
                let unknown = minus(&whole_usage(pool), &sum(known.chain([&pool.foreign])));
                self.put(leaves, RecordKey::unknown(group), &unknown, None);
            }
            if !pool.foreign.is_zero() {
                self.put(leaves, RecordKey::unset(group), &pool.foreign, None);
            }
        }
    }

    fn queues(&mut self, usage: &UsageSample) {
        for queue in &usage.queues {
            let [leaves, parents] = RecordKind::of_queues(queue.partition.is_some());
            let kind = if queue.is_leaf { leaves } else { parents };
            if queue.hides_used {
                // In a kind that is marked so, a missing record means not observed, and not idle.
                self.frame.header.contents.folded.insert(kind);
                continue;
            }
            let (group, path) = (group_of(queue.partition), queue.path.as_str());
            if queue.hides_limits {
                self.put(kind, RecordKey::hidden_limits(group, path), &Resources::default(), None);
            }
            let key = RecordKey::named(group, path);
            let record =
                UsageRecord::of(&usage.resources, [&queue.used, &queue.guaranteed, &queue.max]);
            self.frame.by_kind.entry(kind).or_default().insert(key, record);
        }
    }

    fn users(&mut self, usage: &UsageSample) {
        let Some(cluster) = usage.pools.first() else { return };
        let named = sum(usage.users.iter().map(|(_, used)| used));
        let unknown = minus(&whole_usage(cluster), &named);
        let whole = sum([&named, &unknown]);
        self.put(RecordKind::Users, RecordKey::whole(""), &whole, Some(&cluster.capacity));
        if !unknown.is_zero() {
            self.put(RecordKind::Users, RecordKey::unknown(""), &unknown, None);
        }
        for (user, used) in &usage.users {
            self.put(RecordKind::Users, RecordKey::named("", user), used, None);
        }
    }

    fn values(&mut self, key: &LabelKey, values: &[LabelValueUsage]) {
        self.frame.header.contents.labels.push(key.clone());
        let group = key.as_str();
        let used = sum(values.iter().map(|usage| &usage.used));
        let capacity = sum(values.iter().map(|usage| &usage.capacity));
        self.put(RecordKind::Values, RecordKey::whole(group), &used, Some(&capacity));
        for usage in values {
            let key =
                usage.value.map_or(RecordKey::unset(group), |value| RecordKey::named(group, value));
            self.put(RecordKind::Values, key, &usage.used, Some(&usage.capacity));
        }
        let named = values.iter().filter_map(|usage| Some((usage.value?, usage)));
        if named.clone().count() <= MAX_SPLIT_VALUES {
            self.put(RecordKind::ValueQueues, RecordKey::whole(group), &used, None);
            named.for_each(|(value, usage)| self.value_queues(&format!("{key}={value}"), usage));
        }
    }

    fn value_queues(&mut self, group: &str, usage: &LabelValueUsage) {
        let kind = RecordKind::ValueQueues;
        self.put(kind, RecordKey::whole(group), &usage.used, Some(&usage.capacity));
        let queues = usage.queues.as_deref().unwrap_or_default();
        for (path, used) in queues {
            self.put(kind, RecordKey::named(group, path.as_str()), used, None);
        }
        let rest = minus(&usage.used, &sum(queues.iter().map(|(_, used)| used)));
        if !rest.is_zero() {
            let key = if usage.queues.is_some() { RecordKey::unset } else { RecordKey::unknown };
            self.put(kind, key(group), &rest, None);
        }
        if self.frame.by_kind.get(&kind).is_some_and(|records| records.len() > MAX_VALUE_QUEUES) {
            self.frame.drop_over_limit_of(kind);
        }
    }
}

/// All that queues and other schedulers hold. If the source hides some queue's part, its nodes
/// still tell the whole.
fn whole_usage(pool: &PartitionUsage) -> Resources {
    let listed = sum([&pool.queued, &pool.foreign]);
    if pool.hides_queued { sum([&listed, &minus(&pool.used, &listed)]) } else { listed }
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

fn minus(whole: &Resources, part: &Resources) -> Resources {
    whole.iter().map(|(name, all)| (name.clone(), all.saturating_sub(part.get(name)))).collect()
}
