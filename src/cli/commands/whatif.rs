//! `allot whatif`. It shows only what would differ: applications first, since queues may be many.

use std::io::{self, Write};
use std::path::PathBuf;

use allot_model::change::Change;
use allot_model::format::{self, count, resource_title};
use allot_model::report::{self, QueueChange, QueueRow, Verdict, VerdictChange};
use allot_model::{ResourceName, Resources};
use allot_server::Csv;
use clap::{ArgGroup, Args, ValueHint};

use crate::cli::explanation::losses;
use crate::cli::failure::Failure;
use crate::cli::input::Input;
use crate::cli::output::{Output, parts};
use crate::cli::prose::{heading, paragraph, sentence};
use crate::cli::resource::is_main;
use crate::cli::source::Source;
use crate::cli::table::Table;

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
pub struct WhatIf {
    /// Part of an allot.yaml, a capacity-scheduler.xml or a queues.yaml; `-` is standard input
    #[arg(long, value_name = "FILE", group = "proposal", value_hint = ValueHint::FilePath)]
    with: Option<PathBuf>,
    /// One of the changes below; may be repeated. They are made in order, after the file's
    #[arg(long = "change", value_name = "TEXT", group = "proposal")]
    changes: Vec<Change>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
}

impl WhatIf {
    pub fn run(self) -> Result<(), Failure> {
        let Self { with, changes, source, output } = self;
        let file = with.map(|path| Input::read(&path, &source)).transpose()?;
        let cluster = source.reader("whatif")?;
        let ask = |window| cluster.what_if(file.as_ref().map(Input::upload), &changes, window);
        output.list(
            ask,
            |window| Ok(parts(Csv::what_if(&ask(window)?)?)),
            |report, out| {
                let chosen = output.resources(&cluster.capacity()?)?;
                Ok(write(report, chosen.as_deref(), &output, out)?)
            },
        )
    }
}

fn write(
    report: &report::WhatIf,
    chosen: Option<&[ResourceName]>,
    output: &Output,
    out: &mut dyn Write,
) -> io::Result<()> {
    paragraph("", &summary(report), out)?;
    heading("On a copy of the cluster", out)?;
    report.changes.iter().try_for_each(|change| paragraph("  ", &sentence(change), out))?;
    let mut section = |title, shown, total, rows: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        if total == 0 {
            return Ok(());
        }
        heading(title, out)?;
        rows(out)?;
        let part = output.part(shown, total);
        if part.is_empty() { Ok(()) } else { paragraph("  ", &part, out) }
    };
    let report::WhatIf { apps, preempted, displaced, queues, .. } = report;
    section("Applications", apps.len(), report.app_count, &|out| verdicts(apps, out))?;
    section("Preempted", preempted.len(), report.preempted_count, &|out| losses(preempted, out))?;
    section("Stopped on drained nodes", displaced.len(), report.displaced_count, &|out| {
        losses(displaced, out)
    })?;
    section("Queues, before any waiting work starts", queues.len(), report.queue_count, &|out| {
        figures(queues, chosen, out)
    })?;
    let estimate = report.estimate.then_some("This is an estimate: another scheduler decides.");
    let notes: Vec<_> =
        estimate.into_iter().chain(report.notes.iter().map(String::as_str)).collect();
    if notes.is_empty() { Ok(()) } else { heading(&notes.join(" "), out) }
}

fn summary(report: &report::WhatIf) -> String {
    let with = |verdict| report.apps.iter().filter(|app| app.after == verdict).count() as u64;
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

/// Those that would be held back by the same thing stand together under it.
fn verdicts(apps: &[VerdictChange], out: &mut dyn Write) -> io::Result<()> {
    let mut apps: Vec<_> = apps.iter().collect();
    apps.sort_by_key(|&app| (app.after != Verdict::Never, app.after, &app.reason));
    let caption =
        |app: &&VerdictChange| app.reason.as_ref().map(|it| format!("Held back by: {it}"));
    let word = |verdict: Verdict| if verdict == Verdict::None { "runs" } else { verdict.as_str() };
    Table::new(&apps)
        .text("Application", |app| &app.id)
        .text("Queue", |app| app.queue.as_str())
        .text("Before", |app| word(app.before))
        .text("After", |app| word(app.after))
        .write_in_groups(|app| caption(app).unwrap_or_else(|| "Free to start".into()), out)
}

/// One resource of one queue at one scope; none if no figure of it differs.
type Line<'a> = (&'a QueueChange, Option<ResourceName>);
type Figure = fn(&QueueRow, &ResourceName) -> String;

const FIGURES: [(&str, Figure); 4] = [
    ("Guaranteed", |row, name| format::amount(name, row.guaranteed.get(name))),
    ("Max", QueueRow::max_text),
    ("Headroom", |row, name| format::amount(name, row.headroom.get(name))),
    ("Used", |row, name| format::amount(name, row.used.get(name))),
];

fn figures(
    queues: &[QueueChange],
    chosen: Option<&[ResourceName]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let lines = queues.iter().flat_map(|change| {
        let names = differing(change, chosen);
        let none = names.is_empty().then_some(None);
        names.into_iter().map(Some).chain(none).map(move |name| (change, name))
    });
    let lines: Vec<Line> = lines.collect();
    let mut table =
        Table::new(&lines).text("Resource", |(_, name)| name.as_ref().map_or("", resource_title));
    for (title, figure) in FIGURES {
        let cell = |(change, name): &Line| name.as_ref().and_then(|it| shift(change, figure, it));
        table = table.text(title, |line| cell(line).unwrap_or_default()).if_any();
    }
    table.write_in_groups(|(change, _)| caption(change), out)
}

/// `8 → 12`, if the figure differs.
fn shift(change: &QueueChange, figure: Figure, name: &ResourceName) -> Option<String> {
    let [before, after] =
        [&change.before, &change.after].map(|row| row.as_ref().map(|row| figure(row, name)));
    match (before, after) {
        (Some(before), Some(after)) => (before != after).then(|| format!("{before} → {after}")),
        (_, only) => only,
    }
}

/// The chosen resources that differ, else the main ones that do, else any.
fn differing(change: &QueueChange, chosen: Option<&[ResourceName]>) -> Vec<ResourceName> {
    let mut all = Resources::default();
    change.before.iter().chain(&change.after).for_each(|row| all.add(&row.capacity));
    let mut names = chosen.map_or_else(|| all.present(), <[_]>::to_vec);
    names.retain(|name| FIGURES.iter().any(|&(_, figure)| shift(change, figure, name).is_some()));
    if chosen.is_none() && names.iter().any(is_main) {
        names.retain(is_main);
    }
    names
}

fn caption(QueueChange { before, after }: &QueueChange) -> String {
    let Some(row) = after.as_ref().or(before.as_ref()) else { return String::new() };
    let place = row.partition.as_ref().map_or("across the cluster".into(), |it| format!("on {it}"));
    let news = match (before, after) {
        (None, _) => ": new".into(),
        (_, None) => ": gone".into(),
        (Some(old), _) if old.state != row.state => format!(": now {}", row.state.as_str()),
        (Some(old), _) if old.access && !row.access => ": loses access".into(),
        (Some(old), _) if !old.access && row.access => ": gains access".into(),
        _ => String::new(),
    };
    format!("{} {place}{news}", row.path)
}
