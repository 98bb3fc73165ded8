//! One entry of an `allot.yaml` on its own, as JSON or YAML: the body of a request.
//!
//! The keys and the messages are those of the file. The queues, partitions and nodes that an entry
//! names are not checked here, since only the cluster knows them.

use allot_model::QueuePath;
use allot_model::format::excerpt;
use allot_model::spec::{AppSpec, GroupSpec, NodeSpec, QueueSpec};

use super::field::{Field, FieldReader};
use super::{apps, nodes, queues};
use crate::diagnostic::FileResult;
use crate::syntax::Value;
use crate::syntax::yaml::Documents;
use crate::{Definitions, FileError, LoadError};

/// An application. It may have an `at`, and tasks with a `node`; the caller decides on those.
pub fn application(bytes: &[u8]) -> Result<AppSpec, LoadError> {
    read(bytes, "application", |reader, field| apps::application(reader, field, true))
}

/// An application that is only tried on a copy of a cluster. Its id, if it has one, is ignored.
pub fn trial_application(bytes: &[u8]) -> Result<AppSpec, LoadError> {
    read(bytes, "application", |reader, field| apps::application(reader, field, false))
}

/// A group of waiting tasks called `name`. The body may repeat that name.
pub fn request(bytes: &[u8], name: &str) -> Result<GroupSpec, LoadError> {
    read(bytes, "request", |reader, field| {
        check_name(reader, field, name);
        refuse(reader, field, "node", "a request waits for a node; narrow it with `selector`")?;
        Some(GroupSpec { name: name.into(), ..apps::group(reader, field)? })
    })
}

/// The node called `name`. The body may repeat that name.
pub fn node(bytes: &[u8], name: &str) -> Result<NodeSpec, LoadError> {
    read(bytes, "node", |reader, field| {
        check_name(reader, field, name);
        refuse(reader, field, "count", "this is one node; put each under its own name");
        let mapping = reader.mapping(field, &nodes::KEYS)?;
        Some(NodeSpec { name: name.into(), ..nodes::settings(reader, &mapping) })
    })
}

/// The settings of the queue at `path`, without `name` and `queues`. An empty text sets nothing.
pub fn queue(bytes: &[u8], path: &QueuePath) -> Result<QueueSpec, LoadError> {
    if Documents::of_bytes(bytes).is_ok_and(|mut all| matches!(all.next_whole(), Ok(None))) {
        return Ok(QueueSpec::new(path.clone()));
    }
    read(bytes, "queue", |reader, field| {
        let mapping = reader.mapping(field, &queues::SETTINGS)?;
        Some(QueueSpec { path: path.clone(), ..queues::settings(reader, &mapping) })
    })
}

fn read<T>(
    bytes: &[u8],
    key: &str,
    entry: impl FnOnce(&mut FieldReader, Field) -> Option<T>,
) -> Result<T, LoadError> {
    let mut defs = Definitions::default();
    let file = defs.files.add("body".into());
    let value = document(bytes).map_err(|error| LoadError::single("body", error))?;
    match entry(&mut FieldReader { file, defs: &mut defs }, Field { key, value: &value }) {
        Some(spec) if defs.errors.is_empty() => Ok(spec),
        _ => Err(defs.into_error()),
    }
}

fn document(bytes: &[u8]) -> FileResult<Value<'_>> {
    let mut documents = Documents::of_bytes(bytes)?;
    let first = documents.next_whole()?.ok_or_else(|| FileError::whole("it is empty"))?;
    match documents.next_whole()? {
        Some(second) => Err(FileError::at(second.line, "a second document; send one at a time")),
        None => Ok(first),
    }
}

fn given<'v>(whole: Field<'v>, key: &'v str) -> Option<Field<'v>> {
    whole.value.find(&[key]).map(|value| Field { key, value })
}

fn check_name(reader: &mut FieldReader, whole: Field, name: &str) {
    if let Some(field) = given(whole, "name").filter(|field| field.value.text() != Some(name)) {
        let wanted = format!("`{}`, as in the URL", excerpt(name));
        reader.error(field, field.value.mismatch(&wanted));
    }
}

/// Reports `why` and returns `None` if `whole` has `key`.
fn refuse(reader: &mut FieldReader, whole: Field, key: &str, why: &str) -> Option<()> {
    given(whole, key).map_or(Some(()), |field| reader.check(field, Err(why)))
}
