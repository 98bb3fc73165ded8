//! Turns frame slices into the points of a chart. No point spans a gap between two frames.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use allot_model::report::{HistoryPoint, Period, UsageHistory, UsagePart, UsagePartKind};
use allot_model::{Amount, ResourceName};

use super::archive::{DAY, HOUR, MINUTE};
use super::slice::{FrameSlice, OTHER};
use super::{HistoryQuery, UsageRecord};

/// The possible widths of a point, in seconds. Each is a multiple of every narrower frame width.
const STEPS: [u64; 8] = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, DAY, 3 * DAY];
const TARGET_POINTS: u64 = 125;

pub(super) struct ChartBuilder {
    resource: ResourceName,
    is_of_queue: bool,
    step: u64,
    points: Vec<PointSums>,
}

#[derive(Default)]
struct PointSums {
    from: u64,
    to: u64,
    seconds: u64,
    whole: UsageRecord,
    hides_limits: bool,
    parts: BTreeMap<UsagePart, Amount>,
}

impl ChartBuilder {
    /// An empty chart, for a period of `length` seconds.
    pub fn new(query: &HistoryQuery, length: u64) -> Self {
        let step = STEPS.into_iter().find(|step| length / step <= TARGET_POINTS).unwrap_or(3 * DAY);
        let (resource, is_of_queue) = (query.resource.clone(), query.queue.is_some());
        Self { resource, is_of_queue, step, points: Vec::new() }
    }

    /// Slices must be added oldest first.
    pub fn add(&mut self, slice: FrameSlice) {
        let continues = |point: &PointSums| {
            point.to == slice.from && point.from / self.step == slice.from / self.step
        };
        if !self.points.last().is_some_and(continues) {
            self.points.push(PointSums { from: slice.from, ..PointSums::default() });
        }
        let Some(point) = self.points.last_mut() else { return };
        point.to = slice.to;
        point.seconds = point.seconds.saturating_add(slice.seconds);
        point.hides_limits |= slice.hides_limits;
        point.whole.merge(&slice.whole, 1);
        for (part, record) in slice.parts {
            let used = record.usage(&self.resource).used;
            if used > 0 {
                let sum = point.parts.entry(part).or_default();
                *sum = sum.saturating_add(used);
            }
        }
    }

    /// Keeps the `max_parts` largest named parts, and sums the rest as "other".
    pub fn finish(self, period: Period, max_parts: usize) -> UsageHistory {
        let mut sums: BTreeMap<&UsagePart, Amount> = BTreeMap::new();
        for (part, &used) in self.points.iter().flat_map(|point| &point.parts) {
            let sum = sums.entry(part).or_default();
            *sum = sum.saturating_add(used);
        }
        let mut ranked: Vec<_> = sums.into_iter().collect();
        ranked.sort_by_key(|&(part, used)| (part.kind, Reverse(used)));
        let mut parts: Vec<_> = ranked.into_iter().map(|(part, _)| part.clone()).collect();
        let named = parts.partition_point(|part| part.kind == UsagePartKind::Named);
        if named > max_parts {
            parts.drain(max_parts..named);
            parts.retain(|part| *part != OTHER);
            parts.push(OTHER);
        }
        let points = self.points.iter().map(|point| self.point(point, &parts)).collect();
        UsageHistory { period, resource: self.resource, parts, points }
    }

    fn point(&self, point: &PointSums, parts: &[UsagePart]) -> HistoryPoint {
        let usage = point.whole.usage(&self.resource);
        let mean = |sum: Amount| sum as f64 / point.seconds as f64;
        let mut sums: Vec<Amount> = vec![0; parts.len()];
        for (part, &used) in &point.parts {
            // A part that is not listed counts as "other", which is then the last.
            let index = parts.iter().position(|listed| listed == part).unwrap_or(parts.len() - 1);
            sums[index] = sums[index].saturating_add(used);
        }
        let has_limits = self.is_of_queue && point.whole.seconds > 0 && !point.hides_limits;
        HistoryPoint {
            from: point.from,
            to: point.to,
            observed_seconds: point.seconds,
            used: mean(usage.used),
            peak: usage.peak,
            capacity: (!self.is_of_queue).then(|| mean(usage.allotted)),
            guaranteed: has_limits.then(|| usage.allotted as f64 / point.whole.seconds as f64),
            max: usage.max.filter(|_| !point.hides_limits),
            parts: sums.into_iter().map(mean).collect(),
        }
    }
}
