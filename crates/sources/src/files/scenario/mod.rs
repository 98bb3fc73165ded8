//! `allot.yaml`: partitions and queues, and for a whole scenario nodes and applications.
//!
//! Nothing that is written is ignored: a key that has no meaning is an error.

mod apps;
mod field;
mod nodes;
mod queues;

use super::diagnostic::FileId;
use super::draft::Draft;
use super::value::Value;
use field::{Field, Reader};

/// The top-level keys.
pub(super) const KEYS: [&str; 4] = ["partitions", "queues", "nodes", "applications"];

pub(super) fn read(document: &Value, file: FileId, draft: &mut Draft) {
    let mut reader = Reader { file, draft };
    let Some(top) = reader.record(Field { key: "allot.yaml", value: document }, &KEYS) else {
        return;
    };
    let partitions = reader.each(top.get("partitions"), queues::partition);
    let queues = queues::tree(&mut reader, top.get("queues"));
    let nodes = reader.each(top.get("nodes"), nodes::node);
    reader.each(top.get("applications"), apps::application);

    draft.lacks_config |= partitions.is_none() || queues.is_none();
    draft.lacks_nodes |= nodes.is_none();
}
