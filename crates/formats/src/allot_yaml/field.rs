//! Reads typed values from an `allot.yaml`. `None` means absent, or invalid and already reported,
//! so callers go on with a default and the next mistake is found in the same run.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::str::FromStr;

use allot_core::nearest;
use allot_model::format::excerpt;
use allot_model::{PartitionName, Resources, typed_amount};

use crate::syntax::{Value, ValueKind};
use crate::{Definitions, FileId, Location};

/// A value, with the key that it stands under. A list's items stand under the list's key.
#[derive(Clone, Copy)]
pub(super) struct Field<'v> {
    pub key: &'v str,
    pub value: &'v Value<'v>,
}

impl Field<'_> {
    pub fn is_map(self) -> bool {
        matches!(self.value.data, ValueKind::Map(_))
    }
}

/// A map with a fixed set of keys.
pub(super) struct Mapping<'v> {
    whole: Field<'v>,
    fields: Vec<Field<'v>>,
}

impl<'v> Mapping<'v> {
    /// The field called `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<Field<'v>> {
        self.fields.iter().copied().find(|field| field.key == key && !field.value.is_null())
    }
}

pub(super) struct FieldReader<'d> {
    pub file: FileId,
    pub defs: &'d mut Definitions,
}

impl FieldReader<'_> {
    pub fn location(&self, field: Field) -> Location {
        self.file.line(field.value.line)
    }

    pub fn error(&mut self, field: Field, cause: impl Display) {
        self.defs.errors.add(self.location(field), format!("{}: {cause}", excerpt(field.key)));
    }

    pub fn check<T>(&mut self, field: Field, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|cause| self.error(field, cause)).ok()
    }

    /// The entries of a map with keys of the writer's choice, each with its key's line.
    fn entries<'v>(&mut self, field: Field<'v>) -> Option<Vec<(Field<'v>, Location)>> {
        let ValueKind::Map(entries) = &field.value.data else {
            return self.check(field, Err(field.value.mismatch("a map")));
        };
        let mut first_lines = HashMap::new();
        let mut fields = Vec::new();
        for entry in entries.iter() {
            let location = self.file.line(entry.line);
            match first_lines.insert(&entry.key, entry.line) {
                None => fields.push((Field { key: &entry.key, value: &entry.value }, location)),
                Some(line) => {
                    let key = excerpt(&entry.key);
                    let message = format!("`{key}` is already given on line {line}");
                    self.defs.error_hiding_config(location, message);
                }
            }
        }
        Some(fields)
    }

    pub fn mapping<'v>(&mut self, whole: Field<'v>, keys: &[&'static str]) -> Option<Mapping<'v>> {
        let (mut fields, mut guessed) = (Vec::new(), Vec::new());
        for (field, location) in self.entries(whole)? {
            if keys.contains(&field.key) {
                fields.push(field);
                continue;
            }
            let hint = match nearest(field.key, keys.iter().copied()) {
                // A misspelt key is read as the nearest known one, so that one typo gives one
                // error.
                Some(key) => {
                    guessed.push(Field { key, ..field });
                    format!("did you mean `{key}`?")
                }
                None => format!("the keys here are {}", keys.join(", ")),
            };
            self.defs.errors.add(location, format!("unknown key `{}`; {hint}", excerpt(field.key)));
        }
        fields.extend(guessed);
        Some(Mapping { whole, fields })
    }

    pub fn required<'v>(&mut self, mapping: &Mapping<'v>, key: &str) -> Option<Field<'v>> {
        let field = mapping.get(key).ok_or_else(|| format!("an entry has no `{key}`"));
        self.check(mapping.whole, field)
    }

    /// A map whose keys are names of type `K`, without the entries for which `read` has no value.
    pub fn map<K: FromStr<Err: Display> + Ord, T>(
        &mut self,
        field: Option<Field>,
        mut read: impl FnMut(&mut Self, &K, Field) -> Option<T>,
    ) -> BTreeMap<K, T> {
        let entries = field.and_then(|field| self.entries(field)).unwrap_or_default();
        let pairs = entries.into_iter().filter_map(|(entry, location)| {
            let key =
                entry.key.parse().map_err(|error| self.defs.errors.add(location, error)).ok()?;
            read(self, &key, entry).map(|value| (key, value))
        });
        pairs.collect()
    }

    /// Reads every item of a list, and gives them if none failed. An absent list is empty.
    pub fn each<T>(
        &mut self,
        field: Option<Field>,
        mut read: impl FnMut(&mut Self, Field) -> Option<T>,
    ) -> Option<Vec<T>> {
        let Some(field) = field else { return Some(Vec::new()) };
        let items =
            self.check(field, field.value.list().ok_or_else(|| field.value.mismatch("a list")))?;
        let results: Vec<_> =
            items.iter().map(|value| read(self, Field { value, ..field })).collect();
        results.into_iter().collect()
    }

    /// Reads a list, or a single value as a list of one.
    pub fn one_or_more<T>(
        &mut self,
        field: Option<Field>,
        mut read: impl FnMut(&mut Self, Field) -> Option<T>,
    ) -> Vec<T> {
        let Some(field) = field else { return Vec::new() };
        let items = field.value.one_or_more().iter();
        items.filter_map(|value| read(self, Field { value, ..field })).collect()
    }

    pub fn scalar<T, E: Display>(
        &mut self,
        field: Option<Field>,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let field = field?;
        let text = field.value.text().ok_or_else(|| field.value.mismatch("a single value"));
        let text = self.check(field, text)?;
        self.check(field, parse(text))
    }

    pub fn parse<T: FromStr<Err: Display>>(&mut self, field: Option<Field>) -> Option<T> {
        self.scalar(field, str::parse)
    }

    /// Text that names something, and so is not blank.
    pub fn name(&mut self, field: Option<Field>) -> Option<String> {
        self.scalar(field, |text| match text.trim() {
            "" => Err("it is empty"),
            _ => Ok(text.into()),
        })
    }

    /// A name that may end in `*`.
    pub fn name_pattern(&mut self, field: Field) -> Option<String> {
        let name = self.name(Some(field))?;
        if name.strip_suffix('*').unwrap_or(&name).contains('*') {
            self.error(field, format!("`{}` may have `*` only at its end", excerpt(&name)));
        }
        Some(name)
    }

    pub fn flag(&mut self, field: Option<Field>) -> Option<bool> {
        self.check(field?, field?.value.flag())
    }

    /// The one of `all` whose `word` is the field's text.
    pub fn choice<T: Copy, const N: usize>(
        &mut self,
        field: Option<Field>,
        all: [T; N],
        word: fn(T) -> &'static str,
    ) -> Option<T> {
        self.scalar(field, |text| {
            let unknown =
                || format!("`{}` is not one of {}", excerpt(text), all.map(word).join(", "));
            all.into_iter().find(|&choice| word(choice) == text).ok_or_else(unknown)
        })
    }

    /// A map of labels or tags. A value is empty after a bare `key:`, as in Kubernetes.
    pub fn labels<K: FromStr<Err: Display> + Ord>(
        &mut self,
        field: Option<Field>,
    ) -> BTreeMap<K, String> {
        self.map(field, |reader, _, value| match value.value.data {
            ValueKind::Omitted => Some(String::new()),
            _ => reader.parse(Some(value)),
        })
    }

    pub fn count(&mut self, field: Option<Field>) -> Option<u32> {
        self.check(field?, field?.value.integer("a whole number from 0 to 4,294,967,295"))
    }

    pub fn partitions(&mut self, field: Option<Field>) -> Vec<PartitionName> {
        self.one_or_more(field, |reader, name| reader.parse(Some(name)))
    }

    pub fn resources(&mut self, field: Option<Field>) -> Resources {
        let amounts = self.map(field, |reader, resource, amount| {
            reader.scalar(Some(amount), |text| typed_amount::parse(text, resource))
        });
        amounts.into_iter().collect()
    }
}
