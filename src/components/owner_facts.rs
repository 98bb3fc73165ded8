//! Fields that a cluster's owner (its own scheduler) reports, shown unchanged.

use allot_model::owner::ReportedField;

use crate::prelude::*;

pub fn fact_lines(given: &[ReportedField]) -> impl Iterator<Item = (String, AnyView)> {
    given.iter().map(|fact| (fact.title.clone(), text(fact.value.describe())))
}

/// A card of reported fields, if there are any.
pub fn fact_card(title: String, lines: Vec<(String, AnyView)>) -> AnyView {
    when(!lines.is_empty(), || card(title, nothing(), [facts(lines)]))
}
