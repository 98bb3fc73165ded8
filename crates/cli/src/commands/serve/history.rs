//! The flags of `allot serve` that say what its history records.

use allot_service::{DemoPast, DemoPastOptions, Sampler, SamplerOptions, Writers};

use crate::prelude::*;
use crate::source::{SourceSpec, warn_of_unknown_keys};

const MAX_INTERVAL_SECONDS: u64 = 300;

#[derive(Args)]
#[command(next_help_heading = "History")]
pub struct HistoryFlags {
    /// Record usage by the values of this label, beside the usual ones; may be repeated
    #[arg(long = "history-label", value_name = "KEY")]
    history_labels: Vec<LabelKey>,
    /// How often usage is sampled, from 1s to 5m
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = parse_interval)]
    history_interval: u64,
}

impl HistoryFlags {
    /// Starts to simulate the last day of the demo, if that is among `sources`.
    pub fn start_demo_past(
        &self,
        writers: &Writers,
        sources: &[SourceSpec],
        partition_by: Option<&LabelKey>,
    ) -> Result<Option<DemoPast>> {
        let demo = sources.iter().find_map(|spec| Some((spec.name.clone(), spec.demo_nodes()?)));
        let Some((cluster, nodes)) = demo else { return Ok(None) };
        let (partition_by, labels) = (partition_by.cloned(), self.history_labels.clone());
        let options = DemoPastOptions { cluster, nodes, partition_by, labels };
        DemoPast::start(writers, options).map(Some).map_err(CliError::Serve)
    }

    /// Records the history of the clusters of `writers` until the result is dropped.
    pub fn start(self, writers: &Writers) -> Result<Sampler> {
        let Self { history_labels: labels, history_interval: interval } = self;
        warn_of_unknown_keys("--history-label", &labels, writers.snapshots());
        Sampler::start(writers, SamplerOptions { interval, labels }).map_err(CliError::Serve)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("write whole seconds from 1s to 5m")]
struct InvalidInterval;

fn parse_interval(text: &str) -> Result<u64, InvalidInterval> {
    let time = || humantime::parse_duration(text).ok().filter(|time| time.subsec_nanos() == 0);
    let seconds = text.parse().ok().or_else(|| Some(time()?.as_secs()));
    let allowed = seconds.filter(|seconds| (1..=MAX_INTERVAL_SECONDS).contains(seconds));
    allowed.ok_or(InvalidInterval)
}
