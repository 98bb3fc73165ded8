//! A what-if for a terminal. The queues come last, since they may be many.

use super::queues;
use super::sections::{Cell, Section, View};
use crate::output::RowFlags;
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
            write_section(&section, view.rows, out)?;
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

fn write_section(section: &Section, flags: &RowFlags, out: &mut dyn Write) -> io::Result<()> {
    heading(&section.title, out)?;
    let columns = section.columns.iter().enumerate();
    let table =
        columns.fold(Table::new(&section.rows), |table, (index, (title, cell))| match cell {
            Cell::Name => table.name(title, |row| &row[index]),
            Cell::Text => table.prose(title, |row| &row[index]),
            Cell::Number => table.number(title, |row| row[index].clone()),
            Cell::Sentence => table.prose(title, |row| &row[index]).if_any(),
        });
    table.fitted(flags).among_paragraphs().write_indented(out)?;
    if section.footer.is_empty() { Ok(()) } else { paragraph("  ", &section.footer, out) }
}
