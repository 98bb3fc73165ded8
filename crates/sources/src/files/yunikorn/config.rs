//! Finds `queues.yaml` in a file: bare, as the `config` reply, or in a ConfigMap.
//!
//! An `allot.yaml` has `partitions` too, but never with queues inside them.

use std::io::Read;

use allot_model::format::excerpt;
use base64::Engine;
use flate2::read::GzDecoder;
use serde::Deserialize;

use super::check::{Check, field};
use super::{Configured, convert, queues};
use crate::files::content::Unread;
use crate::files::diagnostic::{Fault, FileId, Place};
use crate::files::document::{self, Syntax};
use crate::files::draft::Draft;
use crate::files::value::{Data, Entry, Value};
use crate::files::{json, yaml};
use crate::yunikorn::config::Config;

const KEY: &str = "queues.yaml";
const GZIPPED_KEY: &str = "queues.yaml.gz";

/// The ConfigMap that `yunikorn-configs` overrides.
const DEFAULTS: &str = "yunikorn-defaults";

/// The most that a gzipped configuration may unpack to, in bytes.
const MOST_UNPACKED: u64 = 64 << 20;

/// Where a configuration's text lies in its file.
#[derive(Clone, Copy)]
pub(super) struct Position {
    file: FileId,
    /// The one line that holds it all, if it is quoted or packed.
    packed_on: Option<usize>,
}

impl Position {
    pub fn place(self, line: usize) -> Place {
        self.file.line(self.packed_on.unwrap_or(line))
    }

    /// `message`, with the line inside the configuration if its place cannot tell that.
    pub fn locate(self, line: usize, message: &str) -> String {
        match self.packed_on {
            Some(_) => format!("{message} (line {line} of {KEY})"),
            None => message.into(),
        }
    }
}

/// Whether YAML text may be a bare configuration, going by its outermost keys alone.
pub(super) fn may_be_bare(text: &str) -> bool {
    let is_content = |line: &&str| !matches!(line.trim_start().chars().next(), None | Some('#'));
    let mut lines =
        text.lines().filter(is_content).skip_while(|it| it.starts_with("---")).peekable();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let Some(margin) = lines.peek().map(|line| indent(line)) else { return false };
    let (mut has_partitions, mut has_queues) = (false, false);
    for line in lines {
        let key = line.trim_start().split_once(':').map(|(key, _)| key.trim_end());
        match key {
            _ if indent(line) > margin || line.trim_start().starts_with('-') => {}
            Some("partitions") => has_partitions = true,
            Some("queues" | "nodes" | "applications" | "apiVersion" | "kind") | None => {
                return false;
            }
            Some(_) => {}
        }
        has_queues |= line.contains("queues:") || line.contains("placementrules:");
    }
    has_partitions && has_queues
}

/// Reads a text that is a configuration as a whole; `None` if it turns out to be none.
pub(super) fn read_bare(text: &str, file: FileId, draft: &mut Draft) -> Option<Result<(), Unread>> {
    let document = match yaml::Documents::new(text, 1).next(&mut |_| false) {
        Ok(document) => document?,
        Err(fault) => return Some(Err(Unread::Broken(fault))),
    };
    let Data::List(partitions) = &field(&document, "partitions")?.data else { return None };
    let is_ours = |it| field(it, "queues").or(field(it, "placementrules")).is_some();
    partitions.iter().any(is_ours).then(|| {
        add(&document, Position { file, packed_on: None }, false, draft);
        Ok(())
    })
}

/// Whether the text has `queues.yaml` as a key.
pub(in crate::files) fn may_be_wrapped(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), KEY).any(|start| {
        let rest = &text[start + KEY.len()..];
        rest.trim_start_matches(".gz").trim_start_matches(['"', '\'']).starts_with(':')
    })
}

/// Reads the configurations in a file's ConfigMaps; `None` if it has none.
pub(super) fn read_wrapped(
    text: &str,
    file: FileId,
    draft: &mut Draft,
) -> Option<Result<(), Unread>> {
    let mut documents = yaml::Documents::new(text, 1);
    let mut objects = Vec::new();
    let is_other = |item: &Value| entry(item).is_none();
    // A fault of syntax is left to the reader of Kubernetes objects, which says the same.
    while let Some(document) = documents.next(&mut |item| is_other(item)).ok()? {
        match (&document.data, document.get("items").map(|items| &items.data)) {
            (Data::List(items), _) | (_, Some(Data::List(items))) => {
                objects.extend(items.iter().cloned());
            }
            _ => objects.push(document),
        }
    }
    objects.retain(|object| !is_other(object));
    if objects.is_empty() {
        return None;
    }
    for object in &objects {
        let name = object.get("metadata").and_then(|it| it.get("name")).and_then(Value::text);
        let subject = format!("ConfigMap {}", excerpt(name.unwrap_or("data")));
        let others = other_keys(object).map(|key| (subject.clone(), format!("`{}`", excerpt(key))));
        draft.yunikorn.other_keys.extend(others);
        let outcome = entry(object).map(|it| unwrap(it, text, file, name == Some(DEFAULTS), draft));
        if let Some(Err(fault)) = outcome {
            draft.lose(fault.place(file), fault);
        }
    }

    let config_maps = objects.iter().filter(|object| object.get("kind").is_some()).count() as u64;
    if config_maps == 0 {
        return Some(Ok(()));
    }
    // The file may hold other objects too. Their reader skips these, which were read after all.
    let syntax = if json::opens(text) { Syntax::Json } else { Syntax::Yaml };
    let outcome = document::read(text, syntax, file, draft);
    if let Some(skipped) = draft.skipped_kinds.get_mut("ConfigMap") {
        *skipped = skipped.saturating_sub(config_maps);
    }
    draft.skipped_kinds.retain(|_, skipped| *skipped > 0);
    Some(outcome)
}

