//! Starts a simulation: of files from time zero, and of any other source from its present state.

use allot_core::{ClusterTime, Scenario};
use allot_formats::source::Partitioning;
use allot_model::owner::SchedulerKind;

use super::SourceArgs;
use super::spec::{SourceKind, SourceSpec};
use crate::prelude::*;

impl SourceArgs {
    /// The `--cluster` cluster, else the first, with the applications that are still to arrive.
    pub fn scenario(mut self, command: &'static str) -> Result<Scenario> {
        let is_part = self.chosen_cluster().is_some_and(|name| name.contains('.'));
        let scenario = match self.selected_specs(command)?.first() {
            Some(SourceSpec { kind: SourceKind::Files(paths), .. }) if !is_part => {
                let files = self.options().files(paths);
                let (spec, loaded) = files.scenario()?;
                files.print_diagnostics(loaded);
                let owner = spec.config.owner.name;
                if owner != SchedulerKind::Allot {
                    note_estimate(&format!("with the settings of {}", owner.title()));
                }
                Scenario::new(spec, ClusterTime::default())
            }
            first => {
                let is_live = first.is_some_and(SourceSpec::is_live);
                // Allot finds no pools where it schedules.
                self.flags.partition_by.get_or_insert(Partitioning::None);
                let cluster = self.snapshot(command)?.cluster;
                if is_live {
                    note_estimate("and no running task ends");
                }
                Scenario::resume(cluster)
            }
        };
        scenario.map_err(CliError::ScheduleFiles)
    }
}

fn note_estimate(caveat: &str) {
    terminal::note(format_args!("This is an estimate: Allot schedules, {caveat}."));
}
