//! `allot.yaml`: partitions, queues and policies, and for a whole scenario nodes and applications.
//!
//! Nothing that is written is ignored: a key that has no meaning is an error.

mod apps;
pub mod entry;
mod error;
mod field;
mod nodes;
mod policy;
pub mod queue_placement;
mod queues;
pub mod write;

use self::field::{Field, FieldReader};
use crate::syntax::Value;
use crate::{Definitions, FileId};

/// The top-level keys that mark a document as Allot's, whatever else is in it.
pub const KEYS: [&str; 4] = ["partitions", "queues", "nodes", "applications"];
/// The other top-level keys. Other programs use these too, so they identify an `allot.yaml` only if
/// it has no other keys.
pub const POLICY_KEYS: [&str; 2] = ["scheduling", "placement"];

pub fn read(document: &Value, file: FileId, defs: &mut Definitions) {
    let mut reader = FieldReader { file, defs };
    let keys = [&KEYS[..], &POLICY_KEYS].concat();
    let Some(top) = reader.mapping(Field { key: "allot.yaml", value: document }, &keys) else {
        return;
    };
    policy::scheduling(&mut reader, top.get("scheduling"));
    let rules = queue_placement::rules(&mut reader, top.get("placement"));
    let partitions = reader.each(top.get("partitions"), queues::partition);
    let queues = queues::tree(&mut reader, top.get("queues"));
    let nodes = reader.each(top.get("nodes"), nodes::add);
    reader.each(top.get("applications"), |reader, field| {
        let app = apps::application(reader, field, true)?;
        reader.defs.add_app(app, reader.location(field));
        Some(())
    });

    defs.may_lack_config |= partitions.is_none() || queues.is_none() || rules.is_none();
    defs.may_lack_nodes |= nodes.is_none();
}
