//! A what-if for a terminal. The queues come last, since they may be many.

use super::queues;
use super::sections::{Cell, Section, View};
use crate::prelude::*;

pub fn write(view: &View<'_>, out: &mut dyn Write) -> io::Result<()> {
    let report = view.report;
    paragraph("", &report.summary, out)?;
    heading("On a copy of the cluster", out)?;
    report.changes.iter().try_for_each(|change| paragraph("  ", &sentence(change), out))?;
    let mut folded = Vec::new();
    for section in view.sections() {
        if section.is_minor {
            let apps = count(section.rows.len() as u64, report.nouns()[1]);
            folded.push(format!("{apps} that would start again"));
        } else {
            write_section(&section, out)?;
        }
    }
    if report.queue_count > 0 && view.folds_queues() {
        folded.push(format!("{} of queues' figures", count(report.queue_count, "row")));
    } else if report.queue_count > 0 {
        heading("Queues, before any waiting work starts", out)?;
        queues::write(&report.queues, view.chosen, out)?;
        view.rows.write_shown(report.queues.len(), report.queue_count, out)?;
    }
    if !folded.is_empty() {
        heading(&format!("--all also lists {}.", folded.join(", and ")), out)?;
    }
    let notes = view.notes();
    if notes.is_empty() { Ok(()) } else { heading(&notes.join(" "), out) }
}

/// Writes a table, with each row's sentence wrapped under it.
fn write_section(section: &Section, out: &mut dyn Write) -> io::Result<()> {
    heading(&section.title, out)?;
    let (mut table, mut sentences) = (Table::new(&section.rows), None);
    for (index, (title, cell)) in section.columns.iter().enumerate() {
        match cell {
            Cell::Name | Cell::Text => table = table.text(title, |row| &row[index]),
            Cell::Number => table = table.number(title, |row| row[index].clone()),
            Cell::Sentence => sentences = Some(index),
        }
    }
    // The first line has the titles.
    let rows = [None].into_iter().chain(section.rows.iter().map(Some));
    for (line, row) in table.lines().zip(rows) {
        writeln!(out, "  {line}")?;
        if let Some((row, index)) = row.zip(sentences)
            && !row[index].is_empty()
        {
            paragraph("      ", &row[index], out)?;
        }
    }
    if section.footer.is_empty() { Ok(()) } else { paragraph("  ", &section.footer, out) }
}
