//! Sends each document of a JSON or YAML file to its reader, by its top-level keys.
//!
//! Once one document of a file is recognised, any other that is not is an error.

use allot_formats::syntax::{Fragment, LineCounter, Value, ValueKind, json, yaml};
use allot_formats::{FileContext, FileError, FileId, ReadError, allot_yaml, suggestion};
use allot_model::format::excerpt;

use super::detect::unknown_format;
use super::{Loader, ReadResult};
use crate::registry::OBJECT_NOUN;

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Json,
    Yaml,
}

/// Reads every document. A syntax error in a file of which nothing was recognised comes back as
/// [`ReadError::Unrecognized`], with its line.
pub(crate) fn read(text: &str, syntax: Syntax, file: FileId, loader: &mut Loader) -> ReadResult {
    let mut reader = DocumentReader { file, loader, recognised: false, first_unknown: None };
    let result = match syntax {
        Syntax::Json => reader.json(text),
        Syntax::Yaml => reader.yaml(text),
    };
    match (result, reader.first_unknown, reader.recognised) {
        (Ok(()), None, true) => Ok(()),
        (Ok(()), None, false) => Err(ReadError::unrecognized("the file is empty")),
        (Ok(()), Some(unknown), false) => Err(unknown_format(&unknown.hint, reader.loader)),
        (Ok(()), Some(UnknownDocument { line, hint }), true) => {
            let what = format!("neither an allot.yaml nor a {OBJECT_NOUN} with a `kind`");
            Err(ReadError::Invalid(FileError::at(line, format!("this is {what}{hint}"))))
        }
        (Err(fault), _, true) => Err(ReadError::Invalid(fault)),
        (Err(fault), _, false) => Err(ReadError::Unrecognized(fault)),
    }
}

enum DocumentKind {
    /// Objects, under `items` or as a bare list.
    List,
    AllotYaml,
    /// One object for a reader, or nothing that Allot knows.
    Other,
}

impl DocumentKind {
    fn of(keys: &[&str], has_items: bool) -> Self {
        let has_main_key = keys.iter().any(|key| allot_yaml::KEYS.contains(key));
        let is_policy =
            !keys.is_empty() && keys.iter().all(|key| allot_yaml::POLICY_KEYS.contains(key));
        if has_items {
            Self::List
        } else if is_policy || (has_main_key && !keys.contains(&"kind")) {
            Self::AllotYaml
        } else {
            Self::Other
        }
    }
}

/// A document or item that was not recognised.
struct UnknownDocument {
    line: usize,
    hint: String,
}

struct DocumentReader<'d> {
    file: FileId,
    loader: &'d mut Loader,
    recognised: bool,
    /// Only the first is reported.
    first_unknown: Option<UnknownDocument>,
}

impl DocumentReader<'_> {
    fn json(&mut self, text: &str) -> Result<(), FileError> {
        let mut lines = LineCounter::new(text);
        for document in json::documents(text) {
            let (text, outline) = document?;
            let line = lines.of(text);
            let keys: Vec<_> = outline.keys.iter().map(String::as_str).collect();
            match DocumentKind::of(&keys, outline.items.is_some()) {
                DocumentKind::List => {
                    let items = outline.items.unwrap_or_default();
                    let items = items.iter().map(|item| item.get());
                    let items = items.map(|text| Fragment::Json { text, line: lines.of(text) });
                    self.list(items, &outline.kind);
                }
                // JSON is YAML too, and that parser keeps the line and the text of each value.
                DocumentKind::AllotYaml => {
                    self.recognised = true;
                    if let Some(document) = yaml::Documents::new(text, line).next_whole()? {
                        allot_yaml::read(&document, self.file, &mut self.loader.defs);
                    }
                }
                DocumentKind::Other => self.single(Fragment::Json { text, line }, &keys),
            }
        }
        Ok(())
    }

    fn yaml(&mut self, text: &str) -> Result<(), FileError> {
        let mut documents = yaml::Documents::new(text, 1);
        // Items with a `kind` are read as they stream past. The others wait for the list's `kind`,
        // which may come last.
        while let Some(document) = documents
            .next(&mut |item| item.get("kind").is_some() && self.object(Fragment::Yaml(item), ""))?
        {
            let keys: Vec<_> = document.entries().iter().map(|entry| &*entry.key).collect();
            let items = match (&document.data, document.get("items").map(|items| &items.data)) {
                (ValueKind::Omitted | ValueKind::Null, _) => continue,
                (ValueKind::List(items), _) | (_, Some(ValueKind::List(items))) => Some(&items[..]),
                (_, Some(ValueKind::Omitted | ValueKind::Null)) => Some(&[][..]),
                _ => None,
            };
            match DocumentKind::of(&keys, items.is_some()) {
                // YAML has no closing bracket to miss, but a whole list ends with `kind` and
                // `metadata`.
                DocumentKind::List if keys == ["apiVersion", "items"] => {
                    let message =
                        "the file looks cut off; if it is whole, end it with `kind: List`";
                    return Err(FileError::at(text.lines().count(), message));
                }
                DocumentKind::List => {
                    let kind = document.get("kind").and_then(Value::text).unwrap_or_default();
                    self.list(items.unwrap_or_default().iter().map(Fragment::Yaml), kind);
                }
                DocumentKind::AllotYaml => {
                    self.recognised = true;
                    allot_yaml::read(&document, self.file, &mut self.loader.defs);
                }
                DocumentKind::Other => self.single(Fragment::Yaml(&document), &keys),
            }
        }
        Ok(())
    }

    fn list<'a>(&mut self, items: impl ExactSizeIterator<Item = Fragment<'a>>, kind: &str) {
        self.recognised |= items.len() == 0;
        for item in items {
            if self.loader.defs.node_count.is_exceeded() {
                return;
            }
            if !self.object(item, kind) {
                self.first_unknown
                    .get_or_insert(UnknownDocument { line: item.line(), hint: String::new() });
            }
        }
    }

    fn single(&mut self, document: Fragment, keys: &[&str]) {
        if !self.object(document, "") && self.first_unknown.is_none() {
            let hint = keys.iter().find_map(|key| match suggestion(key, allot_yaml::KEYS) {
                none if none.is_empty() => None,
                suggestion => Some(format!("; it has the key `{}`{suggestion}", excerpt(key))),
            });
            let hint = hint.unwrap_or_default();
            self.first_unknown = Some(UnknownDocument { line: document.line(), hint });
        }
    }

    /// Offers each reader a document, or an item of a list of kind `list`; false if none takes it.
    fn object(&mut self, fragment: Fragment, list: &str) -> bool {
        let Loader { defs, readers } = &mut *self.loader;
        let into = &mut FileContext { file: self.file, defs };
        let is_read = readers.iter_mut().any(|reader| reader.read_object(fragment, list, into));
        self.recognised |= is_read;
        is_read
    }
}
