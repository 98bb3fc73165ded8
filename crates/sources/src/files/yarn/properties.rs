//! A Hadoop configuration file as named values, each with its line.
//!
//! Nothing outside the file is read: no entity is expanded, no file included, and no variable
//! taken from the environment, which would be Allot's and not the ResourceManager's.

use std::collections::BTreeMap;

use allot_model::format::excerpt;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, escape};

use crate::files::diagnostic::Fault;
use crate::files::lines::Lines;

/// What the CapacityScheduler's keys start with.
pub(super) const PREFIX: &str = "yarn.scheduler.capacity.";

/// Hadoop's own limit.
const MOST_EXPANSIONS: usize = 20;
const MOST_EXPANDED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Properties(BTreeMap<String, Property>);

#[derive(Default)]
struct Property {
    name: String,
    value: Option<String>,
    is_final: String,
    line: usize,
}

impl Property {
    /// Where the text of a child element or an attribute goes.
    fn field(&mut self, name: &str) -> Option<&mut String> {
        match name {
            "name" => Some(&mut self.name),
            "value" => Some(self.value.get_or_insert_default()),
            "final" => Some(&mut self.is_final),
            _ => None,
        }
    }
}

/// The name of the document's first element.
pub(super) fn root_element(text: &str) -> Option<String> {
    let mut reader = Reader::from_str(text);
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) => {
                return Some(tag.local_name().into_inner().into());
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Properties, Fault> {
    let (mut reader, mut lines) = (Reader::from_str(text), Lines::new(text));
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser { properties: Properties::default(), open: Vec::new(), current: None };
    loop {
        let line = lines.at(reader.buffer_position() as usize);
        let event = reader.read_event().map_err(|error| {
            Fault::at(lines.at(reader.error_position() as usize), format!("not valid XML: {error}"))
        })?;
        let here = |message| Fault::at(line, message);
        match event {
            Event::Start(tag) => parser.start(&tag, line).map_err(here)?,
            Event::End(_) => parser.end(),
            Event::Text(text) => parser.text(&text),
            Event::CData(text) => parser.text(&text),
            Event::GeneralRef(reference) => parser.text(&resolve(&reference).map_err(here)?),
            Event::Eof if parser.open.is_empty() => return Ok(parser.properties),
            Event::Eof => {
                return Err(here("the file is cut off: it ends in the middle of its XML".into()));
            }
            _ => {}
        }
    }
}

fn resolve(reference: &BytesRef) -> Result<String, String> {
    let character = reference.resolve_char_ref().ok().flatten().map(String::from);
    character.or_else(|| resolve_xml_entity(reference).map(Into::into)).ok_or_else(|| {
        format!(
            "the entity `&{};` is not expanded; write its text in its place",
            excerpt(reference)
        )
    })
}

struct Parser {
    properties: Properties,
    /// The names of the open elements.
    open: Vec<String>,
    /// The open property, and how many elements were open around it.
    current: Option<(Property, usize)>,
}

impl Parser {
    fn start(&mut self, tag: &BytesStart, line: usize) -> Result<(), String> {
        crate::files::limits::NESTING.check(self.open.len())?;
        let name = tag.local_name().into_inner();
        if name == "include" {
            return Err("an included file is not read; put its properties in this one".into());
        }
        if name == "property" && self.current.is_none() {
            let mut property = Property { line, ..Property::default() };
            for attribute in tag.attributes() {
                let attribute = attribute.map_err(|error| format!("not valid XML: {error}"))?;
                let value = escape::unescape(&attribute.value)
                    .map_err(|error| format!("not valid XML: {error}"))?;
                if let Some(field) = property.field(attribute.key.into_inner()) {
                    *field = value.into();
                }
            }
            self.current = Some((property, self.open.len()));
        }
        self.open.push(name.into());
        Ok(())
    }

    fn text(&mut self, text: &str) {
        // Ambari nests further `<value>` elements in a property, which are not its value.
        if let Some((property, depth)) = &mut self.current
            && let Some([_, child]) = self.open.get(*depth..)
            && let Some(field) = property.field(child)
        {
            field.push_str(text);
        }
    }

    fn end(&mut self) {
        self.open.pop();
        let closed = self.current.take_if(|(_, depth)| *depth == self.open.len());
        // As in Hadoop, an empty value sets nothing, and the last one wins unless one is final.
        let Some((property, _)) =
            closed.filter(|(it, _)| it.value.as_ref().is_some_and(|it| !it.is_empty()))
        else {
            return;
        };
        let (name, all) = (property.name.trim().to_owned(), &mut self.properties.0);
        if all.get(&name).is_none_or(|earlier| earlier.is_final.trim() != "true") {
            all.insert(name, property);
        }
    }
}

impl Properties {
    /// The scheduler's keys that start with `start`, without it, and their lines.
    pub fn under<'a>(&'a self, start: &str) -> impl Iterator<Item = (&'a str, usize)> + use<'a> {
        let start = format!("{PREFIX}{start}");
        let from = self.0.range(start.clone()..);
        from.map_while(move |(key, property)| Some((key.strip_prefix(&start)?, property.line)))
    }

    /// The value of one of the scheduler's keys, trimmed and with its variables filled in, and its
    /// line. The error has the end of a sentence about the key.
    pub fn get(&self, key: &str) -> Option<(Result<String, String>, usize)> {
        let property = self.0.get(&format!("{PREFIX}{key}"))?;
        let value = self.expand(property.value.as_deref()?);
        Some((value.map(|value| value.trim().into()), property.line))
    }

    /// A key's value with its variables filled in and its spaces kept, as an ACL needs them.
    pub fn untrimmed(&self, key: &str) -> Option<String> {
        let written = Some(self.written(key)).filter(|value| !value.is_empty())?;
        Some(self.expand(written).unwrap_or_else(|_| written.into()))
    }

    /// A key's value as it stands in the file; empty if there is none.
    pub fn written(&self, key: &str) -> &str {
        self.0.get(&format!("{PREFIX}{key}")).and_then(|it| it.value.as_deref()).unwrap_or_default()
    }

    /// The keys that are not the scheduler's.
    pub fn others(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|key| !key.starts_with(PREFIX))
    }

    fn expand(&self, value: &str) -> Result<String, String> {
        let mut value = value.to_owned();
        for _ in 0..=MOST_EXPANSIONS {
            let Some((before, variable, after)) = first_variable(&value) else {
                return Ok(value);
            };
            let text = self.variable(variable).ok_or_else(|| {
                format!("uses `${{{}}}`, which this file does not define", excerpt(variable))
            })?;
            if value.len() + text.len() > MOST_EXPANDED_BYTES {
                return Err("is over 1 MiB once its variables are filled in".into());
            }
            value = [before, text, after].concat();
        }
        Err(format!("has variables that refer to each other, or more than {MOST_EXPANSIONS}"))
    }

    /// Another key's value, or the default of an environment variable.
    fn variable<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        match name.strip_prefix("env.") {
            Some(name) => name.split_once('-').map(|(_, default)| default),
            None => self.0.get(name)?.value.as_deref(),
        }
    }
}

/// The text before, within and after the first `${...}` that has no other in it.
fn first_variable(value: &str) -> Option<(&str, &str, &str)> {
    let start = value.find("${")?;
    let end = start + value[start..].find('}')?;
    let (before, variable) = value[..end].rsplit_once("${")?;
    Some((before, variable, &value[end + 1..]))
}
