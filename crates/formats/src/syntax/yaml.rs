//! YAML text as [`Value`]s, within the limits on nesting, size and aliases.
//!
//! The items of a document's own list are offered as they are parsed, so a dump of any length
//! needs memory for one item at a time.

use std::collections::{HashMap, HashSet};

use allot_model::format::excerpt;
use granit_parser::{ErrorKind, Event, Parser, ScanError, StrInput};

use super::value::{Entry, Value, ValueKind};
use crate::diagnostic::{FileError, FileResult};
use crate::limits::{ALIAS_BYTES, ENTRIES, LimitCounter, LimitExceeded, NESTING, VALUES};

/// Whether the first line that is not blank or a comment starts as YAML does.
pub fn looks_like_yaml(text: &str) -> bool {
    let mut lines = text.split(['\n', '\r']).map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
    first.is_none_or(|line| {
        let word = line.split_whitespace().next().unwrap_or_default();
        matches!(word, "---" | "-" | "%YAML")
            || word.starts_with(['{', '['])
            || word.ends_with(':')
            || line[word.len()..].trim_start().starts_with(':')
    })
}

/// Called with each item of a top-level list or of `items`. If it returns true, the item is
/// dropped.
type ItemConsumer<'t> = &'t mut dyn FnMut(&Value) -> bool;

pub struct Documents<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The lines of the file that come before the text.
    lines_above: usize,
    anchors: HashMap<usize, MeasuredValue<'a>>,
    values: LimitCounter,
    aliased: LimitCounter,
}

/// A value with the size and depth that an alias to it adds.
#[derive(Clone)]
struct MeasuredValue<'a> {
    value: Value<'a>,
    size: usize,
    height: usize,
    /// Whether it is a `<<` with no quotes.
    is_merge_key: bool,
}

impl<'a> Documents<'a> {
    pub fn new(text: &'a str, first_line: usize) -> Self {
        Self {
            text,
            parser: Parser::new_from_str(text),
            lines_above: first_line - 1,
            anchors: HashMap::new(),
            values: LimitCounter::new(VALUES),
            aliased: LimitCounter::new(ALIAS_BYTES),
        }
    }

    /// The documents of an upload, which must be UTF-8.
    pub fn of_bytes(bytes: &'a [u8]) -> FileResult<Self> {
        let text = str::from_utf8(bytes).map_err(|_| FileError::whole("it is not valid UTF-8"))?;
        Ok(Self::new(text.trim_start_matches('\u{feff}'), 1))
    }

