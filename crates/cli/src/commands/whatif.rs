//! `allot whatif`: tries a change on a copy of the cluster, and prints only what would differ.
//! Applications come first, since the queues may be many.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use allot_model::change::Change;
use allot_model::format::{self, count, resource_title};
use allot_model::report::{self, QueueChange, QueueRow, Verdict, VerdictChange};
use allot_model::{ResourceName, Resources};
use allot_server::columns::{Csv, is_main};
use clap::{ArgGroup, Args, ValueHint};

use crate::error::Result;
use crate::input::InputFile;
use crate::output::explanation::losses;
use crate::output::text::{heading, list, paragraph, sentence};
use crate::output::{OutputFlags, Table, csv_chunks};
use crate::source::SourceArgs;

const CHANGES: &str = "\
Changes:
  max QUEUE[@PARTITION] [RESOURCE=]VALUE         gpu=12, 50%, cpu=unlimited
  guarantee QUEUE[@PARTITION] [RESOURCE=]VALUE   gpu=8, 40%, 3w, none
  user-max QUEUE[@PARTITION] RESOURCE=AMOUNT
  user-factor QUEUE[@PARTITION] FACTOR
  driver-share QUEUE[@PARTITION] PERCENT
  max-applications QUEUE COUNT
  max-applications-per-user QUEUE COUNT
  move NODES to PARTITION
  label NODES with KEY=VALUE                     KEY- removes the label
  drain NODES
  uncordon NODES
  add COUNT like NODE

NODES is `node NAME`, a selector, or `COUNT of SELECTOR`. For example:
  allot whatif --file allot.yaml --change 'move 2 of zone=a to gpu'";

#[derive(Args)]
#[command(group = ArgGroup::new("proposal").required(true).multiple(true), after_help = CHANGES)]
pub struct WhatIfCommand {
    /// Part of an allot.yaml, a capacity-scheduler.xml or a queues.yaml; `-` is standard input
    #[arg(long, value_name = "FILE", group = "proposal", value_hint = ValueHint::FilePath)]
    with: Option<PathBuf>,
    /// One of the changes below; may be repeated. They are made in order, after the file's
    #[arg(long = "change", value_name = "TEXT", group = "proposal")]
    changes: Vec<Change>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl WhatIfCommand {
    pub fn run(self) -> Result<()> {
        let Self { with, changes, source, output } = self;
        let file = with.map(|path| InputFile::read(&path, &source)).transpose()?;
        let cluster = source.reader("whatif")?;
        let ask = |window| cluster.what_if(file.as_ref().map(InputFile::upload), &changes, window);
        output.list(
            ask,
            |window| csv_chunks(Csv::what_if(&ask(window)?)),
            |report, out| {
                let chosen = output.resources(&cluster.capacity()?)?;
                Ok(write(report, chosen.as_deref(), &output, out)?)
            },
        )
    }
}

pub fn write(
    report: &report::WhatIf,
    chosen: Option<&[ResourceName]>,
    output: &OutputFlags,
    out: &mut dyn Write,
) -> io::Result<()> {
    paragraph("", &summary(report), out)?;
    heading("On a copy of the cluster", out)?;
    report.changes.iter().try_for_each(|change| paragraph("  ", &sentence(change), out))?;
    let report::WhatIf { apps, preempted, displaced, queues, .. } = report;

    verdicts(apps, out)?;
    output.write_shown_rows(apps.len(), report.app_count, out)?;
    for (title, rows, total) in [
        ("Would be preempted", preempted, report.preempted_count),
        ("Would be stopped on drained nodes", displaced, report.displaced_count),
    ] {
        if total > 0 {
            heading(title, out)?;
            losses(rows, out)?;
            output.write_shown_rows(rows.len(), total, out)?;
        }
    }
    if report.queue_count > 0 {
        heading("Queues, before any waiting work starts", out)?;
        figures(queues, chosen, out)?;
        output.write_shown_rows(queues.len(), report.queue_count, out)?;
    }
    let estimate = report.estimate.then_some("This is an estimate: another scheduler decides.");
    let notes: Vec<_> =
        estimate.into_iter().chain(report.notes.iter().map(String::as_str)).collect();
    if notes.is_empty() { Ok(()) } else { heading(&notes.join(" "), out) }
}

fn summary(report: &report::WhatIf) -> String {
    // An application with nothing waiting can only be restarting lost tasks, so it is counted with
    // the losses below.
    let is_changed =
        |app: &&VerdictChange| (app.before, app.after) != (Verdict::None, Verdict::Starts);
    let with = |verdict| {
        report.apps.iter().filter(is_changed).filter(|app| app.after == verdict).count() as u64
    };
    let verdicts = if report.apps.len() as u64 == report.app_count {
        vec![
            (with(Verdict::Starts), "would start"),
            (with(Verdict::Never), "could never start"),
            (with(Verdict::Waits), "would wait"),
            (with(Verdict::None), "would no longer wait"),
        ]
    } else {
        vec![(report.app_count, "would fare differently")]
    };
    let losses = [
        (report.preempted_count, "would have tasks preempted"),
        (report.displaced_count, "would lose tasks on drained nodes"),
    ];
    let mut outcomes = verdicts.into_iter().chain(losses).filter(|&(apps, _)| apps > 0);
    let Some((apps, first)) = outcomes.next() else {
        return match report.queue_count {
            0 => "Nothing would differ, for any queue or application.".into(),
            _ => "Queues' figures would change, but no application would fare differently.".into(),
        };
    };
    let rest =
        outcomes.map(|(apps, outcome)| format!("; {} {outcome}", format::integer(apps.into())));
    format!("{} {first}{}.", count(apps, "application"), rest.collect::<String>())
}

/// Prints applications grouped by their new verdict and its reason, those that could never start
/// first.
fn verdicts(apps: &[VerdictChange], out: &mut dyn Write) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for app in apps {
        let fate = match (app.before, app.after) {
            (_, Verdict::Never) => "Could never start",
            (Verdict::None, Verdict::Starts) => "Would start again",
            (_, Verdict::Starts) => "Would start",
            (_, Verdict::Waits) => "Would wait",
            (_, Verdict::None) => "Would no longer wait",
        };
        groups.entry((app.after != Verdict::Never, fate, &app.reason)).or_default().push(app);
    }
    for ((_, fate, reason), apps) in groups {
        heading(&reason.as_ref().map_or(fate.into(), |reason| format!("{fate}: {reason}")), out)?;
        Table::new(&apps)
            .text("Application", |app| &app.id)
            .text("Queue", |app| app.queue.as_str())
            .text("Today", |app| match app.before {
                Verdict::None => "runs",
                before => before.as_str(),
            })
            .write_indented(out)?;
    }
    Ok(())
}

