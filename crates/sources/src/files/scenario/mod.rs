//! `allot.yaml`: partitions, queues and policies, and for a whole scenario nodes and applications.
//!
//! Nothing that is written is ignored: a key that has no meaning is an error.

mod apps;
pub mod body;
mod field;
mod nodes;
pub(super) mod placement;
mod policy;
mod queues;

use super::diagnostic::FileId;
use super::draft::Draft;
use super::value::Value;
use field::{Field, Reader};

/// The top-level keys that mark a document as Allot's, whatever else is in it.
pub(super) const KEYS: [&str; 4] = ["partitions", "queues", "nodes", "applications"];
/// The other top-level keys. Other programs' files have these too, so they mark one only alone.
pub(super) const POLICY_KEYS: [&str; 2] = ["scheduling", "placement"];

pub(super) fn read(document: &Value, file: FileId, draft: &mut Draft) {
    let mut reader = Reader { file, draft };
    let keys = [&KEYS[..], &POLICY_KEYS].concat();
    let Some(top) = reader.record(Field { key: "allot.yaml", value: document }, &keys) else {
        return;
    };
    policy::scheduling(&mut reader, top.get("scheduling"));
    let rules = placement::rules(&mut reader, top.get("placement"));
    let partitions = reader.each(top.get("partitions"), queues::partition);
    let queues = queues::tree(&mut reader, top.get("queues"));
    let nodes = reader.each(top.get("nodes"), nodes::add);
    reader.each(top.get("applications"), |reader, field| {
        let app = apps::application(reader, field)?;
        reader.draft.add_app(app, reader.place(field));
        Some(())
    });

    draft.lacks_config |= partitions.is_none() || queues.is_none() || rules.is_none();
    draft.lacks_nodes |= nodes.is_none();
}
