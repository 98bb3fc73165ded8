//! The figures of the queues that a what-if changes.

use allot_model::format::resource_title;
use allot_model::owner::Figure;

use crate::output::text::list;
use crate::prelude::*;

type QueueColumn = fn(&QueueRow, &ResourceName) -> String;

const FIGURES: [(&str, QueueColumn); 4] = [
    ("guarantee", |row, name| row.amount_text(Figure::Guaranteed, name)),
    ("max", QueueRow::max_text),
    ("headroom", |row, name| row.amount_text(Figure::Headroom, name)),
    ("used", |row, name| row.amount_text(Figure::Used, name)),
];

/// Prints the figures of queues that change. A max is inherited, so adjacent queues often change
/// alike, and are then listed together.
pub fn write(
    queues: &[QueueChange],
    chosen: Option<&[ResourceName]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let rows = queues.iter().map(|change| (caption(change), differences(change, chosen)));
    for alike in rows.collect::<Vec<_>>().chunk_by(|a, b| a.1 == b.1) {
        list("  ", &alike.iter().map(|row| row.0.clone()).collect::<Vec<_>>(), out)?;
        for (name, changed) in &alike[0].1 {
            list(&format!("    {name:6}  "), changed, out)?;
        }
    }
    Ok(())
}

/// Each resource whose figures change, with a phrase such as `max 8 → 12` for each that does. The
/// resources are those of `--resource`, else the main ones, else any. Quota terms come last.
pub fn differences(
    change: &QueueChange,
    chosen: Option<&[ResourceName]>,
) -> Vec<(String, Vec<String>)> {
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
    let lines = lines.into_iter().map(|(name, phrases)| (resource_title(&name).into(), phrases));
    let terms = change.term_changes();
    lines.chain((!terms.is_empty()).then(|| ("Quota".into(), terms))).collect()
}

pub fn caption(QueueChange { before, after }: &QueueChange) -> String {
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
