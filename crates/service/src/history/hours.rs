//! Sums frame slices into resource-hours. Sums are exact integers until the final division.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use allot_model::query::Paging;
use allot_model::report::{Period, ResourceHours, UsagePart, UsageReport, UsageRow};
use allot_model::{ResourceName, Resources};

use super::archive::HOUR;
use super::slice::{FrameSlice, OTHER};
use super::{GroupBy, HistoryQuery, UsageRecord};

#[derive(Default)]
pub(super) struct HoursBuilder {
    whole: UsageRecord,
    parts: BTreeMap<UsagePart, UsageRecord>,
}

impl HoursBuilder {
    pub fn add(&mut self, slice: FrameSlice) {
        self.whole.merge(&slice.whole, 1);
        for (part, record) in slice.parts {
            self.parts.entry(part).or_default().merge(&record, 1);
        }
    }

    pub fn finish(self, query: &HistoryQuery, period: Period, paging: Paging) -> UsageReport {
        let has_sizes = matches!(query.by, Some(GroupBy::Partition | GroupBy::Label));
        let mut parts: Vec<_> = self.parts.into_iter().collect();
        parts.retain(|(_, record)| {
            !record.is_idle() || (has_sizes && !record.by_resource.is_empty())
        });
        parts
            .sort_by_key(|(part, record)| (part.kind, Reverse(record.usage(&query.resource).used)));
        let total = parts.len() as u64;
        let row = |(part, record): (UsagePart, UsageRecord)| {
            let has_peak = part != OTHER && query.depth.is_none();
            UsageRow { usage: hours(&record, &period.resources, has_sizes, has_peak), part }
        };
        let items = paging.cut(parts).map(row).collect();
        let sum = hours(&self.whole, &period.resources, query.queue.is_none(), true);
        UsageReport { period, total, sum, items }
    }
}

fn hours(
    record: &UsageRecord,
    resources: &[ResourceName],
    has_size: bool,
    has_peak: bool,
) -> ResourceHours {
    let listed = |amounts: Resources| -> Resources {
        resources.iter().map(|name| (name.clone(), amounts.get(name))).collect()
    };
    let in_hours = |amounts: &Resources| -> BTreeMap<_, _> {
        let hour = |name| ResourceHours::unit(name) * HOUR as f64;
        amounts.iter().map(|(name, sum)| (name.clone(), sum as f64 / hour(name))).collect()
    };
    let amount_seconds = listed(record.amounts(|usage| usage.used));
    ResourceHours {
        hours: in_hours(&amount_seconds),
        amount_seconds,
        capacity_hours: has_size.then(|| in_hours(&listed(record.amounts(|usage| usage.allotted)))),
        peak: has_peak.then(|| listed(record.amounts(|usage| usage.peak))),
    }
}
