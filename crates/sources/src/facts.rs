//! Collects the figures that another scheduler reports, which Allot shows but does not compute.

use allot_model::owner::{Fact, FactValue};

/// A fact's key, which is the scheduler's own name for it, and its title.
pub(crate) type FactName<'a> = (&'a str, &'a str);

/// Facts in the order in which to show them. An absent value or an empty text adds none.
#[derive(Default)]
pub(crate) struct Facts(pub Vec<Fact>);

impl Facts {
    pub fn add(&mut self, (key, title): FactName, value: impl Into<Option<FactValue>>) {
        self.0.extend(value.into().map(|value| Fact::new(key, title, value)));
    }

    pub fn text<'a>(&mut self, name: FactName, text: impl Into<Option<&'a str>>) {
        let text = text.into().filter(|text| !text.is_empty());
        self.add(name, text.map(|text| FactValue::Text(text.into())));
    }
}
