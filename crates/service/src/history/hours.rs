//! Slices summed to resource-hours. Sums are exact, and become hours only at the end.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use allot_model::query::Window;
use allot_model::report::{Period, ResourceHours, UsagePart, UsageReport, UsageRow};
use allot_model::{ResourceName, Resources};

use super::archive::HOUR;
use super::line::Line;
use super::question::{GroupBy, Question};
use super::slice::{OTHER, Slice};

#[derive(Default)]
pub(super) struct Hours {
    whole: Line,
    parts: BTreeMap<UsagePart, Line>,
}

impl Hours {
    pub fn add(&mut self, slice: Slice) {
        self.whole.join(&slice.whole, 1);
        for (part, line) in slice.parts {
            self.parts.entry(part).or_default().join(&line, 1);
        }
    }

    pub fn finish(self, question: &Question, period: Period, window: Window) -> UsageReport {
        let has_sizes = matches!(question.by, Some(GroupBy::Partition | GroupBy::Label));
        let mut parts: Vec<_> = self.parts.into_iter().collect();
        parts.retain(|(_, line)| !line.is_idle() || (has_sizes && !line.cells.is_empty()));
        parts.sort_by_key(|(part, line)| (part.kind, Reverse(line.cell(&question.resource).used)));
        let total = parts.len() as u64;
        let row = |(part, line): (UsagePart, Line)| {
            let has_peak = part != OTHER && question.depth.is_none();
            UsageRow { usage: hours(&line, &period.resources, has_sizes, has_peak), part }
        };
        let items = window.cut(parts).map(row).collect();
        let sum = hours(&self.whole, &period.resources, question.queue.is_none(), true);
        UsageReport { period, total, sum, items }
    }
}

fn hours(line: &Line, resources: &[ResourceName], has_size: bool, has_peak: bool) -> ResourceHours {
    let listed = |amounts: Resources| -> Resources {
        resources.iter().map(|name| (name.clone(), amounts.get(name))).collect()
    };
    let in_hours = |amounts: &Resources| -> BTreeMap<_, _> {
        let hour = |name| ResourceHours::unit(name) * HOUR as f64;
        amounts.iter().map(|(name, sum)| (name.clone(), sum as f64 / hour(name))).collect()
    };
    let amount_seconds = listed(line.amounts(|cell| cell.used));
    ResourceHours {
        hours: in_hours(&amount_seconds),
        amount_seconds,
        capacity_hours: has_size.then(|| in_hours(&listed(line.amounts(|cell| cell.allotted)))),
        peak: has_peak.then(|| listed(line.amounts(|cell| cell.peak))),
    }
}
