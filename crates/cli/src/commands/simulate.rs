//! `allot simulate`: runs the scheduler in virtual time. The summary is printed last, so that it
//! stays on the screen.

use std::io::{self, Write};
use std::time::Duration;

use allot_core::Timeline;
use allot_formats::duration::parse_duration;
use allot_model::format::{count, integer};
use allot_model::report::{QueueRow, Simulation};
use allot_model::{PartitionName, ResourceName, Resources};
use allot_server::columns::{self, Csv, duration, in_words, is_main, main_resources};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};

use super::apps::count_by_state;
use crate::error::Result;
use crate::output::{OutputFlags, Table, csv_chunks};
use crate::source::SourceArgs;
use crate::terminal;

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
        let mut timeline = source.timeline("simulate")?;
        let report = run(&mut timeline, until);
        let cluster = timeline.cluster();
        if !report.settled && until.is_none_or(|until| until.as_millis() > report.elapsed_ms.into())
        {
            terminal::warn(
                "The run was cut short at its limit of 5,000,000 rounds or 10,000,000 tasks.",
            );
        }
        output.list(
            |window| {
                Ok(Simulation {
                    apps: window.cut(&report.apps).cloned().collect(),
                    ..report.clone()
                })
            },
            |window| {
                csv_chunks(match only.unwrap_or(SimulationTable::Waits) {
                    SimulationTable::Apps => Csv::apps(cluster, &Default::default(), window),
                    SimulationTable::Queues => Csv::queues(cluster, &Default::default(), window),
                    SimulationTable::Utilisation => Csv::utilisation(&report.utilisation, window),
                    SimulationTable::Waits => Csv::waits(report.waits.clone(), window),
                })
            },
            |shown, out| {
                let capacity = shown.queues.first().map(|root| root.capacity.clone());
                let chosen = output.resources(&capacity.unwrap_or_default())?;
                let view = SimulationView { report: shown, chosen };
                match only {
                    Some(part) => view.write(part, out)?,
                    None => {
                        view.write_all(out)?;
                        let part = output.shown_rows(shown.apps.len(), report.apps.len() as u64);
                        let lines = summary(&report).into_iter().chain([part]);
                        lines
                            .filter(|line| !line.is_empty())
                            .try_for_each(|line| writeln!(out, "{line}"))?;
                    }
                }
                Ok(())
            },
        )
    }
}

/// Runs the simulation, with a progress bar if standard error is a terminal.
fn run(timeline: &mut Timeline, until: Option<Duration>) -> Simulation {
    let style = ProgressStyle::with_template("{bar:40} {percent:>3}%  {msg}");
    let bar =
        ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let is_shown = !bar.is_hidden();
    let report = timeline.run(until, |progress| {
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
        bar.set_message(format!(
            "{}, {} started",
            duration(elapsed),
            count(progress.started, "task")
        ));
    });
    bar.finish_and_clear();
    report
}

/// The report as tables.
struct SimulationView<'a> {
    report: &'a Simulation,
    /// The resources that `--resource` names.
    chosen: Option<Vec<ResourceName>>,
}

impl SimulationView<'_> {
    /// Each table that has rows, under a heading.
    fn write_all(&self, out: &mut dyn Write) -> io::Result<()> {
        for (part, heading) in [
            (SimulationTable::Apps, "Applications at the end"),
            (SimulationTable::Queues, "Queues at the end"),
            (SimulationTable::Utilisation, "Utilisation"),
            (SimulationTable::Waits, "Waits"),
        ] {
            let mut table = Vec::new();
            self.write(part, &mut table)?;
            if !table.is_empty() {
                writeln!(out, "{heading}\n{}", String::from_utf8_lossy(&table))?;
            }
        }
        Ok(())
    }

    fn write(&self, part: SimulationTable, out: &mut dyn Write) -> io::Result<()> {
        match part {
            SimulationTable::Apps => self.apps(out),
            SimulationTable::Queues => self.queues(out),
            SimulationTable::Utilisation => self.utilisation(out),
            SimulationTable::Waits => {
                Table::new(&self.report.waits).columns(columns::waits()).write(out)
            }
        }
    }

    fn words(&self, amounts: &Resources) -> String {
        in_words(amounts, &self.chosen.clone().unwrap_or_else(|| main_resources([amounts])))
    }

    fn apps(&self, out: &mut dyn Write) -> io::Result<()> {
        let shown = ["ID", "QUEUE", "STATE", "RUNNING", "PENDING", "PREEMPTED", "MESSAGE"];
        Table::new(&self.report.apps).columns(columns::apps(&[])).only(&shown).write(out)
    }

    /// The leaf queues, on each partition where they have running or pending tasks.
    fn queues(&self, out: &mut dyn Write) -> io::Result<()> {
        let has_work = |row: &&QueueRow| !row.used.is_zero() || row.pending_tasks > 0;
        let rows = self.report.queues.iter().filter(|row| row.leaf && row.partition.is_some());
        Table::new(&rows.filter(has_work).collect::<Vec<_>>())
            .text("Queue", |row| row.path.as_str())
            .text("Partition", |row| row.partition.as_ref().map_or("", PartitionName::as_str))
            .text("Used", |row| self.words(&row.used))
            .text("Borrowed", |row| self.words(&row.borrowed))
            .if_any()
            .text("Reserved", |row| self.words(&row.reserved))
            .if_any()
            .text("Pending", |row| self.words(&row.pending))
            .if_any()
            .write(out)
    }

    fn utilisation(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = Vec::new();
        for row in &self.report.utilisation {
            let is_wanted = |name: &&_| match &self.chosen {
                Some(chosen) => chosen.contains(name),
                None => is_main(name),
            };
            let mut names: Vec<_> = row.mean.keys().filter(is_wanted).collect();
            names.sort_by_key(|name| name.prominence());
            lines.extend(names.into_iter().map(|name| (row.clone(), name.clone())));
        }
        Table::new(&lines).columns(columns::utilisation()).write(out)
    }
}

fn summary(report: &Simulation) -> [String; 2] {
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
    [tasks, count_by_state(report.apps.len() as u64, in_state)]
}
