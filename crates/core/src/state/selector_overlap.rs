//! What two selectors say of each other, judged from their text alone and not from any nodes.

use allot_model::Selector;
use allot_model::selector::{Operator, Requirement};

/// Whether two selectors need a label in common and one node could satisfy both.
pub(crate) fn overlap(one: &Selector, other: &Selector) -> bool {
    requires(&one.requirements().iter().collect::<Vec<_>>(), other)
}

/// Whether `asked` needs a label that `defining` needs too, and one node could satisfy both.
pub(crate) fn requires(asked: &[&Requirement], defining: &Selector) -> bool {
    let needs_label = |requirement: &Requirement| !requirement.test.accepts(None);
    let shared = |own: &Requirement| {
        needs_label(own) && asked.iter().any(|r| r.key == own.key && needs_label(r))
    };
    let compatible = |own: &Requirement| {
        let all = asked.iter().copied().chain(defining.requirements());
        satisfiable(&all.filter(|r| r.key == own.key).map(|r| &r.test).collect::<Vec<_>>())
    };
    defining.requirements().iter().any(shared) && defining.requirements().iter().all(compatible)
}

/// Whether some value, or none, passes all of these tests of one label.
fn satisfiable(tests: &[&Operator]) -> bool {
    let passes = |value: Option<&str>| tests.iter().all(|test| test.accepts(value));
    tests.iter().all(|test| match test {
        Operator::In(values) => values.iter().any(|value| passes(Some(value))),
        Operator::Absent => passes(None),
        Operator::Below(bound) => tests.iter().all(
            |other| !matches!(other, Operator::Above(floor) if floor.saturating_add(1) >= *bound),
        ),
        Operator::Exists | Operator::NotIn(_) | Operator::Above(_) => true,
    })
}
