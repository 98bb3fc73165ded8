//! A Hadoop configuration file as named values, each with its line.
//!
//! Nothing outside the file is read: no entity is expanded, no file included, and no variable
//! taken from the environment, which would be Allot's and not the ResourceManager's.

use std::collections::BTreeMap;

use allot_formats::FileError;
use allot_formats::limits::{LimitExceeded, NESTING};
use allot_formats::syntax::LineCounter;
use allot_model::format::excerpt;
use quick_xml::Reader;
use quick_xml::escape::{self, resolve_xml_entity};
use quick_xml::events::{BytesRef, BytesStart, Event};

use super::setting_error::SettingError;

/// What the CapacityScheduler's keys start with.
pub(crate) const PREFIX: &str = "yarn.scheduler.capacity.";

/// Hadoop's own limit on variable substitutions in one value.
pub(super) const MAX_EXPANSIONS: usize = 20;
const MAX_EXPANDED_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
enum XmlError {
    #[error("not valid XML: {0}")]
    Malformed(Box<dyn std::error::Error>),
    #[error("the file is cut off: it ends in the middle of its XML")]
    Truncated,
    #[error("the entity `&{0};` is not expanded; write its text in its place")]
    Entity(String),
    #[error("an included file is not read; put its properties in this one")]
    Include,
    #[error(transparent)]
    TooDeep(#[from] LimitExceeded),
}

fn malformed(error: impl std::error::Error + 'static) -> XmlError {
    XmlError::Malformed(error.into())
}

#[derive(Default)]
pub(crate) struct Properties(BTreeMap<String, Property>);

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

pub(crate) fn root_element(text: &str) -> Option<String> {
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

pub(crate) fn parse(text: &str) -> Result<Properties, FileError> {
    let (mut reader, mut lines) = (Reader::from_str(text), LineCounter::new(text));
    reader.config_mut().expand_empty_elements = true;
    let mut parser = PropertyParser::default();
    loop {
        let line = lines.at(reader.buffer_position() as usize);
        let event = reader.read_event().map_err(|error| {
            FileError::at(lines.at(reader.error_position() as usize), malformed(error))
        })?;
        let here = |error: XmlError| FileError::at(line, error);
        match event {
            Event::Start(tag) => parser.start(&tag, line).map_err(here)?,
            Event::End(_) => parser.end(),
            Event::Text(text) => parser.text(&text),
            Event::CData(text) => parser.text(&text),
            Event::GeneralRef(reference) => parser.text(&resolve(&reference).map_err(here)?),
            Event::Eof if parser.open.is_empty() => return Ok(parser.properties),
            Event::Eof => return Err(here(XmlError::Truncated)),
            _ => {}
        }
    }
}

fn resolve(reference: &BytesRef) -> Result<String, XmlError> {
    let character = reference.resolve_char_ref().ok().flatten().map(String::from);
    character
        .or_else(|| resolve_xml_entity(reference).map(Into::into))
        .ok_or_else(|| XmlError::Entity(excerpt(reference)))
}

#[derive(Default)]
struct PropertyParser {
    properties: Properties,
    /// The names of the open elements, outermost first.
    open: Vec<String>,
    /// The open property, and how many elements were open around it.
    current: Option<(Property, usize)>,
}

impl PropertyParser {
    fn start(&mut self, tag: &BytesStart, line: usize) -> Result<(), XmlError> {
        NESTING.check(self.open.len())?;
        let name = tag.local_name().into_inner();
        if name == "include" {
            return Err(XmlError::Include);
        }
        if name == "property" && self.current.is_none() {
            let mut property = Property { line, ..Property::default() };
            for attribute in tag.attributes() {
                let attribute = attribute.map_err(malformed)?;
                let value = escape::unescape(&attribute.value).map_err(malformed)?;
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
        if let Some((property, _)) = closed {
            self.properties.add(property);
        }
    }
}

impl Properties {
    pub(super) fn set(&mut self, name: &str, value: &str, line: usize) {
        self.add(Property {
            name: name.into(),
            value: Some(value.into()),
            line,
            ..Property::default()
        });
    }

    /// As in Hadoop, an empty value sets nothing, and the last one wins unless one is final.
    fn add(&mut self, property: Property) {
        let has_value = property.value.as_ref().is_some_and(|value| !value.is_empty());
        let name = property.name.trim().to_owned();
        if has_value && self.0.get(&name).is_none_or(|earlier| earlier.is_final.trim() != "true") {
            self.0.insert(name, property);
        }
    }

    /// The scheduler's keys that begin with `start`, with that part removed, and their lines.
    pub fn under<'a>(&'a self, start: &str) -> impl Iterator<Item = (&'a str, usize)> + use<'a> {
        let start = format!("{PREFIX}{start}");
        let from = self.0.range(start.clone()..);
        from.map_while(move |(key, property)| Some((key.strip_prefix(&start)?, property.line)))
    }

    pub fn has_under(&self, start: &str) -> bool {
        self.under(start).next().is_some()
    }

    /// The value of one of the scheduler's keys, trimmed and with its variables filled in, and its
    /// line.
    pub fn get(&self, key: &str) -> Option<(Result<String, SettingError>, usize)> {
        self.get_by_name(&format!("{PREFIX}{key}"))
    }

    /// As [`Self::get`], for any key by its whole name.
    pub fn get_by_name(&self, name: &str) -> Option<(Result<String, SettingError>, usize)> {
        let property = self.0.get(name)?;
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
        let property = self.0.get(&format!("{PREFIX}{key}"));
        property.and_then(|property| property.value.as_deref()).unwrap_or_default()
    }

    /// The keys that are not the scheduler's.
    pub fn others(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|key| !key.starts_with(PREFIX))
    }

    fn expand(&self, value: &str) -> Result<String, SettingError> {
        let mut value = value.to_owned();
        for _ in 0..=MAX_EXPANSIONS {
            let Some((before, variable, after)) = first_variable(&value) else {
                return Ok(value);
            };
            let undefined = || SettingError::UndefinedVariable(variable.into());
            let text = self.variable(variable).ok_or_else(undefined)?;
            if value.len() + text.len() > MAX_EXPANDED_BYTES {
                return Err(SettingError::ExpansionTooLarge);
            }
            value = [before, text, after].concat();
        }
        Err(SettingError::TooManyVariables)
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

/// A whole number, which Hadoop also reads in hexadecimal.
pub(super) fn parse_integer(text: &str) -> Option<i64> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// A finite number, as Java reads a float: it may end in `f` or `d`.
pub(super) fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim();
    text.strip_suffix(['f', 'F', 'd', 'D'])
        .unwrap_or(text)
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}
