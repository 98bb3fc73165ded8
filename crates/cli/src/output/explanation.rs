//! Prints the answer of `why` and `fit`: a summary, the evidence, and what would start the work.
//!
//! Every sentence about the cause comes from the report; this module only lays them out.

use allot_model::format::named_amount;

use crate::output::text::{command, list};
use crate::prelude::*;

/// The most rows of victims or nodes that are printed. The JSON output has more.
const MAX_ROWS: usize = 10;
/// Lines up the details of a numbered item with its text.
const ITEM_INDENT: &str = "     ";

/// `command_for` gives the command that tries a suggestion, as pieces between which a line may
/// break. It is empty if there is no such command.
pub fn write(
    answer: &Explanation,
    command_for: impl Fn(&Suggestion) -> Vec<String>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let nouns = Nouns::of(answer.owner);
    paragraph("", &answer.summary, out)?;
    answer.reasons.first().map_or(Ok(()), |first| main_reason(first, &answer.summary, out))?;
    answer.notes.iter().try_for_each(|note| paragraph("  ", note, out))?;
    request_details(answer, out)?;
    further_reasons(answer.reasons.get(1..).unwrap_or_default(), out)?;
    funnel(&answer.funnel, out)?;
    placements(answer, out)?;
    if let Some(preemption) = &answer.preemption {
        let shown = preemption.victims.get(..MAX_ROWS).unwrap_or(&preemption.victims);
        heading(&format!("It would preempt {}", count(preemption.tasks, answer.task_noun())), out)?;
        losses(shown, nouns, out)?;
        let rest = preemption.tasks.saturating_sub(shown.iter().map(|loss| loss.tasks).sum());
        more(rest, &format!("more {}", answer.task_noun()), out)?;
    }
    if !answer.suggestions.is_empty() {
        heading("What would start it (each was tried on a copy)", out)?;
    }
    for (index, suggestion) in answer.suggestions.iter().enumerate() {
        item(index, &suggestion.message, out)?;
        if let Some(fragment) = &suggestion.manifest {
            let mut lines = fragment.lines().map(format::printable);
            lines.try_for_each(|line| writeln!(out, "{ITEM_INDENT}  {line}"))?;
            continue;
        }
        let parts = command_for(suggestion);
        if !parts.is_empty() {
            command(ITEM_INDENT, &parts, out)?;
        }
    }
    Ok(())
}

/// The running tasks that each application would lose.
fn losses(rows: &[LostTasks], nouns: &Nouns, out: &mut dyn Write) -> io::Result<()> {
    Table::new(rows)
        .name(nouns.app.one, |loss| &loss.app)
        .name(nouns.queue.one, |loss| loss.queue.as_str())
        .number(nouns.task.many, |loss| integer(loss.tasks.into()))
        .prose("Holding", |loss| brief_resources(&loss.resources))
        .among_paragraphs()
        .write_indented(out)
}

fn request_details(answer: &Explanation, out: &mut dyn Write) -> io::Result<()> {
    let (owner, request) = (answer.owner.title(), answer.request.as_ref());
    let nouns = Nouns::of(answer.owner);
    let is_estimate = answer.estimate && answer.verdict != Verdict::None;
    let estimate = || format!("{owner} decides; this is what Allot makes of its rules");
    let rows = [
        ("Part of".to_owned(), answer.task.as_ref().and(answer.app.clone())),
        ("Asks for".into(), request.map(|request| asks(request, answer.task_noun()))),
        (nouns.queue.title(), request.map(|request| queue_and_partitions(request, nouns))),
        (
            "In line".into(),
            answer.line.as_ref().filter(|line| line.of > 1).map(|line| queue_position(line, nouns)),
        ),
        (format!("{owner} says"), answer.owner_message.clone()),
        ("The autoscaler says".into(), answer.autoscaler_message.clone()),
        ("An estimate".into(), is_estimate.then(estimate)),
    ];
    let rows = Vec::from_iter(rows.into_iter().filter_map(|(title, text)| Some((title, text?))));
    let Some(width) = rows.iter().map(|(title, _)| title.len()).max() else { return Ok(()) };
    writeln!(out)?;
    rows.iter().try_for_each(|(title, text)| paragraph(&format!("{title:width$}  "), text, out))
}

fn asks(
    PendingRequest { tasks, gang, resources, selector, .. }: &PendingRequest,
    noun: &str,
) -> String {
    let (each, several) = (format::resources(&resources.without_own_slot()), count(*tasks, noun));
    let asks = match (tasks, gang) {
        (1, _) => format!("1 {noun} of {each}"),
        (_, true) => format!("a gang of {several}, each of {each}"),
        (_, false) => format!("{several}, each of {each}"),
    };
    if selector.is_empty() { asks } else { format!("{asks}, on nodes with {selector}") }
}

fn queue_and_partitions(
    PendingRequest { queue, partitions, .. }: &PendingRequest,
    nouns: &Nouns,
) -> String {
    let names: Vec<_> = partitions.iter().map(|name| name.as_str()).collect();
    match names.len() {
        0 => queue.to_string(),
        1..=3 => format!("{queue}, on {} {}", nouns.partition, names.join(" or ")),
        many => format!("{queue}, on any of {}", nouns.partition.count(many as u64)),
    }
}

