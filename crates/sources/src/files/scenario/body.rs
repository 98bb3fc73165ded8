//! One entry of an `allot.yaml` on its own, as JSON or YAML: the body of a request.
//!
//! The file's own readers read it, so the keys and the messages are the same. Only what the entry
//! says of itself is checked; the names in it are for the cluster to know.

mod manifest;
mod proposal;

use allot_core::Cluster;
use allot_model::QueuePath;
use allot_model::format::excerpt;
use allot_model::spec::{AppSpec, Config, GroupSpec, NodeSpec, QueueSpec};

pub use self::manifest::manifest;
pub use self::proposal::proposal;
use super::field::{Field, Reader};
use super::{apps, nodes, queues};
use crate::files::content::{self, Unread};
use crate::files::diagnostic::Fault;
use crate::files::draft::Draft;
use crate::files::value::Value;
use crate::files::yaml::Documents;
use crate::files::{LoadError, assemble};

/// An application. It may have an `at`, and tasks with a `node`; the caller decides on those.
pub fn application(bytes: &[u8]) -> Result<AppSpec, LoadError> {
    read(bytes, "application", apps::application)
}

/// Work to try: a [`manifest`] if it has a `kind`, else an application, whose id is passed over.
pub fn work(bytes: &[u8], cluster: &Cluster) -> Result<AppSpec, LoadError> {
    let has_kind = |text| {
        let mut documents = Documents::new(text, 1);
        let mut all = std::iter::from_fn(|| documents.next(&mut |_| false).ok().flatten());
        all.any(|document| document.get("kind").is_some())
    };
    if text(bytes).is_ok_and(has_kind) {
        manifest(bytes, cluster)
    } else {
        read(bytes, "application", apps::trial)
    }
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
        let record = reader.record(field, &nodes::KEYS)?;
        Some(NodeSpec { name: name.into(), ..nodes::settings(reader, &record) })
    })
}

/// The settings of the queue at `path`, without `name` and `queues`. An empty text sets nothing.
pub fn queue(bytes: &[u8], path: &QueuePath) -> Result<QueueSpec, LoadError> {
    let is_empty = |text| matches!(Documents::new(text, 1).next(&mut |_| false), Ok(None));
    if text(bytes).is_ok_and(is_empty) {
        return Ok(QueueSpec::new(path.clone()));
    }
    read(bytes, "queue", |reader, field| {
        let record = reader.record(field, &queues::SETTINGS)?;
        Some(QueueSpec { path: path.clone(), ..queues::settings(reader, &record) })
    })
}

/// The configuration and the nodes in a whole file called `name`: an `allot.yaml`, a
/// `capacity-scheduler.xml` or a `queues.yaml`. Its applications are passed over.
pub fn configuration(name: &str, bytes: &[u8]) -> Result<(Config, Vec<NodeSpec>), LoadError> {
    let mut draft = Draft::new();
    let file = draft.files.add(name.into());
    if let Err(Unread::Foreign(fault) | Unread::Broken(fault)) =
        content::read(bytes, file, &mut draft)
    {
        draft.lose(fault.place(file), fault);
    }
    let spec = assemble::configuration_alone(&mut draft);
    if draft.errors.is_empty() {
        Ok((spec.config, spec.nodes))
    } else {
        Err(LoadError { diagnostics: draft.errors.into_diagnostics(&draft.files) })
    }
}

fn read<T>(
    bytes: &[u8],
    key: &str,
    entry: impl FnOnce(&mut Reader, Field) -> Option<T>,
) -> Result<T, LoadError> {
    let mut draft = Draft::new();
    let file = draft.files.add("body".into());
    let outcome = match document(bytes) {
        Ok(value) => entry(&mut Reader { file, draft: &mut draft }, Field { key, value: &value }),
        Err(fault) => {
            draft.errors.add(fault.place(file), fault);
            None
        }
    };
    let outcome = outcome.filter(|_| draft.errors.is_empty());
    outcome.ok_or_else(|| LoadError { diagnostics: draft.errors.into_diagnostics(&draft.files) })
}

fn text(bytes: &[u8]) -> Result<&str, Fault> {
    let text = str::from_utf8(bytes).map_err(|_| Fault::whole("it is not valid UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

fn document(bytes: &[u8]) -> Result<Value<'_>, Fault> {
    let mut documents = Documents::new(text(bytes)?, 1);
    let first = documents.next(&mut |_| false)?.ok_or_else(|| Fault::whole("it is empty"))?;
    match documents.next(&mut |_| false)? {
        Some(second) => Err(Fault::at(second.line, "a second document; send one at a time")),
        None => Ok(first),
    }
}

fn given<'v>(whole: Field<'v>, key: &'v str) -> Option<Field<'v>> {
    whole.value.get(key).filter(|value| !value.is_null()).map(|value| Field { key, value })
}

fn check_name(reader: &mut Reader, whole: Field, name: &str) {
    if let Some(field) = given(whole, "name").filter(|field| field.value.text() != Some(name)) {
        let wanted = format!("`{}`, as in the URL", excerpt(name));
        reader.error(field, field.value.mismatch(&wanted));
    }
}

/// `None`, with an error, if `whole` has `key`.
fn refuse(reader: &mut Reader, whole: Field, key: &str, why: &str) -> Option<()> {
    given(whole, key).map_or(Some(()), |field| reader.check(field, Err(why)))
}
