//! Sends each document of a JSON or YAML file to its reader, by its top-level keys.
//!
//! Once one document of a file is recognised, all must be: none is passed over unseen.

use allot_model::format::excerpt;

use super::content::{NO_KNOWN_KIND, Unread};
use super::diagnostic::{Fault, FileId, suggestion};
use super::draft::Draft;
use super::lines::Lines;
use super::object::{Found, Part};
use super::value::{Data, Value};
use super::{json, scenario, yaml};

#[derive(Clone, Copy)]
pub(super) enum Syntax {
    Json,
    Yaml,
}

/// Whether `text`, which need not be well formed, has a key that only a file for Allot would.
pub(super) fn has_known_key(text: &str) -> bool {
    let is_key = |key: &&str| {
        text.match_indices(key).any(|(start, _)| {
            !text[..start].ends_with(char::is_alphanumeric)
                && text[start + key.len()..].trim_start_matches(['"', '\'', ' ']).starts_with(':')
        })
    };
    scenario::KEYS.iter().chain(&["apiVersion", "resourceVersion", "allocatable"]).any(is_key)
}

/// Reads every document. A fault of syntax in a file of which nothing was recognised comes back as
/// [`Unread::Foreign`], with its line.
pub(super) fn read(
    text: &str,
    syntax: Syntax,
    file: FileId,
    draft: &mut Draft,
) -> Result<(), Unread> {
    let mut reader = Reader { file, draft, recognised: false, stray: None };
    let result = match syntax {
        Syntax::Json => reader.json(text),
        Syntax::Yaml => reader.yaml(text),
    };
    match (result, reader.stray, reader.recognised) {
        (Ok(()), None, true) => Ok(()),
        (Ok(()), None, false) => Err(Unread::foreign("the file is empty")),
        (Ok(()), Some(stray), false) => {
            Err(Unread::foreign(format!("{NO_KNOWN_KIND}{}", stray.hint)))
        }
        (Ok(()), Some(Stray { line, hint }), true) => Err(Unread::Broken(Fault::at(
            line,
            format!("this is neither an allot.yaml nor a Kubernetes object with a `kind`{hint}"),
        ))),
        (Err(fault), _, true) => Err(Unread::Broken(fault)),
        (Err(fault), _, false) => Err(Unread::Foreign(fault)),
    }
}

/// What a document is.
enum Shape {
    /// Kubernetes objects, under `items` or as a bare list.
    List,
    Scenario,
    /// One Kubernetes object, or nothing that Allot knows.
    Other,
}

impl Shape {
    fn of(keys: &[&str], has_items: bool) -> Self {
        let has_main_key = keys.iter().any(|key| scenario::KEYS.contains(key));
        let is_policy =
            !keys.is_empty() && keys.iter().all(|key| scenario::POLICY_KEYS.contains(key));
        if has_items {
            Self::List
        } else if is_policy || (has_main_key && !keys.contains(&"kind")) {
            Self::Scenario
        } else {
            Self::Other
        }
    }
}

/// A document or item that was not recognised.
struct Stray {
    line: usize,
    hint: String,
}

struct Reader<'d> {
    file: FileId,
    draft: &'d mut Draft,
    recognised: bool,
    /// The first stray.
    stray: Option<Stray>,
}

impl Reader<'_> {
    fn json(&mut self, text: &str) -> Result<(), Fault> {
        let mut lines = Lines::new(text);
        for document in json::documents(text) {
            let (text, outline) = document?;
            let line = lines.of(text);
            let keys: Vec<_> = outline.keys.iter().map(String::as_str).collect();
            match Shape::of(&keys, outline.items.is_some()) {
                Shape::List => {
                    let items = outline.items.unwrap_or_default();
                    let items = items.iter().map(|item| item.get());
                    let items = items.map(|text| Part::Json { text, line: lines.of(text) });
                    self.list(items, &outline.kind);
                }
                // JSON is YAML too, and that parser keeps the line and the text of each value.
                Shape::Scenario => {
                    self.recognised = true;
                    if let Some(document) = yaml::Documents::new(text, line).next(&mut |_| false)? {
                        scenario::read(&document, self.file, self.draft);
                    }
                }
                Shape::Other => self.single(Part::Json { text, line }, &keys),
            }
        }
        Ok(())
    }

    fn yaml(&mut self, text: &str) -> Result<(), Fault> {
        let mut documents = yaml::Documents::new(text, 1);
        // An item with no kind waits for its list's, which may come last.
        while let Some(document) = documents
            .next(&mut |item| item.get("kind").is_some() && self.object(Part::Yaml(item), ""))?
        {
            let keys: Vec<_> = document.entries().iter().map(|entry| &*entry.key).collect();
            let items = match (&document.data, document.get("items").map(|items| &items.data)) {
                (Data::Omitted | Data::Null, _) => continue,
                (Data::List(items), _) | (_, Some(Data::List(items))) => Some(&items[..]),
                (_, Some(Data::Omitted | Data::Null)) => Some(&[][..]),
                _ => None,
            };
            match Shape::of(&keys, items.is_some()) {
                // YAML has no closing bracket, but kubectl writes `kind` and `metadata` last.
                Shape::List if keys == ["apiVersion", "items"] => {
                    let message =
                        "the file looks cut off; if it is whole, end it with `kind: List`";
                    return Err(Fault::at(text.lines().count(), message));
                }
                Shape::List => {
                    let kind = document.get("kind").and_then(Value::text).unwrap_or_default();
                    self.list(items.unwrap_or_default().iter().map(Part::Yaml), kind);
                }
                Shape::Scenario => {
                    self.recognised = true;
                    scenario::read(&document, self.file, self.draft);
                }
                Shape::Other => self.single(Part::Yaml(&document), &keys),
            }
        }
        Ok(())
    }

    fn list<'a>(&mut self, items: impl ExactSizeIterator<Item = Part<'a>>, kind: &str) {
        self.recognised |= items.len() == 0;
        for item in items {
            if self.draft.node_budget.is_overdrawn() {
                return;
            }
            if !self.object(item, kind) {
                self.stray.get_or_insert(Stray { line: item.line(), hint: String::new() });
            }
        }
    }

    fn single(&mut self, document: Part, keys: &[&str]) {
        if !self.object(document, "") && self.stray.is_none() {
            let hint = keys.iter().find_map(|key| {
                let suggestion = suggestion(key, scenario::KEYS);
                (!suggestion.is_empty())
                    .then(|| format!("; it has the key `{}`{suggestion}", excerpt(key)))
            });
            self.stray = Some(Stray { line: document.line(), hint: hint.unwrap_or_default() });
        }
    }

    /// Reads a Kubernetes object from a list of kind `list`; false if it is none.
    fn object(&mut self, part: Part, list: &str) -> bool {
        let Some(found) = Found::in_part(part, list) else { return false };
        self.recognised = true;
        found.add_to(self.draft, self.file);
        true
    }
}
