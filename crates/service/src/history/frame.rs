//! All that is kept of one cluster over one interval.
//!
//! Invariant: a group of lines has one for its whole, which outweighs the others and so is folded
//! away last. What a folded line used is therefore still there, as the whole less the rest.

use std::collections::{BTreeMap, BTreeSet};

use allot_model::report::{UsagePart, UsagePartKind};
use allot_model::{LabelKey, ResourceName};
use serde::{Deserialize, Serialize};

use super::codec;
use super::record::UsageRecord;

/// The most resources, and the most label keys, that a frame lists however they came and went.
const MAX_LISTED: usize = 32;

/// Lines that compete for the same room. The numbers are in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Section {
    Partitions = 0,
    /// Leaf queues across the cluster. They are apart from parents, so that they always add up.
    Leaves = 1,
    Parents = 2,
    /// Leaf queues, in a group for each partition.
    LeavesOn = 3,
    ParentsOn = 4,
    Users = 5,
    /// Label values, in a group for each key.
    Values = 6,
    /// Leaf queues, in a group for each `KEY=VALUE`. The whole of `KEY` marks when they were known.
    ValueQueues = 7,
}

impl Section {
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

    /// Those of leaves and of parents, on a partition or across the cluster.
    pub fn of_queues(on_partition: bool) -> [Self; 2] {
        if on_partition { [Self::LeavesOn, Self::ParentsOn] } else { [Self::Leaves, Self::Parents] }
    }

    /// The most members of each group, and the most bytes of all lines together.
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

/// Names a line in its section. The keys of a group sort together, with its whole first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RecordKey(pub String);

impl RecordKey {
    /// The length keeps apart groups of which one starts as another does.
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

    /// Sorts after every key of `group`, and before those of any other.
    pub fn end(group: &str) -> Self {
        Self(Self::whole(group).0 + "~")
    }

    /// Its group, and the rest.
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

/// A frame without its lines. Times are seconds since 1970.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct FrameHeader {
    /// A multiple of `width`.
    pub start: u64,
    pub width: u64,
    /// The start of the first second that was observed.
    pub from: u64,
    /// The end of the last.
    pub to: u64,
    /// How many were.
    pub seconds: u64,
    pub contents: FrameContents,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct FrameContents {
    pub resources: Vec<ResourceName>,
    pub labels: Vec<LabelKey>,
    /// In any other section, what has no line used nothing.
    pub folded: BTreeSet<Section>,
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
    pub sections: BTreeMap<Section, Records>,
}

impl Frame {
    /// The one of `width` seconds that holds `time`, with nothing observed.
    pub fn around(time: u64, width: u64) -> Self {
        let header = FrameHeader { start: time - time % width, width, ..FrameHeader::default() };
        Self { header, sections: BTreeMap::new() }
    }

    pub fn record(&self, section: Section, key: &RecordKey) -> Option<&UsageRecord> {
        self.sections.get(&section)?.get(key)
    }

    /// Counts `sample`, which is of one second, for each from `from` to `to`.
    pub fn observe(&mut self, sample: &Self, from: u64, to: u64) {
        self.add(sample, (from, to), to.saturating_sub(from));
    }

    /// Takes in a frame that lies within this one.
    pub fn merge(&mut self, other: &Self) {
        self.add(other, (other.header.from, other.header.to), 1);
    }

    fn add(&mut self, other: &Self, (from, to): (u64, u64), times: u64) {
        let header = &mut self.header;
        header.from = if header.seconds == 0 { from } else { header.from.min(from) };
        header.to = header.to.max(to);
        header.seconds = header.seconds.saturating_add(other.header.seconds.saturating_mul(times));
        header.contents.merge(&other.header.contents);
        for (&section, records) in &other.sections {
            let mine = self.sections.entry(section).or_default();
            for (key, record) in records {
                match mine.get_mut(key) {
                    Some(known) => known.merge(record, times),
                    None => mine.entry(key.clone()).or_default().merge(record, times),
                }
            }
        }
    }

    /// Drops the lines that used least, until each section fits its room.
    pub fn drop_over_limit(&mut self) {
        let FrameContents { resources, folded, .. } = &mut self.header.contents;
        for (&section, records) in &mut self.sections {
            let over_limit = over_limit(records, section.limits(), resources);
            if !over_limit.is_empty() {
                folded.insert(section);
                records.retain(|key, _| !over_limit.contains(key));
            }
        }
    }
}

/// A line weighs its greatest share of any resource, so one GPU can outweigh many cores.
fn over_limit(
    records: &Records,
    limits: (usize, usize),
    resources: &[ResourceName],
) -> BTreeSet<RecordKey> {
    let most =
        |name| records.values().map(|record| record.usage(name).used).max().unwrap_or(0).max(1);
    let scales: Vec<_> = resources.iter().map(|name| (name, most(name) as f64)).collect();
    let weight = |record: &UsageRecord| {
        scales.iter().map(|(name, most)| record.usage(name).used as f64 / most).fold(0.0, f64::max)
    };
    let mut ranked: Vec<_> =
        records.iter().map(|(key, record)| (weight(record), key, record)).collect();
    ranked.sort_by(|left, right| right.0.total_cmp(&left.0));

    let (most_members, mut bytes_left) = limits;
    let (mut members, mut encoded) = (BTreeMap::<&str, usize>::new(), Vec::new());
    let mut over_limit = BTreeSet::new();
    for (_, key, record) in ranked {
        let (group, member) = key.split();
        let (count, is_named) = (members.entry(group).or_default(), member.starts_with('='));
        encoded.clear();
        codec::write(&mut encoded, key, record, resources);
        if encoded.len() > bytes_left || (is_named && *count == most_members) {
            over_limit.insert(key.clone());
        } else {
            *count += usize::from(is_named);
            bytes_left -= encoded.len();
        }
    }
    over_limit
}