/// The entry that holds the configuration, in a ConfigMap or in its `data` alone.
fn entry<'v, 'a>(object: &'v Value<'a>) -> Option<&'v Entry<'a>> {
    let find = |map: Option<&'v Value<'a>>, key| map?.entries().iter().find(|it| it.key == key);
    find(object.get("binaryData"), GZIPPED_KEY)
        .or_else(|| find(object.get("data"), KEY))
        .or_else(|| find(Some(object), KEY))
}

/// The keys beside that entry, which set up YuniKorn's own processes.
fn other_keys<'v>(object: &'v Value) -> impl Iterator<Item = &'v str> {
    let maps = [object.get("binaryData"), object.get("data"), object.get(KEY).and(Some(object))];
    let keys = maps.into_iter().flatten().flat_map(Value::entries).map(|entry| &*entry.key);
    keys.filter(|key| ![KEY, GZIPPED_KEY].contains(key))
}

fn unwrap(
    entry: &Entry,
    text: &str,
    file: FileId,
    is_default: bool,
    draft: &mut Draft,
) -> Result<(), Fault> {
    let fault = |message: String| Fault::at(entry.line, format!("`{}`: {message}", entry.key));
    let content = entry.value.text().ok_or_else(|| fault(entry.value.mismatch("text")))?;
    let unpacked =
        (entry.key == GZIPPED_KEY).then(|| unpack(content)).transpose().map_err(fault)?;

    // Only a literal block keeps each of its lines on a line of the file.
    let header = text.lines().nth(entry.line.saturating_sub(1)).and_then(|it| it.split_once(KEY));
    let is_literal = header
        .is_some_and(|(_, rest)| rest.trim_start_matches(['"', '\'', ':', ' ']).starts_with('|'));
    let position = Position { file, packed_on: (!is_literal).then_some(entry.line) };
    let first_line = if is_literal { entry.line + 1 } else { 1 };
    let mut documents = yaml::Documents::new(unpacked.as_deref().unwrap_or(content), first_line);
    match documents.next(&mut |_| false) {
        Ok(Some(document)) => add(&document, position, is_default, draft),
        Ok(None) => return Err(fault("it is empty".into())),
        Err(Fault { line, message }) => {
            let line = line.unwrap_or(first_line);
            draft.lose(position.place(line), position.locate(line, &message));
        }
    }
    Ok(())
}

fn unpack(encoded: &str) -> Result<String, String> {
    let encoded: String = encoded.split_whitespace().collect();
    let packed = base64::engine::general_purpose::STANDARD.decode(encoded);
    let packed = packed.map_err(|error| format!("not valid base64: {error}"))?;
    let mut text = String::new();
    let read = GzDecoder::new(&packed[..]).take(MOST_UNPACKED + 1).read_to_string(&mut text);
    match read.map_err(|error| format!("not gzipped text: {error}"))? as u64 {
        ..=MOST_UNPACKED => Ok(text),
        _ => Err(format!("it unpacks to more than {} MiB", MOST_UNPACKED >> 20)),
    }
}

/// Checks a configuration, and keeps it if YuniKorn would.
fn add(document: &Value, position: Position, is_default: bool, draft: &mut Draft) {
    let mut check = Check::new(document, position, draft);
    let places = queues::check_all(&mut check, document);
    if check.has_failed() {
        draft.lacks_config = true;
        return;
    }
    let unread = [convert::unread(document), check.into_unknown()].concat();
    let place = position.place(document.line);
    let setups = match Config::deserialize(document) {
        Ok(config) => config.into_setups(),
        Err(fault) => {
            return draft.lose(position.place(fault.line.unwrap_or(document.line)), fault);
        }
    };
    let saved = &mut draft.yunikorn;
    match if is_default { &mut saved.default_config } else { &mut saved.config } {
        slot @ None => *slot = Some(Configured { setups, place, places, unread }),
        Some(first) if first.setups == setups => {}
        Some(first) => {
            let first = draft.files.cite(first.place);
            let message = "YuniKorn's queues are also configured at";
            draft.lose(place, format!("{message} {first}, with different contents"));
        }
    }
}
