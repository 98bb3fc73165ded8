//! `allot whatif`: tries a change on a copy of the cluster, and prints only what would differ.
//! Applications come first, since the queues may be many.

use std::collections::BTreeMap;
use std::path::PathBuf;

use allot_model::change::WhatIfChange;
use allot_model::format::resource_title;
use clap::ArgGroup;

use crate::input::InputFile;
use crate::output::explanation::losses;
use crate::output::text::list;
use crate::prelude::*;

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
    changes: Vec<WhatIfChange>,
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
        let ask = |paging| cluster.what_if(file.as_ref().map(InputFile::upload), &changes, paging);
        output.list(
            ask,
            |paging| csv_chunks(Csv::what_if(&ask(paging)?)),
            |report, out| {
                let chosen = output.resources(&cluster.capacity()?)?;
                Ok(write(report, chosen.as_deref(), &output, out)?)
            },
        )
    }
}

pub fn write(
    report: &WhatIf,
    chosen: Option<&[ResourceName]>,
    output: &OutputFlags,
    out: &mut dyn Write,
) -> io::Result<()> {
    paragraph("", &summary(report), out)?;
    heading("On a copy of the cluster", out)?;
    report.changes.iter().try_for_each(|change| paragraph("  ", &sentence(change), out))?;
    let WhatIf { apps, preempted, displaced, queues, .. } = report;

    verdicts(apps, out)?;
    output.write_shown(apps.len(), report.app_count, out)?;
    for (title, rows, total) in [
        ("Would be preempted", preempted, report.preempted_count),
        ("Would be stopped on drained nodes", displaced, report.displaced_count),
    ] {
        if total > 0 {
            heading(title, out)?;
            losses(rows, out)?;
            output.write_shown(rows.len(), total, out)?;
        }
    }
    if report.queue_count > 0 {
        heading("Queues, before any waiting work starts", out)?;
        queue_changes(queues, chosen, out)?;
        output.write_shown(queues.len(), report.queue_count, out)?;
    }
    let estimate = report.estimate.then_some("This is an estimate: another scheduler decides.");
    let notes = Vec::from_iter(estimate.into_iter().chain(report.notes.iter().map(String::as_str)));
    if notes.is_empty() { Ok(()) } else { heading(&notes.join(" "), out) }
}

fn summary(report: &WhatIf) -> String {
    // An application that had nothing waiting and now starts is only restarting lost tasks. It is
    // counted with the losses below.
    let changes = report.apps.iter().map(|app| (app.before, app.after));
    let changes = changes.filter(|&change| change != (Verdict::None, Verdict::Starts));
    let with = |verdict| changes.clone().filter(|&(_, after)| after == verdict).count() as u64;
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
    let rest = outcomes.map(|(apps, outcome)| format!("; {} {outcome}", integer(apps.into())));
    format!("{} {first}{}.", count(apps, "application"), rest.collect::<String>())
}

/// Prints applications grouped by new verdict and reason, those that could never start first.
fn verdicts(apps: &[VerdictChange], out: &mut dyn Write) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for app in apps {
        let title = match (app.before, app.after) {
            (_, Verdict::Never) => "Could never start",
            (_, Verdict::Unknown) => "Allot could not tell",
            (Verdict::None, Verdict::Starts) => "Would start again",
            (_, Verdict::Starts) => "Would start",
            (_, Verdict::Waits) => "Would wait",
            (_, Verdict::None) => "Would no longer wait",
        };
        groups.entry((app.after != Verdict::Never, title, &app.reason)).or_default().push(app);
    }
    for ((_, title, reason), apps) in groups {
        heading(&reason.as_ref().map_or(title.into(), |reason| format!("{title}: {reason}")), out)?;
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

type QueueColumn = fn(&QueueRow, &ResourceName) -> String;

const FIGURES: [(&str, QueueColumn); 4] = [
    ("guarantee", |row, name| format::amount(name, row.guaranteed.get(name))),
    ("max", QueueRow::max_text),
    ("headroom", |row, name| format::amount(name, row.headroom.get(name))),
    ("used", |row, name| format::amount(name, row.used.get(name))),
];

/// Prints the figures of queues that change. A max is inherited, so adjacent queues often change
/// alike, and are then listed together.
fn queue_changes(
    queues: &[QueueChange],
    chosen: Option<&[ResourceName]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let rows = queues.iter().map(|change| (caption(change), differences(change, chosen)));
    for alike in rows.collect::<Vec<_>>().chunk_by(|a, b| a.1 == b.1) {
        list("  ", &alike.iter().map(|row| row.0.clone()).collect::<Vec<_>>(), out)?;
        for (name, changed) in &alike[0].1 {
            list(&format!("    {:6}  ", resource_title(name)), changed, out)?;
        }
    }
    Ok(())
}

/// Each resource whose figures change, with a phrase such as `max 8 → 12` for each that does. The
/// resources are those of `--resource`, else the main ones, else any.
fn differences(
    change: &QueueChange,
    chosen: Option<&[ResourceName]>,
) -> Vec<(ResourceName, Vec<String>)> {
    let phrase = |name: &ResourceName, (title, column): (&str, QueueColumn)| {
        let of = |row: &Option<QueueRow>| row.as_ref().map(|row| column(row, name));
        let text = match (of(&change.before), of(&change.after)) {
            (Some(before), Some(after)) => (before != after).then(|| format!("{before} → {after}")),
            (_, after) => after,
        };
        Some(format!("{title} {}", text?))
    };
    let all = sum_resources(change.before.iter().chain(&change.after).map(|row| &row.capacity));
    let mut lines = Vec::new();
    for name in chosen.map_or_else(|| all.present(), <[_]>::to_vec) {
        let phrases = Vec::from_iter(FIGURES.into_iter().filter_map(|each| phrase(&name, each)));
        lines.extend((!phrases.is_empty()).then_some((name, phrases)));
    }
    if chosen.is_none() && lines.iter().any(|(name, _)| is_main(name)) {
        lines.retain(|(name, _)| is_main(name));
    }
    lines
}

fn caption(QueueChange { before, after }: &QueueChange) -> String {
    let Some(row) = after.as_ref().or(before.as_ref()) else { return String::new() };
    let place = scope_phrase(row.partition.as_ref());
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
