//! The counters of the clusters that Allot schedules. They count from the server's start.

use std::fmt;

use allot_service::{WriterCounters, WriterHandle};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;

/// A metric's name suffix, its help text, and how to get its value.
type CounterFamily = (&'static str, &'static str, fn(&WriterCounters) -> f64);

const FAMILIES: [CounterFamily; 5] = [
    ("changes", "Writes and heartbeats handled", |counters| counters.changes as f64),
    ("rounds", "Rounds run", |counters| counters.rounds as f64),
    ("busy_seconds", "Time spent on changes and rounds", |counters| counters.busy.as_secs_f64()),
    ("started_tasks", "Tasks started", |counters| counters.started as f64),
    ("preempted_tasks", "Tasks preempted", |counters| counters.preempted as f64),
];

#[derive(Debug)]
pub(super) struct SchedulerCollector(pub Vec<WriterHandle>);

impl Collector for SchedulerCollector {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        for (suffix, help, value) in FAMILIES {
            let name = format!("allot_scheduler_{suffix}");
            let mut family = encoder.encode_descriptor(&name, help, None, MetricType::Counter)?;
            for handle in &self.0 {
                let labels = [("cluster", handle.name())];
                let mut sample = family.encode_family(&labels)?;
                sample.encode_counter::<NoLabelSet, _, f64>(&value(&handle.counters()), None)?;
            }
        }
        Ok(())
    }
}
