//! Recognises an export among other files, and reads it within the input limits.

use allot_model::report::SourceStatus;
use allot_model::spec::ClusterSpec;
use memchr::memmem;
use serde::Deserialize;

use super::{Export, FORMAT, OwnerLookup, VERSION};
use crate::diagnostic::{FileError, FileResult};
use crate::limits;
use crate::syntax::json;

/// Allot writes the format's name first, so a file that has it this early is meant as an export.
const OPENING_BYTES: usize = 64;

/// The part that every version has.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

/// The cluster in `text`, and where it came from; `None` if `text` is not an export.
pub fn read(text: &str, owners: OwnerLookup) -> Option<FileResult<(ClusterSpec, SourceStatus)>> {
    let quoted_name = format!("\"{FORMAT}\"");
    let named_at = json::looks_like_json(text)
        .then(|| memmem::find(text.as_bytes(), quoted_name.as_bytes()))??;
    match json::parse::<Header>(text, 1) {
        Ok(header) if header.format == FORMAT => Some(open(text, header.version, owners)),
        Err(error) if named_at < OPENING_BYTES && text.contains("\"format\"") => Some(Err(error)),
        _ => None,
    }
}

fn open(text: &str, version: u64, owners: OwnerLookup) -> FileResult<(ClusterSpec, SourceStatus)> {
    if version > VERSION {
        return Err(FileError::whole(format!(
            "this export is of version {version}, and this Allot reads up to version {VERSION}; \
             open it with a newer Allot"
        )));
    }
    let (spec, source) = json::parse::<Export>(text, 1)?.open(owners);
    let groups = spec.apps.iter().flat_map(|app| &app.groups);
    let sizes = [
        (limits::PARTITIONS, spec.config.partitions.len()),
        (limits::QUEUES, spec.config.queues.len()),
        (limits::NODES, spec.nodes.len()),
        (limits::PODS, spec.apps.len()),
        (limits::RUNNING_TASKS, groups.map(|group| group.running.len()).sum()),
    ];
    sizes.into_iter().try_for_each(|(limit, size)| limit.check(size)).map_err(FileError::whole)?;
    Ok((spec, source))
}
