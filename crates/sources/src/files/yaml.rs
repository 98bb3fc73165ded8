//! YAML text as [`Value`]s, within the limits on nesting, size and aliases.
//!
//! The items of a document's own list are offered as they are parsed, so a dump of any length
//! needs memory for one item at a time.

use std::collections::{HashMap, HashSet};

use allot_model::format::excerpt;
use granit_parser::{ErrorKind, Event, Parser, ScanError, StrInput};

use super::diagnostic::Fault;
use super::limits::{ALIAS_BYTES, Budget, ENTRIES, NESTING, VALUES};
use super::value::{Data, Entry, Value};

/// Whether the first line that says anything is YAML's.
pub(super) fn opens(text: &str) -> bool {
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

/// Is offered each item of a top-level list or of `items`. One that it takes is not kept.
type Take<'t> = &'t mut dyn FnMut(&Value) -> bool;

/// The documents of one text.
pub(super) struct Documents<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The lines of the file that come before the text.
    lines_above: usize,
    anchors: HashMap<usize, Built<'a>>,
    values: Budget,
    aliased: Budget,
}

/// A value, with what it would cost to follow an alias to it.
#[derive(Clone)]
struct Built<'a> {
    value: Value<'a>,
    size: usize,
    height: usize,
    /// Whether it is a `<<` with no quotes.
    merges: bool,
}

impl<'a> Documents<'a> {
    pub fn new(text: &'a str, first_line: usize) -> Self {
        Self {
            text,
            parser: Parser::new_from_str(text),
            lines_above: first_line - 1,
            anchors: HashMap::new(),
            values: Budget::new(VALUES),
            aliased: Budget::new(ALIAS_BYTES),
        }
    }

    pub fn next(&mut self, take: Take) -> Result<Option<Value<'a>>, Fault> {
        self.anchors.clear();
        self.values = Budget::new(VALUES);
        while let Some((event, line)) = self.event()? {
            if event.is_node() {
                return Ok(Some(self.build(event, line, 0, Some(take))?.value));
            }
        }
        Ok(None)
    }

    fn event(&mut self) -> Result<Option<(Event<'a>, usize)>, Fault> {
        match self.parser.next().transpose() {
            Ok(next) => Ok(next.map(|(event, span)| (event, self.lines_above + span.start.line()))),
            Err(error) => Err(self.fault(&error)),
        }
    }

    /// A no-break space, as text from a web page has, looks right and often fails only a line later.
    fn fault(&self, error: &ScanError) -> Fault {
        let line = error.marker().line();
        let near = (1..=line).zip(self.text.lines()).skip(line.saturating_sub(2));
        let hint = (near.filter(|(_, text)| text.contains('\u{a0}')).last())
            .map(|(at, _)| format!("; line {} has a no-break space", self.lines_above + at));
        Fault::at(self.lines_above + line, explain(error) + &hint.unwrap_or_default())
    }

    /// The next value in a list or map; `None` at its end.
    fn child(&mut self, depth: usize, take: Option<Take>) -> Result<Option<Built<'a>>, Fault> {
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
        take: Option<Take>,
    ) -> Result<Built<'a>, Fault> {
        let fault = |message| Fault::at(line, message);
        NESTING.check(depth).and(self.values.spend(1)).map_err(fault)?;
        // Unquoted, the selector `!spot` is a tag on nothing, and would select every node.
        if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
            let tag = excerpt(&tag.original());
            return Err(fault(format!("`{tag}` is read as a YAML tag; put the value in quotes")));
        }

        let anchor = event.anchor_id();
        let value = Value { line, data: Data::Null };
        let mut built = Built { value, size: Value::OVERHEAD, height: 0, merges: false };
        match event {
            Event::Scalar { value, style, tag, .. } => {
                let is_text = !style.is_plain() || tag.is_some_and(|tag| tag.suffix() == "str");
                built.size += value.len();
                built.merges = !is_text && value == "<<";
                built.value.data = match &*value {
                    _ if style.is_omitted() => Data::Omitted,
                    "~" | "null" | "Null" | "NULL" if !is_text => Data::Null,
                    _ => Data::Text(value),
                };
            }
            Event::SequenceStart { .. } => self.list(&mut built, depth, take)?,
            Event::MappingStart { .. } => self.map(&mut built, depth, take)?,
            _ => {
                let target = event.alias_id().and_then(|id| self.anchors.get(&id));
                built = target.ok_or_else(|| fault("an alias refers to itself".into()))?.clone();
                let nesting = NESTING.check(depth + built.height);
                nesting.and(self.aliased.spend(built.size)).map_err(fault)?;
            }
        }
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, built.clone());
        }
        Ok(built)
    }

    fn list(
        &mut self,
        list: &mut Built<'a>,
        depth: usize,
        mut take: Option<Take>,
    ) -> Result<(), Fault> {
        let mut items = Vec::new();
        let mut before = self.values.clone();
        while let Some(item) = self.child(depth, None)? {
            if take.as_mut().is_some_and(|take| take(&item.value)) {
                self.values = before.clone();
            } else {
                if take.is_none() {
                    ENTRIES.check(items.len() + 1).map_err(|it| Fault::at(item.value.line, it))?;
                }
                before = self.values.clone();
                items.push(list.hold(item));
            }
        }
        list.value.data = Data::List(items.into());
        Ok(())
    }

    fn map(
        &mut self,
        map: &mut Built<'a>,
        depth: usize,
        mut take: Option<Take>,
    ) -> Result<(), Fault> {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        while let Some(key) = self.child(depth, None)? {
            let merges = key.merges;
            let key = map.hold(key);
            let Data::Text(name) = key.data else {
                return Err(Fault::at(key.line, key.mismatch("a key")));
            };
            let take = take.take_if(|_| depth == 0 && name == "items");
            let Some(value) = self.child(depth, take)? else { break };
            let value = map.hold(value);
            if merges {
                merged.push(value);
            } else {
                entries.push(Entry { key: name, line: key.line, value });
            }
        }
        if !merged.is_empty() {
            merge(&mut entries, &merged)?;
        }
        map.value.data = Data::Map(entries.into());
        Ok(())
    }
}

impl<'a> Built<'a> {
    /// Counts `child` as a part of this value.
    fn hold(&mut self, child: Self) -> Value<'a> {
        self.size += child.size;
        self.height = self.height.max(child.height + 1);
        child.value
    }
}

/// Adds the entries of the maps given under `<<`. The first to give a key wins.
fn merge<'a>(entries: &mut Vec<Entry<'a>>, merged: &[Value<'a>]) -> Result<(), Fault> {
    let mut keys: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
    let maps = merged.iter().flat_map(|value| match &value.data {
        Data::List(maps) => maps,
        _ => std::slice::from_ref(value),
    });
    for map in maps {
        let Data::Map(more) = &map.data else {
            return Err(Fault::at(map.line, map.mismatch("a map to merge")));
        };
        entries.extend(more.iter().filter(|entry| keys.insert(entry.key.clone())).cloned());
    }
    Ok(())
}

fn explain(error: &ScanError) -> String {
    let hint = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return NESTING.refusal(),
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
