//! Finds `queues.yaml` in a file: bare, as the `config` reply, in a ConfigMap or in Helm values.
//!
//! An `allot.yaml` has `partitions` too, but never with queues inside them.

use std::fmt::Display;
use std::io::Read;

use allot_formats::syntax::{Entry, TypeMismatch, Value, json, yaml};
use allot_formats::{FileError, FileId, Location, ReadError};
use allot_model::format::excerpt;
use base64::Engine;
use flate2::read::GzDecoder;
use serde::Deserialize;

use super::{ValidConfig, YuniKornFiles};
use crate::loader::document::{self, Syntax};
use crate::loader::{Loader, ReadResult};
use crate::yunikorn::queues_yaml::validate::{Validator, field, queues};
use crate::yunikorn::queues_yaml::{Config, convert, go_yaml};

const KEY: &str = "queues.yaml";
const GZIPPED_KEY: &str = "queues.yaml.gz";

/// The ConfigMap that `yunikorn-configs` overrides.
const DEFAULTS: &str = "yunikorn-defaults";

/// The Helm value that holds that ConfigMap's data.
const HELM_DEFAULTS: &str = "yunikornDefaults";
/// The Helm value that held the configuration itself in older charts.
const HELM_CONFIGURATION: &str = "configuration";

/// The most that a gzipped configuration may unpack to, in bytes.
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

/// Where a configuration's text lies in its file.
#[derive(Clone, Copy)]
pub(crate) struct ConfigLocation {
    file: FileId,
    /// The file's line that holds the whole configuration, if that is a quoted string or gzipped.
    packed_on: Option<usize>,
    pub is_whole_file: bool,
}

impl ConfigLocation {
    pub fn location(self, line: usize) -> Location {
        self.file.line(self.packed_on.unwrap_or(line))
    }

    /// `message`, with the line inside the configuration if the file's line cannot tell that.
    pub fn locate(self, line: usize, message: impl Display) -> String {
        match self.packed_on {
            Some(_) => format!("{message} (line {line} of {KEY})"),
            None => message.to_string(),
        }
    }
}

/// Whether YAML text may be a bare configuration, going by its outermost keys alone.
pub(super) fn looks_like_queues_yaml(text: &str) -> bool {
    let is_content = |line: &&str| !matches!(line.trim_start().chars().next(), None | Some('#'));
    let mut lines =
        text.lines().filter(is_content).skip_while(|line| line.starts_with("---")).peekable();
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

/// Whether the text has `queues.yaml` as a key.
pub(super) fn has_config_map_key(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), KEY).any(|start| {
        let rest = &text[start + KEY.len()..];
        rest.trim_start_matches(".gz").trim_start_matches(['"', '\'']).starts_with(':')
    })
}

/// Whether the text may be Helm values that have the configuration under its older key.
pub(super) fn has_helm_configuration(text: &str) -> bool {
    let mut starts = memchr::memmem::find_iter(text.as_bytes(), HELM_CONFIGURATION);
    let has_key = starts.any(|start| {
        let rest = text[start + HELM_CONFIGURATION.len()..].trim_start_matches('"');
        let is_word = !text[..start].ends_with(|c: char| c == '-' || c.is_alphanumeric());
        is_word
            && rest
                .strip_prefix(':')
                .is_some_and(|value| value.trim_start().starts_with(['|', '"']))
    });
    has_key && text.contains("partitions:") && text.contains("queues:")
}

/// Reads the configurations in one file.
pub(super) struct ConfigReader<'a> {
    pub files: &'a mut YuniKornFiles,
    pub loader: &'a mut Loader,
    pub text: &'a str,
    pub file: FileId,
}