    /// The next document, with all of its items kept.
    pub fn next_whole(&mut self) -> FileResult<Option<Value<'a>>> {
        self.next(&mut |_| false)
    }

    pub fn next(&mut self, take: ItemConsumer) -> FileResult<Option<Value<'a>>> {
        self.anchors.clear();
        self.values = LimitCounter::new(VALUES);
        while let Some((event, line)) = self.event()? {
            if event.is_node() {
                return Ok(Some(self.build(event, line, 0, Some(take))?.value));
            }
        }
        Ok(None)
    }

    fn event(&mut self) -> FileResult<Option<(Event<'a>, usize)>> {
        match self.parser.next().transpose() {
            Ok(next) => Ok(next.map(|(event, span)| (event, self.lines_above + span.start.line()))),
            Err(error) => Err(self.syntax_error(&error)),
        }
    }

    /// Points out a nearby no-break space, which text pasted from a web page has. It looks like a
    /// space, and often causes an error only a line later.
    fn syntax_error(&self, error: &ScanError) -> FileError {
        let line = error.marker().line();
        let near = (1..=line).zip(self.text.lines()).skip(line.saturating_sub(2));
        let hint = (near.filter(|(_, text)| text.contains('\u{a0}')).last())
            .map(|(at, _)| format!("; line {} has a no-break space", self.lines_above + at));
        FileError::at(self.lines_above + line, explain(error) + &hint.unwrap_or_default())
    }

    /// The next value in a list or map; `None` at its end.
    fn child(
        &mut self,
        depth: usize,
        take: Option<ItemConsumer>,
    ) -> FileResult<Option<MeasuredValue<'a>>> {
        match self.event()? {
            Some((event, line)) if event.is_node() => {
                self.build(event, line, depth + 1, take).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn build(
        &mut self,
        event: Event<'a>,
        line: usize,
        depth: usize,
        take: Option<ItemConsumer>,
    ) -> FileResult<MeasuredValue<'a>> {
        let over_limit = |error| FileError::at(line, error);
        NESTING.check(depth).and(self.values.add(1)).map_err(over_limit)?;
        // Unquoted, the selector `!spot` is a tag on nothing, and would select every node.
        if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
            let tag = excerpt(&tag.original());
            let message = format!("`{tag}` is read as a YAML tag; put the value in quotes");
            return Err(FileError::at(line, message));
        }

        let anchor = event.anchor_id();
        let value = Value { line, data: ValueKind::Null };
        let mut measured =
            MeasuredValue { value, size: Value::OVERHEAD, height: 0, is_merge_key: false };
        match event {
            Event::Scalar { value, style, tag, .. } => {
                let is_text = !style.is_plain() || tag.is_some_and(|tag| tag.suffix() == "str");
                measured.size += value.len();
                measured.is_merge_key = !is_text && value == "<<";
                measured.value.data = match &*value {
                    _ if style.is_omitted() => ValueKind::Omitted,
                    "~" | "null" | "Null" | "NULL" if !is_text => ValueKind::Null,
                    _ => ValueKind::Text(value),
                };
            }
            Event::SequenceStart { .. } => self.list(&mut measured, depth, take)?,
            Event::MappingStart { .. } => self.map(&mut measured, depth, take)?,
            _ => {
                let target = event.alias_id().and_then(|id| self.anchors.get(&id));
                measured =
                    target.ok_or_else(|| FileError::at(line, "an alias refers to itself"))?.clone();
                let nesting = NESTING.check(depth + measured.height);
                nesting.and(self.aliased.add(measured.size)).map_err(over_limit)?;
            }
        }
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, measured.clone());
        }
        Ok(measured)
    }

    fn list(
        &mut self,
        list: &mut MeasuredValue<'a>,
        depth: usize,
        mut take: Option<ItemConsumer>,
    ) -> FileResult {
        let mut items = Vec::new();
        let mut before = self.values.clone();
        while let Some(item) = self.child(depth, None)? {
            if take.as_mut().is_some_and(|take| take(&item.value)) {
                self.values = before.clone();
            } else {
                if take.is_none() {
                    let within_limit = ENTRIES.check(items.len() + 1);
                    within_limit.map_err(|error| FileError::at(item.value.line, error))?;
                }
                before = self.values.clone();
                items.push(list.add_child(item));
            }
        }
        list.value.data = ValueKind::List(items.into());
        Ok(())
    }

    fn map(
        &mut self,
        map: &mut MeasuredValue<'a>,
        depth: usize,
        mut take: Option<ItemConsumer>,
    ) -> FileResult {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        while let Some(key) = self.child(depth, None)? {
            let is_merge_key = key.is_merge_key;
            let key = map.add_child(key);
            let ValueKind::Text(name) = key.data else {
                return Err(FileError::at(key.line, key.mismatch("a key")));
            };
            let take = take.take_if(|_| depth == 0 && name == "items");
            let Some(value) = self.child(depth, take)? else { break };
            let value = map.add_child(value);
            if is_merge_key {
                merged.push(value);
            } else {
                entries.push(Entry { key: name, line: key.line, value });
            }
        }
        if !merged.is_empty() {
            merge(&mut entries, &merged)?;
        }
        map.value.data = ValueKind::Map(entries.into());
        Ok(())
    }
}

impl<'a> MeasuredValue<'a> {
    fn add_child(&mut self, child: Self) -> Value<'a> {
        self.size += child.size;
        self.height = self.height.max(child.height + 1);
        child.value
    }
}

/// Adds the entries of the maps given under `<<`. The first to give a key wins.
fn merge<'a>(entries: &mut Vec<Entry<'a>>, merged: &[Value<'a>]) -> FileResult {
    let mut keys: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
    for map in merged.iter().flat_map(Value::one_or_more) {
        let ValueKind::Map(more) = &map.data else {
            return Err(FileError::at(map.line, map.mismatch("a map to merge")));
        };
        entries.extend(more.iter().filter(|entry| keys.insert(entry.key.clone())).cloned());
    }
    Ok(())
}

fn explain(error: &ScanError) -> String {
    let hint = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return LimitExceeded(NESTING).to_string(),
        ErrorKind::MissingAnchorOrAliasName => "; put a value that starts with `*` in quotes",
        ErrorKind::UnclosedFlowCollection { .. }
        | ErrorKind::UnclosedQuotedScalar
        | ErrorKind::UnexpectedEof
        | ErrorKind::UnexpectedEofBlockMapping
        | ErrorKind::UnexpectedEofBlockSequence
        | ErrorKind::UnexpectedEofFlowMapping
        | ErrorKind::UnexpectedEofFlowSequence
        | ErrorKind::UnexpectedEofImplicitFlowMapping => "; the file may be cut off",
        ErrorKind::SimpleKeyExpected => "; a colon is missing, or the file is cut off",
        _ => "",
    };
    format!("not valid YAML: {}{hint}", error.info())
}
