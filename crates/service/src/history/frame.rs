//! A frame: one cluster's usage over one interval, in a bounded number of bytes.
//!
//! Each group of records has one for the group's whole, which is the largest and so is dropped
//! last. The usage of dropped records can therefore be recovered, as the whole less the rest.

use std::collections::{BTreeMap, BTreeSet};

use allot_model::report::{UsagePart, UsagePartKind};
use allot_model::{LabelKey, ResourceName};
use serde::{Deserialize, Serialize};

use super::{UsageRecord, codec};

/// The most resources, and the most label keys, that a frame lists, however many frames it merges.
const MAX_LISTED: usize = 32;

/// Records that share one size limit. The variants' names are stored, and so are their numbers,
/// in the `section` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum RecordKind {
    Partitions = 0,
    /// Leaf queues across the cluster. They are kept apart from parents, so that they add up.
    Leaves = 1,
    Parents = 2,
    /// Leaf queues, in a group for each partition.
    LeavesOn = 3,
    ParentsOn = 4,
    Users = 5,
    /// Label values, in a group for each key.
    Values = 6,
    /// Leaf queues, in a group for each `KEY=VALUE`. A record for `KEY` alone marks that this split
    /// was recorded.
    ValueQueues = 7,
}

impl RecordKind {
    pub const ALL: [Self; 8] = [
        Self::Partitions,
        Self::Leaves,
        Self::Parents,
        Self::LeavesOn,
        Self::ParentsOn,
        Self::Users,
        Self::Values,
        Self::ValueQueues,
    ];

    /// The kinds for leaf and parent queues, on a partition or across the cluster.
    pub fn of_queues(on_partition: bool) -> [Self; 2] {
        if on_partition { [Self::LeavesOn, Self::ParentsOn] } else { [Self::Leaves, Self::Parents] }
    }

    /// The most named records in each group, and the most bytes of all records together.
    pub fn limits(self) -> (usize, usize) {
        let (members, kibibytes) = match self {
            Self::Partitions => (500, 48),
            Self::Leaves => (2_500, 192),
            Self::Parents => (500, 32),
            Self::LeavesOn => (1_000, 96),
            Self::ParentsOn => (500, 32),
            Self::Users => (500, 32),
            Self::Values => (200, 48),
            Self::ValueQueues => (50, 32),
        };
        (members, kibibytes << 10)
    }
}

/// Names a record within its kind. The keys of a group sort together, with its whole first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RecordKey(pub String);

impl RecordKey {
    /// The length prefix separates two groups where one's name is a prefix of the other's.
    pub fn whole(group: &str) -> Self {
        Self(format!("{}:{group}", group.len()))
    }

    pub fn named(group: &str, name: &str) -> Self {
        Self(format!("{}:{group}={name}", group.len()))
    }

    pub fn unset(group: &str) -> Self {
        Self(Self::whole(group).0 + "-")
    }

    pub fn unknown(group: &str) -> Self {
        Self(Self::whole(group).0 + "?")
    }

    /// Marks that the source hid the guarantee or the max of the queue `name`. It is alone in a group
    /// that no partition can name, so that no split finds it among its parts.
    pub fn hidden_limits(group: &str, name: &str) -> Self {
        Self::whole(&format!("{group}\n{name}"))
    }

    /// Sorts after every key of `group`, and before those of any other.
    pub fn end(group: &str) -> Self {
        Self(Self::whole(group).0 + "~")
    }

    /// The key's group, and what follows it.
    fn split(&self) -> (&str, &str) {
        let (length, rest) = self.0.split_once(':').unwrap_or_default();
        rest.split_at_checked(length.parse().unwrap_or(0)).unwrap_or_default()
    }

    /// `None` for a group's whole.
    pub fn part(&self) -> Option<UsagePart> {
        let (kind, name) = match self.split().1.split_at_checked(1)? {
            ("=", name) => (UsagePartKind::Named, Some(name.into())),
            ("-", _) => (UsagePartKind::Unset, None),
            _ => (UsagePartKind::Unknown, None),
        };
        Some(UsagePart { kind, name })
    }
}

pub(super) type Records = BTreeMap<RecordKey, UsageRecord>;

/// A frame without its records. Times are seconds since 1970.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct FrameHeader {
    /// A multiple of `width`.
    pub start: u64,
    pub width: u64,
    /// The start of the first second that was observed.
    pub from: u64,
    /// The end of the last second that was observed.
    pub to: u64,
    /// How many seconds were observed.
    pub seconds: u64,
    pub contents: FrameContents,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct FrameContents {
    pub resources: Vec<ResourceName>,
    pub labels: Vec<LabelKey>,
    /// The kinds that have had records dropped, or left out as unknown. In any other, a missing record means no usage.
    pub folded: BTreeSet<RecordKind>,
}