impl ConfigReader<'_> {
    /// Reads a file that is a configuration as a whole; `None` if it turns out not to be one.
    pub fn queues_yaml(&mut self) -> Option<ReadResult> {
        let document = match yaml::Documents::new(self.text, 1).next_whole() {
            Ok(document) => document?,
            Err(error) => return Some(Err(ReadError::Invalid(error))),
        };
        let partitions = field(&document, "partitions")?.list()?;
        let is_ours =
            |partition| field(partition, "queues").or(field(partition, "placementrules")).is_some();
        partitions.iter().any(is_ours).then(|| {
            let position = ConfigLocation { file: self.file, packed_on: None, is_whole_file: true };
            self.add(&document, (self.text, 1), position, false);
            Ok(())
        })
    }

    /// Reads the configurations in the file's ConfigMaps or Helm values; `None` if it has none.
    pub fn config_maps(&mut self) -> Option<ReadResult> {
        let (text, file) = (self.text, self.file);
        let mut documents = yaml::Documents::new(text, 1);
        let mut objects = Vec::new();
        let is_other = |item: &Value| entry(item).is_none();
        // A syntax error is left to the reader of Kubernetes objects, which reports the same.
        while let Some(document) = documents.next(&mut |item| is_other(item)).ok()? {
            match document.list().or_else(|| document.get("items")?.list()) {
                Some(items) => objects.extend(items.iter().cloned()),
                None => objects.push(document),
            }
        }
        objects.retain(|object| !is_other(object));
        if objects.is_empty() {
            return None;
        }
        for object in &objects {
            let name = object.find(&["metadata", "name"]).and_then(Value::text);
            let is_helm = helm_entry(object).is_some();
            let subject = match is_helm {
                true => "Helm values".into(),
                false => format!("ConfigMap {}", excerpt(name.unwrap_or("data"))),
            };
            let others =
                other_keys(object).map(|key| (subject.clone(), format!("`{}`", excerpt(key))));
            self.files.other_keys.extend(others);
            if let Err(error) = self.read_entry(entry(object)?, is_helm || name == Some(DEFAULTS)) {
                self.loader.defs.error_hiding_config(error.location(file), error);
            }
        }

        let config_maps =
            objects.iter().filter(|object| object.get("kind").is_some()).count() as u64;
        if config_maps == 0 {
            return Some(Ok(()));
        }
        // The file may hold other objects too. Their reader counts these ConfigMaps as skipped,
        // which is undone below.
        let syntax = if json::looks_like_json(text) { Syntax::Json } else { Syntax::Yaml };
        let result = document::read(text, syntax, file, self.loader);
        let defs = &mut self.loader.defs;
        if let Some(skipped) = defs.skipped_kinds.get_mut("ConfigMap") {
            *skipped = skipped.saturating_sub(config_maps);
        }
        defs.skipped_kinds.retain(|_, skipped| *skipped > 0);
        Some(result)
    }

    fn read_entry(&mut self, entry: &Entry, is_default: bool) -> Result<(), FileError> {
        let at_entry =
            |error: EntryError| FileError::at(entry.line, format!("`{}`: {error}", entry.key));
        let not_text = || at_entry(EntryError::NotText(entry.value.mismatch("text")));
        let content = entry.value.text().ok_or_else(not_text)?;
        let unpacked =
            (entry.key == GZIPPED_KEY).then(|| unpack(content)).transpose().map_err(at_entry)?;

        // Only a literal block keeps each of its lines on a line of the file.
        let header = self.text.lines().nth(entry.line.saturating_sub(1));
        let (_, rest) = header.and_then(|line| line.split_once(&*entry.key)).unwrap_or_default();
        let is_literal = rest.trim_start_matches(['"', '\'', ':', ' ']).starts_with('|');
        let position = ConfigLocation {
            file: self.file,
            packed_on: (!is_literal).then_some(entry.line),
            is_whole_file: false,
        };
        let first_line = if is_literal { entry.line + 1 } else { 1 };
        let text = unpacked.as_deref().unwrap_or(content);
        let mut documents = yaml::Documents::new(text, first_line);
        match documents.next_whole() {
            Ok(Some(document)) => self.add(&document, (text, first_line), position, is_default),
            Ok(None) => return Err(at_entry(EntryError::Empty)),
            Err(FileError { line, message }) => {
                let line = line.unwrap_or(first_line);
                let message = position.locate(line, message);
                self.loader.defs.error_hiding_config(position.location(line), message);
            }
        }
        Ok(())
    }

    /// Validates a configuration, and keeps it if YuniKorn would accept it. `source` is its text
    /// and the number of that text's first line.
    fn add(
        &mut self,
        document: &Value,
        source: (&str, usize),
        position: ConfigLocation,
        is_default: bool,
    ) {
        let document = &go_yaml::without_null_items(document);
        let (files, defs) = (&mut *self.files, &mut self.loader.defs);
        let mut check = Validator::new(document, source, position, defs);
        let locations = queues::check_all(&mut check, document);
        if check.failed {
            defs.may_lack_config = true;
            return;
        }
        let unread = [convert::unread(document), check.unknown].concat();
        let location = position.location(document.line);
        let setups = match Config::deserialize(document) {
            Ok(config) => config.into_setups(),
            Err(error) => {
                let location = position.location(error.line.unwrap_or(document.line));
                return defs.error_hiding_config(location, error);
            }
        };

        match if is_default { &mut files.default_config } else { &mut files.config } {
            slot @ None => *slot = Some(ValidConfig { setups, location, locations, unread }),
            Some(first) if first.setups == setups => {}
            Some(first) => {
                let first = defs.files.cite(first.location);
                let message = format!(
                    "YuniKorn's queues are also configured at {first}, with different contents"
                );
                defs.error_hiding_config(location, message);
            }
        }
    }
}