fn queue_position(place: &QueuePosition, nouns: &Nouns) -> String {
    let QueuePosition { position, of, tasks_ahead, demand_ahead } = place;
    let of = count(*of, &format!("waiting {}", nouns.app));
    if *position == 1 {
        return format!("first of {of}");
    }
    let (tasks, demand) = (nouns.task.count(*tasks_ahead), brief_resources(demand_ahead));
    format!("number {} of {of}, behind {tasks} for {demand}", integer((*position).into()))
}

/// Prints the main reason: its message, unless the summary includes that, and its figures.
fn main_reason(reason: &Reason, summary: &str, out: &mut dyn Write) -> io::Result<()> {
    if !summary.to_lowercase().contains(&reason.message.to_lowercase()) {
        paragraph("  ", &sentence(&reason.message), out)?;
    }
    details("  ", reason, out)
}

fn further_reasons(reasons: &[Reason], out: &mut dyn Write) -> io::Result<()> {
    // The "In line" row has already given the position in the scheduling queue.
    let reasons = reasons.iter().filter(|reason| reason.code != ReasonCode::BehindOthers);
    for (index, reason) in reasons.enumerate() {
        if index == 0 {
            heading("Further reasons", out)?;
        }
        item(index, &reason.message, out)?;
        details(ITEM_INDENT, reason, out)?;
    }
    Ok(())
}

fn details(indent: &str, reason: &Reason, out: &mut dyn Write) -> io::Result<()> {
    for (title, items) in figures(reason).into_iter().chain([("Held by", holders(reason))]) {
        if !items.is_empty() {
            list(&format!("{indent}{title}: "), &items, out)?;
        }
    }
    Ok(())
}

/// What a reason's figures count (a resource, applications or tasks), and each named figure.
fn figures(reason: &Reason) -> Option<(&str, Vec<String>)> {
    let Reason { resource, limit, used, left, largest, needed, short_by, .. } = reason;
    let title = match (resource, reason.code) {
        (Some(name), _) => format::resource_title(name),
        (None, ReasonCode::ApplicationCap | ReasonCode::UserApplicationCap) => "Applications",
        (None, ReasonCode::GangShort) => "Tasks",
        (None, _) => return None,
    };
    let figures = [
        ("limit", limit),
        ("used", used),
        ("left", left),
        ("most on one node", largest),
        ("needed", needed),
        ("short by", short_by),
    ];
    let describe = |(name, value): (&str, &Option<_>)| match resource {
        Some(resource) => Some(format!("{name} {}", format::amount(resource, (*value)?))),
        None => Some(format!("{name} {}", integer((*value)?))),
    };
    Some((title, figures.into_iter().filter_map(describe).collect()))
}

fn holders(reason: &Reason) -> Vec<String> {
    let holder = |ResourceHolder { app, queue, amount }: &ResourceHolder| {
        let name = app.as_deref().unwrap_or(queue.as_str());
        match &reason.resource {
            Some(resource) => format!("{name} ({})", named_amount(resource, *amount)),
            None => name.into(),
        }
    };
    reason.holders.iter().map(holder).collect()
}

/// Prints how many nodes each predicate removes, and how many are left after it.
fn funnel(steps: &[FunnelStep], out: &mut dyn Write) -> io::Result<()> {
    let Some(all) = steps.first() else { return Ok(()) };
    heading("Nodes", out)?;
    let width = integer(all.left.into()).len() + 1;
    // Once no node is left, the remaining predicates add nothing.
    let end = steps.iter().position(|step| step.left == 0).map_or(steps.len(), |index| index + 1);
    for FunnelStep { label, removed, left, note, .. } in steps.iter().take(end) {
        let removed = (*removed > 0).then(|| format!("-{}", integer((*removed).into())));
        let (removed, left) = (removed.unwrap_or_default(), integer((*left).into()));
        let text = note.as_ref().map_or_else(|| label.clone(), |note| format!("{label} ({note})"));
        paragraph(&format!("  {removed:>width$} {left:>width$}  "), &text, out)?;
    }
    Ok(())
}

fn placements(answer: &Explanation, out: &mut dyn Write) -> io::Result<()> {
    let (starts, noun) = (&answer.starts, answer.task_noun());
    // The summary names the node of a single task.
    if starts.tasks == 0 || starts.of == 1 {
        return Ok(());
    }
    let shown = starts.nodes.get(..MAX_ROWS).unwrap_or(&starts.nodes);
    heading(&format!("Where {} would start now", count(starts.tasks, noun)), out)?;
    Table::new(shown)
        .name("Node", |row| &row.node)
        .name(Nouns::of(answer.owner).partition.one, |row| row.partition.as_str())
        .number(&format!("{noun}s"), |row| integer(row.tasks.into()))
        .text("Borrowed", |row| if row.borrowed { "yes" } else { "" })
        .if_any()
        .write_indented(out)?;
    more(starts.node_count.saturating_sub(shown.len() as u64), "more node", out)
}

fn more(rest: u64, noun: &str, out: &mut dyn Write) -> io::Result<()> {
    if rest == 0 { Ok(()) } else { writeln!(out, "  and {}", count(rest, noun)) }
}

fn item(index: usize, text: &str, out: &mut dyn Write) -> io::Result<()> {
    paragraph(&format!("{:>3}. ", index + 1), &sentence(text), out)
}
