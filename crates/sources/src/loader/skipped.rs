//! Notes on the files of a folder, and the objects of a list, that were skipped.

use std::path::Path;

use allot_formats::Definitions;
use allot_model::format::{count, printable};

use super::Loader;

/// The most files, or kinds, that the notes name.
const MAX_NAMED: usize = 20;
/// More files than this share one note, which would otherwise bury the answer at every command.
const MAX_EXPLAINED: usize = 2;

/// If nothing else was found, each file has its reason, however many there are.
pub(super) fn notes(loader: &Loader) -> Vec<String> {
    let defs = &loader.defs;
    let are_many = defs.skipped_files.len() > MAX_EXPLAINED && !loader.is_empty();
    let mut notes = if are_many { vec![together(defs)] } else { one_by_one(defs) };
    if !defs.skipped_kinds.is_empty() {
        let kinds = defs.skipped_kinds.iter().map(|(kind, count)| format!("{kind} ({count})"));
        let pods = if loader.is_empty() { "" } else { " Any pods of theirs still count." };
        notes.push(format!("Skipped objects of other kinds: {}.{pods}", listed(kinds)));
    }
    notes
}

fn one_by_one(defs: &Definitions) -> Vec<String> {
    let mut notes: Vec<_> = (defs.skipped_files.iter().take(MAX_NAMED))
        .map(|(file, why)| printable(&format!("Skipped {}: {why}.", defs.files.name(*file))))
        .collect();
    if let more @ 1.. = defs.skipped_files.len().saturating_sub(MAX_NAMED) {
        notes.push(format!("Skipped {} of no known kind.", count(more as u64, "more file")));
    }
    notes
}

fn together(defs: &Definitions) -> String {
    let names = defs.skipped_files.iter().map(|&(file, _)| {
        let path = Path::new(defs.files.name(file));
        path.file_name().unwrap_or_default().display().to_string()
    });
    let files = count(defs.skipped_files.len() as u64, "file");
    printable(&format!("Skipped {files}: {}. `allot check FILE` says why.", listed(names)))
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let rest = (items.len() > MAX_NAMED).then(|| "and more".into());
    items.take(MAX_NAMED).chain(rest).collect::<Vec<_>>().join(", ")
}