fn find<'v, 'a>(map: Option<&'v Value<'a>>, key: &str) -> Option<&'v Entry<'a>> {
    map?.entries().iter().find(|entry| entry.key == key)
}

/// The entry that holds the configuration, in a ConfigMap, its `data` alone, or Helm values.
fn entry<'v, 'a>(object: &'v Value<'a>) -> Option<&'v Entry<'a>> {
    find(object.get("binaryData"), GZIPPED_KEY)
        .or_else(|| find(object.get("data"), KEY))
        .or_else(|| find(Some(object), KEY))
        .or_else(|| helm_entry(object))
}

/// A chart that depends on YuniKorn's has its values one level down, under any name.
fn helm_entry<'v, 'a>(object: &'v Value<'a>) -> Option<&'v Entry<'a>> {
    if object.get("kind").is_some() {
        return None;
    }
    let is_ours = |entry: &&Entry| entry.value.text().is_some_and(looks_like_queues_yaml);
    let nested = object.entries().iter().map(|entry| &entry.value);
    [object].into_iter().chain(nested).find_map(|values| {
        find(values.get(HELM_DEFAULTS), KEY)
            .or_else(|| find(Some(values), HELM_CONFIGURATION).filter(is_ours))
    })
}

/// The keys beside that entry, which set up YuniKorn's own processes.
fn other_keys<'v>(object: &'v Value) -> impl Iterator<Item = &'v str> {
    let bare = object.get(KEY).and(Some(object));
    let maps = [object.get("binaryData"), object.get("data"), object.get(HELM_DEFAULTS), bare];
    let keys = maps.into_iter().flatten().flat_map(Value::entries).map(|entry| &*entry.key);
    keys.filter(|key| ![KEY, GZIPPED_KEY].contains(key))
}

/// Why a ConfigMap's entry holds no configuration.
#[derive(Debug, thiserror::Error)]
enum EntryError {
    #[error(transparent)]
    NotText(TypeMismatch),
    #[error("it is empty")]
    Empty,
    #[error("not valid base64: {0}")]
    Base64(#[from] base64::DecodeError),
    #[error("not gzipped text: {0}")]
    Gzip(#[from] std::io::Error),
    #[error("it unpacks to more than {} MiB", MAX_UNPACKED_BYTES >> 20)]
    TooLarge,
}

fn unpack(encoded: &str) -> Result<String, EntryError> {
    let encoded: String = encoded.split_whitespace().collect();
    let packed = base64::engine::general_purpose::STANDARD.decode(encoded)?;
    let mut text = String::new();
    let read = GzDecoder::new(&packed[..]).take(MAX_UNPACKED_BYTES + 1).read_to_string(&mut text);
    match read? as u64 {
        ..=MAX_UNPACKED_BYTES => Ok(text),
        _ => Err(EntryError::TooLarge),
    }
}
