//! The file that `allot export` writes. It is a whole cluster, so it is read alone.

use allot_model::owner::Owner;
use allot_model::report::Source;
use allot_model::spec::ClusterSpec;
use memchr::memmem;
use serde::Deserialize;

use super::assemble::Assembly;
use super::content::Unread;
use super::diagnostic::{Fault, FileId};
use super::draft::Draft;
use super::{json, limits};
use crate::export::{Export, FORMAT, VERSION};
use crate::live::YARN_HAS_PARTITIONS;

/// Allot writes the format's name first, so a file that has it this early is meant as an export.
const OPENING_BYTES: usize = 64;

/// What such files have said so far.
#[derive(Default)]
pub(super) struct Saved(Option<(FileId, ClusterSpec, Source)>);

impl Saved {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }
}

/// The part that every version has.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

/// Adds the file to the draft; `None` if it is of another kind.
pub(super) fn read(text: &str, file: FileId, draft: &mut Draft) -> Option<Result<(), Unread>> {
    let mark = format!("\"{FORMAT}\"");
    let named_at = json::opens(text).then(|| memmem::find(text.as_bytes(), mark.as_bytes()))??;
    let opened = match json::parse::<Header>(text, 1) {
        Ok(header) if header.format == FORMAT => open(text, header.version),
        Err(fault) if named_at < OPENING_BYTES && text.contains("\"format\"") => Err(fault),
        _ => return None,
    };
    let saved = opened.map(|(spec, source)| draft.export.0 = Some((file, spec, source)));
    Some(saved.map_err(Unread::Broken))
}

fn open(text: &str, version: u64) -> Result<(ClusterSpec, Source), Fault> {
    if version > VERSION {
        return Err(Fault::whole(format!(
            "this export is of version {version}, and this Allot reads up to version {VERSION}; \
             open it with a newer Allot"
        )));
    }
    let (spec, source) = json::parse::<Export>(text, 1)?.open();
    let groups = spec.apps.iter().flat_map(|app| &app.groups);
    let sizes = [
        (limits::PARTITIONS, spec.config.partitions.len()),
        (limits::QUEUES, spec.config.queues.len()),
        (limits::NODES, spec.nodes.len()),
        (limits::PODS, spec.apps.len()),
        (limits::RUNNING_TASKS, groups.map(|group| group.running.len()).sum()),
    ];
    sizes.into_iter().try_for_each(|(limit, size)| limit.check(size)).map_err(Fault::whole)?;
    Ok((spec, source))
}

/// Puts the saved cluster in the place of the empty one.
pub(super) fn finish(saved: Saved, draft: &mut Draft, assembly: &mut Assembly) {
    let Some((file, mut spec, mut source)) = saved.0 else { return };
    if draft.read.len() > 1 {
        return draft
            .lose(file.whole(), "an export is a whole cluster; open it with no other file");
    }
    if let Some(key) = assembly.spec.config.partition_by.take() {
        if spec.config.owner == Owner::Yarn {
            return draft.lose(file.whole(), YARN_HAS_PARTITIONS);
        }
        spec.config.partition_by = Some(key);
    }
    source.name.clone_from(&assembly.source.name);
    source.notes.append(&mut assembly.source.notes);
    (assembly.spec, assembly.source) = (spec, source);
}
