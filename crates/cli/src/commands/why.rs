//! `allot why`: explains why one application waits, or groups all waiting work by cause.

use std::convert::Infallible;

use allot_server::columns::in_words;

use crate::output::text::{command, flag, word};
use crate::output::{OutputFormat, explanation};
use crate::prelude::*;
use crate::request::RequestFlags;
use crate::source::ClusterReader;

const MAX_EXAMPLES: usize = 3;

#[derive(Args)]
pub struct WhyCommand {
    /// The application's id, or the name of one of its pods or owners [default: all waiting work, by what holds it back]
    #[arg(conflicts_with_all = ["limit", "offset", "resources"])]
    app: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl WhyCommand {
    pub fn run(self) -> Result<()> {
        let Self { app, mut source, output } = self;
        let app = app.or_else(|| source.reclaim_argument(|id| Ok::<_, Infallible>(id.to_owned())));
        let (source_flags, cluster) = (source.flags(), source.reader("why")?);
        match app {
            Some(id) => explain(&cluster, &id, &source_flags, output.format),
            None => output.list(
                |paging| cluster.bottlenecks(paging),
                |paging| csv_chunks(Csv::bottlenecks(cluster.bottlenecks(paging)?)),
                |report, out| bottlenecks(&cluster, report, &source_flags, &output, out),
            ),
        }
    }
}

fn explain(
    cluster: &ClusterReader,
    id: &str,
    source: &[String],
    format: OutputFormat,
) -> Result<()> {
    format.print(&cluster.why(id)?, Csv::explanation, |answer, out| {
        // On a server, the application may have been removed since it was explained.
        let app = cluster.app(id, Paging::first(0)).ok();
        let app = app.as_ref();
        let request = app.and_then(|app| RequestFlags::from_explanation(answer, Some(app)));
        let command_for = |suggestion: &Suggestion| {
            let changes =
                Vec::from_iter(suggestion.changes.iter().map(|text| flag("--change", text)));
            let is_waiting = app.is_some_and(|detail| detail.app.may_wait());
            let (name, flags) = match &request {
                _ if is_waiting && !changes.is_empty() => ("allot whatif", Vec::new()),
                Some(request) => ("allot fit", request.with_suggestion(suggestion).flags()),
                None => return Vec::new(),
            };
            [vec![name.into()], flags, changes, source.to_vec()].concat()
        };
        explanation::write(answer, command_for, out)
    })
}

fn bottlenecks(
    cluster: &ClusterReader,
    report: &Bottlenecks,
    source_flags: &[String],
    output: &OutputFlags,
    out: &mut dyn Write,
) -> Result<()> {
    let chosen = output.resources(&cluster.capacity()?)?;
    let nouns = cluster.nouns()?;
    let title = nouns.task.many.to_uppercase();
    paragraph("", &summary(report, nouns), out)?;
    let width = report.items.iter().map(|row| integer(row.tasks.into()).len()).max();
    let width = width.unwrap_or(0).max(title.len());
    if !report.items.is_empty() {
        writeln!(out, "\n{title:>width$}  HELD BACK BY")?;
    }
    for row in &report.items {
        let verdict = match row.verdict {
            Verdict::Never => " (never starts)",
            Verdict::Unknown if row.tasks > 0 => " (may start)",
            _ => "",
        };
        let tasks = if row.tasks == 0 { "?".into() } else { integer(row.tasks.into()) };
        let tasks = format!("{tasks:>width$}  ");
        paragraph(&tasks, &format!("{}{verdict}", row.title), out)?;
        let resources = chosen.clone().unwrap_or_else(|| main_resources(&row.demand));
        let mut apps: Vec<_> = row.examples.iter().take(MAX_EXAMPLES).cloned().collect();
        let rest = row.apps.saturating_sub(apps.len() as u64);
        apps.extend((rest > 0).then(|| format!("and {} more", integer(rest.into()))));
        let demand = in_words(&row.demand, &resources);
        let joint = if demand.is_empty() || apps.is_empty() { "" } else { " for " };
        paragraph(&" ".repeat(width + 4), &format!("{demand}{joint}{}", apps.join(", ")), out)?;
    }
    let shown = output.shown_rows(report.items.len(), report.total);
    if !shown.is_empty() {
        writeln!(out, "\n{shown}")?;
    }
    if let Some(first) = report.items.first().filter(|row| row.apps > 0 && !row.id.is_empty()) {
        writeln!(out, "\nFor all the {} of the first cause:", nouns.app.many)?;
        let list = format!("allot apps {}", flag("--cause", &first.id));
        command("  ", &[&[list], source_flags].concat(), out)?;
    }
    // An id that starts with `-` would be taken for a flag.
    let mut examples = report.items.iter().flat_map(|row| &row.examples);
    let Some(id) = examples.find(|id| !id.starts_with('-')) else { return Ok(()) };
    writeln!(out, "\nFor the numbers, and what would start one:")?;
    Ok(command("  ", &[&[format!("allot why {}", word(id))], source_flags].concat(), out)?)
}

fn summary(
    Bottlenecks { total, about_to_start, estimate, items }: &Bottlenecks,
    nouns: &Nouns,
) -> String {
    let counted = items.iter().filter(|row| row.tasks > 0);
    let uncounted = (items.len() - counted.clone().count()) as u64;
    let (tasks, apps) = counted.fold((0, 0), |sum, row| (sum.0 + row.tasks, sum.1 + row.apps));
    let causes = count(total.saturating_sub(uncounted), "cause");
    let verb = if tasks == 1 { "is" } else { "are" };
    let mut sentences = vec![match (total, about_to_start) {
        _ if uncounted > 0 && uncounted == *total => {
            "What waits, and why, is unknown: the source does not show the requests".into()
        }
        (0, 0) => return "Nothing waits.".into(),
        (0, _) => "Nothing is held back".into(),
        _ if (items.len() as u64) < *total => format!("Work is held back by {causes}"),
        _ => {
            let (tasks, apps) = (nouns.task.count(tasks), nouns.app.count(apps));
            format!("{tasks} of {apps} {verb} held back, by {causes}")
        }
    }];
    if uncounted > 0 && uncounted < *total {
        sentences
            .push("For other work it is unknown: the source does not show the requests".into());
    }
    if *about_to_start > 0 {
        sentences.push(format!(
            "{} can start now",
            count(*about_to_start, &format!("waiting {}", nouns.app))
        ));
    }
    sentences.extend(estimate.then(|| "This is an estimate: another scheduler decides".into()));
    sentences.iter().map(|text| sentence(text)).collect::<Vec<_>>().join(" ")
}
