//! Checks a `queues.yaml` by YuniKorn's own rules. An invalid field is reported and then reads as
//! absent, so that checking goes on and every problem is found.

mod placement;
pub(crate) mod queues;
mod user_limits;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;

use allot_formats::syntax::{TypeMismatch, Value, ValueKind};
use allot_formats::{Definitions, Location, suggestion};
use allot_model::format::{exact_named_amount, excerpt};
use allot_model::{Amount, ResourceName};

use super::{go_yaml, quantity};
use crate::yunikorn::files::config_map::ConfigLocation;
use crate::yunikorn::rest::Amounts;

/// The value of `key`, unless it is null. Case is ignored, since the JSON reply capitalises keys.
pub(crate) fn field<'v, 'a>(map: &'v Value<'a>, key: &str) -> Option<&'v Value<'a>> {
    let entry = map.entries().iter().find(|entry| entry.key.eq_ignore_ascii_case(key));
    entry.map(|entry| &entry.value).filter(|value| !value.is_null())
}

/// The items of the list under `key`; none if anything else is there.
pub(crate) fn items<'v, 'a>(map: &'v Value<'a>, key: &str) -> &'v [Value<'a>] {
    field(map, key).and_then(Value::list).unwrap_or_default()
}

/// The line of `key`, else of the map.
pub(super) fn line_of(map: &Value, key: &str) -> usize {
    let entry = map.entries().iter().find(|entry| entry.key.eq_ignore_ascii_case(key));
    entry.map_or(map.line, |entry| entry.line)
}

/// Amounts by YuniKorn's name for the resource.
#[derive(Clone, Default)]
pub(crate) struct ResourceAmounts(pub BTreeMap<String, Amount>);

impl ResourceAmounts {
    pub fn amounts(&self) -> Amounts {
        let clamp = |amount: Amount| amount.try_into().unwrap_or(i64::MAX);
        self.0.iter().map(|(name, &amount)| (name.as_str().into(), clamp(amount))).collect()
    }

    /// The first resource of which this has more than `bound` allows, as both amounts in words.
    pub fn excess(&self, bound: &Self) -> Option<(String, String)> {
        self.0.iter().find_map(|(name, &amount)| {
            let most = *bound.0.get(name).filter(|&&most| amount > most)?;
            let describe = |amount| match (name.as_str(), name.parse::<ResourceName>()) {
                ("vcore", _) => exact_named_amount(&ResourceName::cpu(), amount),
                ("cpu", _) | (_, Err(_)) => format!("{amount} `{}`", excerpt(name)),
                (_, Ok(resource)) => exact_named_amount(&resource, amount),
            };
            Some((describe(amount), describe(most)))
        })
    }

    /// The stricter of the two, for each resource that either names.
    pub fn within(&self, other: &Self) -> Self {
        let mut least = other.clone();
        for (name, &amount) in &self.0 {
            let limit = least.0.entry(name.clone()).or_insert(amount);
            *limit = amount.min(*limit);
        }
        least
    }

    pub fn add(&mut self, other: &Self) {
        for (name, amount) in &other.0 {
            *self.0.entry(name.clone()).or_default() += amount;
        }
    }
}

pub(crate) struct Validator<'d> {
    position: ConfigLocation,
    defs: &'d mut Definitions,
    /// Whether this is a `config` reply, where an unknown key may be a newer release's.
    is_reply: bool,
    /// From [`go_yaml::quoted_entries`]. YuniKorn refuses a number or a boolean in quotes.
    quoted: HashSet<(usize, String, String)>,
    /// The unknown keys of a reply, as `(file:line, description)`.
    pub unknown: Vec<(String, String)>,
    pub failed: bool,
}

impl<'d> Validator<'d> {
    /// `document` is parsed from `text`, whose lines are numbered from `first_line`.
    pub fn new(
        document: &Value,
        (text, first_line): (&str, usize),
        position: ConfigLocation,
        defs: &'d mut Definitions,
    ) -> Self {
        let is_reply = position.is_whole_file
            && (field(document, "checksum").is_some() || document.get("Partitions").is_some());
        let quoted =
            if is_reply { HashSet::new() } else { go_yaml::quoted_entries(text, first_line) };
        Self { position, defs, is_reply, quoted, unknown: Vec::new(), failed: false }
    }

    pub fn location(&self, line: usize) -> Location {
        self.position.location(line)
    }

    pub fn error(&mut self, line: usize, message: impl Display) {
        self.failed = true;
        self.defs.errors.add(self.location(line), self.position.locate(line, message));
    }

    pub fn warn(&mut self, line: usize, message: impl Display) {
        self.defs.warnings.add(self.location(line), self.position.locate(line, message));
    }

