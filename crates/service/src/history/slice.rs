//! Extracts from a frame the records that answer a query.
//!
//! The parts of a slice add up to its whole, with "other" making up the difference.

use allot_model::QueuePath;
use allot_model::report::{UsagePart, UsagePartKind};

use super::{Frame, GroupBy, HistoryQuery, KeyRange, RecordKey, RecordKind, UsageRecord, group_of};

pub(super) const OTHER: UsagePart = UsagePart { kind: UsagePartKind::Other, name: None };

/// The records that a query needs from each frame.
pub(super) struct ReadPlan {
    /// Where the record of the whole may be. A queue can change between leaf and parent.
    whole: Vec<(RecordKind, RecordKey)>,
    /// For a label, which is not always recorded: a record that exists whenever the label was.
    presence_marker: Option<(RecordKind, RecordKey)>,
    /// For a queue: where a record exists if its limits were hidden.
    limits_markers: Vec<(RecordKind, RecordKey)>,
    parts: Option<KeyRange>,
    under: Option<QueuePath>,
    depth: Option<usize>,
}

pub(super) struct FrameSlice {
    pub from: u64,
    pub to: u64,
    /// For how long the subject was observed, including idle time for which it has no record.
    pub seconds: u64,
    pub whole: UsageRecord,
    /// Whether the guarantee and the max in `whole` are unknown.
    pub hides_limits: bool,
    /// With a `depth`, several entries may belong to the same part.
    pub parts: Vec<(UsagePart, UsageRecord)>,
}

impl ReadPlan {
    pub fn of(query: &HistoryQuery) -> Self {
        let HistoryQuery { by, queue, partition, label, value, depth, .. } = query;
        let key = label.as_ref().map_or("", |key| key.as_str());
        let scope = group_of(partition.as_ref());
        let [leaves, parents] = RecordKind::of_queues(partition.is_some());
        let single = |kind, key| (vec![(kind, key)], None);
        let group = |kind, group: &str| {
            let parts = (kind, RecordKey::whole(group), RecordKey::end(group));
            (vec![(kind, RecordKey::whole(group))], Some(parts))
        };
        let (whole, parts) = match (by, queue, value) {
            (Some(GroupBy::Partition), ..) => group(RecordKind::Partitions, ""),
            (Some(GroupBy::User), ..) => group(RecordKind::Users, ""),
            (Some(GroupBy::Label), ..) => group(RecordKind::Values, key),
            (Some(GroupBy::Queue), _, Some(value)) => {
                group(RecordKind::ValueQueues, &format!("{key}={value}"))
            }
            (Some(GroupBy::Queue), None, None) => group(leaves, scope),
            (None, _, Some(value)) => single(RecordKind::Values, RecordKey::named(key, value)),
            (_, Some(queue), None) => {
                let own = RecordKey::named(scope, queue.as_str());
                // `/` follows `.` in ASCII, so this range covers all the queue's descendants.
                let below = (leaves, own.clone(), RecordKey::named(scope, &format!("{queue}/")));
                (vec![(leaves, own.clone()), (parents, own)], by.map(|_| below))
            }
            (None, None, None) if partition.is_some() => {
                single(RecordKind::Partitions, RecordKey::named("", scope))
            }
            (None, None, None) => single(RecordKind::Partitions, RecordKey::whole("")),
        };
        let presence_marker = label.as_ref().and(whole.first());
        let presence_marker = presence_marker.map(|&(kind, _)| (kind, RecordKey::whole(key)));
        let markers = queue.iter().map(|queue| RecordKey::hidden_limits(scope, queue.as_str()));
        let limits_markers =
            markers.flat_map(|key| [(leaves, key.clone()), (parents, key)]).collect();
        Self { whole, presence_marker, limits_markers, parts, under: queue.clone(), depth: *depth }
    }

    pub fn key_ranges(&self) -> Vec<KeyRange> {
        let single = self.whole.iter().chain(&self.presence_marker).chain(&self.limits_markers);
        let single = single.map(|(kind, key)| (*kind, key.clone(), key.clone()));
        single.chain(self.parts.clone()).collect()
    }

    /// `None` if nothing is known of the subject in `frame`.
    pub fn slice(&self, frame: &Frame) -> Option<FrameSlice> {
        let mut whole = UsageRecord::default();
        let own = self.whole.iter().filter_map(|(kind, key)| frame.record(*kind, key));
        own.for_each(|record| whole.merge(record, 1));
        let folded = &frame.header.contents.folded;
        let seconds = match &self.presence_marker {
            _ if self.whole.iter().any(|(kind, _)| folded.contains(kind)) => whole.seconds,
            Some((kind, key)) => frame.record(*kind, key)?.seconds,
            None => frame.header.seconds,
        };
        let mut parts = Vec::new();
        if let Some((kind, first, last)) = &self.parts {
            let records = frame.by_kind.get(kind).into_iter();
            let records = records.flat_map(|records| records.range(first..=last));
            let named = records.filter_map(|(key, record)| Some((self.part(key)?, record.clone())));
            parts.extend(named);
            let other = whole.minus(parts.iter().map(|(_, record)| record));
            // Leftover capacity is "other" if the parts have capacities. A guarantee never is.
            let has_sizes = matches!(kind, RecordKind::Partitions | RecordKind::Values);
            if !other.is_idle() || (has_sizes && !other.by_resource.is_empty()) {
                parts.push((OTHER, other));
            }
        }
        let (from, to) = (frame.header.from, frame.header.to);
        let hides_limits =
            self.limits_markers.iter().any(|(kind, key)| frame.record(*kind, key).is_some());
        (seconds > 0).then_some(FrameSlice { from, to, seconds, whole, hides_limits, parts })
    }

    fn part(&self, key: &RecordKey) -> Option<UsagePart> {
        let mut part = key.part()?;
        let Some(name) = &mut part.name else { return Some(part) };
        if let Some(under) = &self.under {
            let rest = name.strip_prefix(under.as_str())?;
            if !rest.is_empty() && !rest.starts_with('.') {
                return None;
            }
        }
        if let Some((end, _)) = self.depth.and_then(|depth| name.match_indices('.').nth(depth)) {
            name.truncate(end);
        }
        Some(part)
    }
}
