//! `allot simulate`: runs the scheduler in virtual time. The summary comes last, to stay on screen.

use std::time::Duration;

use allot_core::Scenario;
use allot_formats::duration::parse_duration;
use allot_model::owner::SchedulerKind;
use allot_server::columns::{duration, in_words};
use clap::ValueEnum;
use indicatif::ProgressBar;

use super::apps::count_by_state;
use crate::prelude::*;

const APP_COLUMNS: [&str; 7] =
    ["ID", "QUEUE", "STATE", "RUNNING", "PENDING", "PREEMPTED", "REASON"];

#[derive(Args)]
pub struct SimulateCommand {
    /// Stop after this much virtual time, such as 90s or 1h30m [default: once nothing can change]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    until: Option<Duration>,
    /// Print only this table [default: all of them; as CSV, waits]
    #[arg(long, value_name = "TABLE")]
    only: Option<SimulationTable>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum SimulationTable {
    Apps,
    Queues,
    Utilisation,
    Waits,
}

impl SimulateCommand {
    pub fn run(self) -> Result<()> {
        let Self { until, only, source, output } = self;
        let mut scenario = source.scenario("simulate")?;
        let report = run(&mut scenario, until);
        let cluster = scenario.cluster();
        let is_time_up = until.is_some_and(|until| until.as_millis() <= report.elapsed_ms.into());
        if !report.settled && !is_time_up {
            let text =
                "The run was cut short at its limit of 5,000,000 rounds or 10,000,000 tasks.";
            terminal::warn(text);
        }
        output.list(
            |paging| {
                let apps = paging.cut(&report.apps).cloned().collect();
                Ok(Simulation { apps, ..report.clone() })
            },
            |paging| {
                csv_chunks(match only.unwrap_or(SimulationTable::Waits) {
                    SimulationTable::Apps => Csv::apps(cluster, &Default::default(), paging),
                    SimulationTable::Queues => Csv::queues(cluster, &Default::default(), paging),
                    SimulationTable::Utilisation => Csv::utilisation(&report.utilisation, paging),
                    SimulationTable::Waits => Csv::waits(report.waits.clone(), paging),
                })
            },
            |shown, out| {
                let capacity = shown.queues.first().map(|root| root.capacity.clone());
                let chosen = output.resources(&capacity.unwrap_or_default())?;
                let view = SimulationView { report: shown, chosen, flags: &output };
                if let Some(table) = only {
                    return Ok(view.write(table, out)?);
                }
                view.write_all(out)?;
                write_summary(&report, out)?;
                let rows = output.shown_rows(shown.apps.len(), report.apps.len() as u64);
                if rows.is_empty() { Ok(()) } else { Ok(writeln!(out, "{rows}")?) }
            },
        )
    }
}

/// Runs the simulation, with a progress bar if standard error is a terminal.
fn run(scenario: &mut Scenario, until: Option<Duration>) -> Simulation {
    let style = terminal::progress_style("{bar:40} {percent:>3}%  {msg}");
    let bar = ProgressBar::new(1).with_style(style);
    let is_shown = !bar.is_hidden();
    let report = scenario.run(until, |progress| {
        if !is_shown {
            return;
        }
        let elapsed = progress.elapsed.as_millis() as u64;
        let (done, all) = match until {
            Some(until) => (elapsed, until.as_millis() as u64),
            None => (progress.started, progress.started + progress.remaining),
        };
        bar.update(|state| {
            state.set_len(all);
            state.set_pos(done);
        });
        let tasks = count(progress.started, "task");
        bar.set_message(format!("{}, {tasks} started", duration(elapsed)));
    });
    bar.finish_and_clear();
    report
}

/// The report as tables.
struct SimulationView<'a> {
    report: &'a Simulation,
    flags: &'a OutputFlags,
    /// The resources that `--resource` names.
    chosen: Option<Vec<ResourceName>>,
}

impl SimulationView<'_> {
    /// Each table that has rows, under a heading.
    fn write_all(&self, out: &mut dyn Write) -> io::Result<()> {
        for (kind, heading) in [
            (SimulationTable::Apps, "Applications at the end"),
            (SimulationTable::Queues, "Queues at the end"),
            (SimulationTable::Utilisation, "Utilisation"),
            (SimulationTable::Waits, "Waits"),
        ] {
            let mut table = Vec::new();
            self.write(kind, &mut table)?;
            if !table.is_empty() {
                writeln!(out, "{heading}\n{}", String::from_utf8_lossy(&table))?;
            }
        }
        Ok(())
    }

    fn write(&self, kind: SimulationTable, out: &mut dyn Write) -> io::Result<()> {
        let Simulation { apps, waits, .. } = self.report;
        match kind {
            SimulationTable::Apps => Table::new(apps)
                .columns(columns::apps(&[]))
                .retain(|title| APP_COLUMNS.contains(&title))
                .fitted(self.flags)
                .write(out),
            SimulationTable::Queues => self.queues(out),
            SimulationTable::Utilisation => self.utilisation(out),
            SimulationTable::Waits => {
                Table::new(waits).columns(columns::waits()).fitted(self.flags).write(out)
            }
        }
    }

    fn words(&self, amounts: &Resources) -> String {
        in_words(amounts, &self.chosen.clone().unwrap_or_else(|| main_resources(amounts)))
    }

    /// The leaf queues, on each partition where they have running or pending tasks.
    fn queues(&self, out: &mut dyn Write) -> io::Result<()> {
        let has_work = |row: &&QueueRow| !row.used.is_zero() || row.pending_tasks > 0;
        let rows = self.report.queues.iter().filter(|row| row.leaf && row.partition.is_some());
        Table::new(&rows.filter(has_work).collect::<Vec<_>>())
            .text("Queue", |row| row.path.as_str())
            .text("Partition", |row| row.partition.as_ref().map_or("", PartitionName::as_str))
            .prose("Used", |row| self.words(&row.used))
            .prose("Borrowed", |row| self.words(&row.borrowed))
            .if_any()
            .prose("Reserved", |row| self.words(&row.reserved))
            .if_any()
            .text("Pending", |row| self.words(&row.pending))
            .if_any()
            .fitted(self.flags)
            .write(out)
    }

    fn utilisation(&self, out: &mut dyn Write) -> io::Result<()> {
        let (mut lines, chosen) = (Vec::new(), self.chosen.as_ref());
        for row in &self.report.utilisation {
            let mut names: Vec<_> = row.mean.keys().collect();
            names.retain(|name| chosen.map_or(is_main(name), |chosen| chosen.contains(name)));
            names.sort_by_key(|name| name.prominence());
            lines.extend(names.into_iter().map(|name| (row.clone(), name.clone())));
        }
        Table::new(&lines).columns(columns::utilisation()).fitted(self.flags).write(out)
    }
}

fn write_summary(report: &Simulation, out: &mut dyn Write) -> io::Result<()> {
    let ending = if report.settled { "Settled within" } else { "Not yet settled after" };
    let waiting: u64 = report.waits.iter().map(|row| row.waiting).sum();
    let tasks = format!(
        "{ending} {}: {} started, {} preempted, {} still waiting.",
        duration(report.elapsed_ms),
        count(report.started, "task"),
        integer(report.preemptions.into()),
        integer(waiting.into()),
    );
    let in_state = |state| report.apps.iter().filter(|app| app.state == state).count() as u64;
    writeln!(
        out,
        "{tasks}\n{}",
        count_by_state(Nouns::of(SchedulerKind::Allot).app, report.apps.len() as u64, in_state)
    )
}