    /// Checks that `value` is a map with no keys but `known`, each once.
    pub fn keys(&mut self, value: &Value, what: &str, known: &[&str]) {
        if !matches!(value.data, ValueKind::Map(_)) {
            return self.error(value.line, value.mismatch(what));
        }
        let mut seen = HashSet::new();
        for entry in value.entries() {
            let key = excerpt(&entry.key);
            if !seen.insert(&entry.key) {
                self.error(entry.line, format!("`{key}` is given twice"));
            } else if self.is_reply {
                let is_known = known.iter().any(|known| known.eq_ignore_ascii_case(&entry.key));
                if !is_known && !entry.value.is_null() {
                    let location = self.defs.files.cite(self.location(entry.line));
                    self.unknown.push((location, format!("`{key}` in {what}")));
                }
            } else if !known.contains(&&*entry.key) {
                let lower = entry.key.to_lowercase();
                let hint = match known.contains(&lower.as_str()) {
                    true => format!("; write `{lower}`"),
                    false if lower == "statedumpfilepath" => "; only early releases had it".into(),
                    false => suggestion(&entry.key, known.iter().copied()),
                };
                self.error(entry.line, format!("YuniKorn has no key `{key}` in {what}{hint}"));
            }
        }
    }

    /// The map under `key`, with its own keys checked.
    pub fn map<'v, 'a>(
        &mut self,
        map: &'v Value<'a>,
        key: &str,
        known: &[&str],
    ) -> Option<&'v Value<'a>> {
        field(map, key).inspect(|value| self.keys(value, &format!("the map `{key}`"), known))
    }

    pub fn list<'v, 'a>(&mut self, map: &'v Value<'a>, key: &str) -> &'v [Value<'a>] {
        let items = |value: &'v Value<'a>| value.list().ok_or_else(|| value.mismatch("a list"));
        self.typed(map, key, items).unwrap_or_default()
    }

    pub fn text<'v>(&mut self, map: &'v Value, key: &str) -> &'v str {
        let text = |value: &'v Value| value.text().ok_or_else(|| value.mismatch("text"));
        self.typed(map, key, text).unwrap_or_default()
    }

    /// The items of a list of texts, each with its line.
    pub fn texts<'v>(&mut self, map: &'v Value, key: &str) -> Vec<(&'v str, usize)> {
        let mut texts = Vec::new();
        for item in self.list(map, key) {
            match item.text() {
                Some(text) => texts.push((text, item.line)),
                None => self.error(item.line, format!("`{key}`: {}", item.mismatch("text"))),
            }
        }
        texts
    }

    pub fn is_quoted(&self, map: &Value, key: &str) -> bool {
        let text = field(map, key).and_then(Value::text);
        text.is_some_and(|text| self.quoted.contains(&(line_of(map, key), key.into(), text.into())))
    }

    pub fn flag(&mut self, map: &Value, key: &str) -> bool {
        let is_quoted = self.is_quoted(map, key);
        let wanted = if is_quoted { "true or false with no quotes" } else { "true or false" };
        let read = |value: &Value| {
            let flag = value.text().and_then(|text| go_yaml::flag(text, is_quoted));
            flag.ok_or_else(|| value.mismatch(wanted))
        };
        self.typed(map, key, read).unwrap_or_default()
    }

    /// `maxapplications`, where 0 means none.
    pub fn max_applications(&mut self, map: &Value) -> Option<u64> {
        let key = "maxapplications";
        let is_quoted = self.is_quoted(map, key);
        let read = |value: &Value| match value.text().and_then(go_yaml::count) {
            Some(_) if is_quoted => Err(value.mismatch("a whole number with no quotes")),
            cap => cap.ok_or_else(|| value.mismatch("a whole number")),
        };
        self.typed(map, key, read).filter(|&cap| cap > 0)
    }

    /// The entries of a map of texts, each with its line.
    pub fn pairs<'v>(&mut self, map: &'v Value, key: &str) -> Vec<(&'v str, &'v str, usize)> {
        let Some(value) = field(map, key) else { return Vec::new() };
        if !matches!(value.data, ValueKind::Map(_)) {
            self.error(value.line, format!("`{key}`: {}", value.mismatch("a map")));
        }
        let (mut pairs, mut seen) = (Vec::new(), HashSet::new());
        for entry in value.entries() {
            if !seen.insert(&entry.key) {
                self.error(entry.line, format!("`{}` is given twice", excerpt(&entry.key)));
            }
            match entry.value.text() {
                None if !entry.value.is_null() => {
                    let cause = entry.value.mismatch("text");
                    self.error(entry.line, format!("`{}`: {cause}", excerpt(&entry.key)));
                }
                text => pairs.push((&*entry.key, text.unwrap_or_default(), entry.line)),
            }
        }
        pairs
    }

    pub fn amounts(&mut self, map: &Value, key: &str) -> ResourceAmounts {
        let mut amounts = ResourceAmounts::default();
        for (resource, text, line) in self.pairs(map, key) {
            match quantity(resource, text) {
                Ok(amount) => drop(amounts.0.insert(resource.into(), amount.unsigned_abs().into())),
                Err(cause) => self.error(line, format!("`{}`: {cause}", excerpt(resource))),
            }
        }
        amounts
    }

    fn typed<'v, 'a, T>(
        &mut self,
        map: &'v Value<'a>,
        key: &str,
        read: impl FnOnce(&'v Value<'a>) -> Result<T, TypeMismatch>,
    ) -> Option<T> {
        let value = field(map, key)?;
        read(value).map_err(|cause| self.error(value.line, format!("`{key}`: {cause}"))).ok()
    }
}