type QueueFigure = fn(&QueueRow, &ResourceName) -> String;

const FIGURES: [(&str, QueueFigure); 4] = [
    ("guarantee", |row, name| format::amount(name, row.guaranteed.get(name))),
    ("max", QueueRow::max_text),
    ("headroom", |row, name| format::amount(name, row.headroom.get(name))),
    ("used", |row, name| format::amount(name, row.used.get(name))),
];

/// Prints the figures of queues that change. A max is inherited, so adjacent queues often change
/// alike, and are then listed together.
fn figures(
    queues: &[QueueChange],
    chosen: Option<&[ResourceName]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let changes_of = |change: &QueueChange, name: &ResourceName| -> Vec<_> {
        let each = |&(title, figure): &(&str, QueueFigure)| {
            Some(format!("{title} {}", before_and_after(change, figure, name)?))
        };
        FIGURES.iter().filter_map(each).collect()
    };
    let rows = queues.iter().map(|change| {
        let lines =
            differing(change, chosen).into_iter().map(|name| (changes_of(change, &name), name));
        (caption(change), lines.collect::<Vec<_>>())
    });
    for alike in rows.collect::<Vec<_>>().chunk_by(|a, b| a.1 == b.1) {
        list("  ", &alike.iter().map(|row| row.0.clone()).collect::<Vec<_>>(), out)?;
        for (changed, name) in alike.iter().take(1).flat_map(|row| &row.1) {
            list(&format!("    {:6}  ", resource_title(name)), changed, out)?;
        }
    }
    Ok(())
}

/// `8 → 12`, if the figure differs.
fn before_and_after(
    change: &QueueChange,
    figure: QueueFigure,
    name: &ResourceName,
) -> Option<String> {
    let [before, after] =
        [&change.before, &change.after].map(|row| row.as_ref().map(|row| figure(row, name)));
    match (before, after) {
        (Some(before), Some(after)) => (before != after).then(|| format!("{before} → {after}")),
        (_, only) => only,
    }
}

/// The resources whose figures change: of those in `--resource`, else of the main ones, else of
/// all.
fn differing(change: &QueueChange, chosen: Option<&[ResourceName]>) -> Vec<ResourceName> {
    let mut all = Resources::default();
    change.before.iter().chain(&change.after).for_each(|row| all.add(&row.capacity));
    let mut names = chosen.map_or_else(|| all.present(), <[_]>::to_vec);
    names.retain(|name| {
        FIGURES.iter().any(|&(_, figure)| before_and_after(change, figure, name).is_some())
    });
    if chosen.is_none() && names.iter().any(is_main) {
        names.retain(is_main);
    }
    names
}

fn caption(QueueChange { before, after }: &QueueChange) -> String {
    let Some(row) = after.as_ref().or(before.as_ref()) else { return String::new() };
    let place =
        row.partition.as_ref().map_or("across the cluster".into(), |name| format!("on {name}"));
    let remark = match (before, after) {
        (None, _) => " (new)".into(),
        (_, None) => " (gone)".into(),
        (Some(old), _) if old.state != row.state => format!(" (now {})", row.state.as_str()),
        (Some(old), _) if old.access && !row.access => " (loses access)".into(),
        (Some(old), _) if !old.access && row.access => " (gains access)".into(),
        _ => String::new(),
    };
    format!("{} {place}{remark}", row.path)
}
