//! Collects the figures that another scheduler reports, which Allot shows but does not compute.

use allot_model::owner::{FieldValue, ReportedField};

/// A field's key, which is the scheduler's own name for it, and its title.
pub(crate) type FieldName<'a> = (&'a str, &'a str);

/// Fields in the order in which to show them. An absent value or an empty text adds none.
#[derive(Default)]
pub(crate) struct ReportedFields(pub Vec<ReportedField>);

impl ReportedFields {
    pub fn add(&mut self, (key, title): FieldName, value: impl Into<Option<FieldValue>>) {
        self.0.extend(value.into().map(|value| ReportedField::new(key, title, value)));
    }

    pub fn text<'a>(&mut self, name: FieldName, text: impl Into<Option<&'a str>>) {
        let text = text.into().filter(|text| !text.is_empty());
        self.add(name, text.map(|text| FieldValue::Text(text.into())));
    }
}