impl FrameContents {
    pub fn merge(&mut self, other: &Self) {
        fn list<T: Clone + PartialEq>(listed: &mut Vec<T>, more: &[T]) {
            for item in more {
                if listed.len() < MAX_LISTED && !listed.contains(item) {
                    listed.push(item.clone());
                }
            }
        }
        list(&mut self.resources, &other.resources);
        list(&mut self.labels, &other.labels);
        self.folded.extend(&other.folded);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Frame {
    pub header: FrameHeader,
    pub by_kind: BTreeMap<RecordKind, Records>,
}

impl Frame {
    /// The empty frame of `width` seconds that contains `time`.
    pub fn around(time: u64, width: u64) -> Self {
        let header = FrameHeader { start: time - time % width, width, ..FrameHeader::default() };
        Self { header, by_kind: BTreeMap::new() }
    }

    pub fn record(&self, kind: RecordKind, key: &RecordKey) -> Option<&UsageRecord> {
        self.by_kind.get(&kind)?.get(key)
    }

    /// Adds the one-second `sample` once for each second from `from` to `to`.
    pub fn observe(&mut self, sample: &Self, from: u64, to: u64) {
        self.add(sample, (from, to), to.saturating_sub(from));
    }

    /// Adds a frame whose interval lies within this one's.
    pub fn merge(&mut self, other: &Self) {
        self.add(other, (other.header.from, other.header.to), 1);
    }

    fn add(&mut self, other: &Self, (from, to): (u64, u64), times: u64) {
        let header = &mut self.header;
        header.from = if header.seconds == 0 { from } else { header.from.min(from) };
        header.to = header.to.max(to);
        header.seconds = header.seconds.saturating_add(other.header.seconds.saturating_mul(times));
        header.contents.merge(&other.header.contents);
        for (&kind, records) in &other.by_kind {
            let mine = self.by_kind.entry(kind).or_default();
            for (key, record) in records {
                match mine.get_mut(key) {
                    Some(known) => known.merge(record, times),
                    None => mine.entry(key.clone()).or_default().merge(record, times),
                }
            }
        }
    }

    /// Drops the records with the least usage, until each kind is within its limits.
    pub fn drop_over_limit(&mut self) {
        RecordKind::ALL.into_iter().for_each(|kind| self.drop_over_limit_of(kind));
    }

    pub fn drop_over_limit_of(&mut self, kind: RecordKind) {
        let FrameContents { resources, folded, .. } = &mut self.header.contents;
        let Some(records) = self.by_kind.get_mut(&kind) else { return };
        let over_limit = over_limit(records, kind, resources);
        if !over_limit.is_empty() {
            folded.insert(kind);
            records.retain(|key, _| !over_limit.contains(key));
        }
    }
}

/// The records to drop. They are ranked by dominant share, so one GPU can outrank many cores.
fn over_limit(records: &Records, kind: RecordKind, names: &[ResourceName]) -> BTreeSet<RecordKey> {
    let most =
        |name| records.values().map(|record| record.usage(name).used).max().unwrap_or(0).max(1);
    let scales: Vec<_> = names.iter().map(|name| (name, most(name) as f64)).collect();
    let weight = |record: &UsageRecord| {
        scales.iter().map(|(name, most)| record.usage(name).used as f64 / most).fold(0.0, f64::max)
    };
    let mut ranked: Vec<_> =
        records.iter().map(|(key, record)| (weight(record), key, record)).collect();
    ranked.sort_by(|left, right| right.0.total_cmp(&left.0));

    let (most_members, mut bytes_left) = kind.limits();
    let (mut members, mut encoded) = (BTreeMap::<&str, usize>::new(), Vec::new());
    let mut over_limit = BTreeSet::new();
    for (_, key, record) in ranked {
        let (group, member) = key.split();
        let (count, is_named) = (members.entry(group).or_default(), member.starts_with('='));
        encoded.clear();
        codec::write(&mut encoded, key, record, names);
        if encoded.len() > bytes_left || (is_named && *count == most_members) {
            over_limit.insert(key.clone());
        } else {
            *count += usize::from(is_named);
            bytes_left -= encoded.len();
        }
    }
    over_limit
}
