//! Notes on the files of a folder, and the objects of a list, that were passed over.

use std::path::Path;

use allot_model::format::{count, printable};

use super::draft::Draft;

/// The most files, or kinds, that the notes name.
const MOST_NAMED: usize = 20;
/// More files than this share one note, which would otherwise bury the answer at every command.
const MOST_EXPLAINED: usize = 2;

/// If nothing else was found, each file has its reason, however many there are.
pub(super) fn notes(draft: &Draft) -> Vec<String> {
    let are_many = draft.skipped_files.len() > MOST_EXPLAINED && !draft.is_empty();
    let mut notes = if are_many { vec![together(draft)] } else { one_by_one(draft) };
    if !draft.skipped_kinds.is_empty() {
        let kinds = draft.skipped_kinds.iter().map(|(kind, count)| format!("{kind} ({count})"));
        notes.push(format!("Skipped objects of other kinds: {}.", listed(kinds)));
    }
    notes
}

fn one_by_one(draft: &Draft) -> Vec<String> {
    let mut notes: Vec<_> = (draft.skipped_files.iter().take(MOST_NAMED))
        .map(|(file, why)| printable(&format!("Skipped {}: {why}.", draft.files.name(*file))))
        .collect();
    if let more @ 1.. = draft.skipped_files.len().saturating_sub(MOST_NAMED) {
        notes.push(format!("Skipped {} of no known kind.", count(more as u64, "more file")));
    }
    notes
}

fn together(draft: &Draft) -> String {
    let names = draft.skipped_files.iter().map(|&(file, _)| {
        let path = Path::new(draft.files.name(file));
        path.file_name().unwrap_or_default().display().to_string()
    });
    let files = count(draft.skipped_files.len() as u64, "file");
    printable(&format!("Skipped {files}: {}. `allot check FILE` says why.", listed(names)))
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let rest = (items.len() > MOST_NAMED).then(|| "and more".into());
    items.take(MOST_NAMED).chain(rest).collect::<Vec<_>>().join(", ")
}
