//! The queues before and after a change, with a row for each resource whose figures differ.

use std::collections::BTreeSet;

use allot_model::owner::Figure;

use super::list::{List, list_params};
use crate::prelude::*;

/// A figure of a queue that has a column.
#[derive(Clone, Copy, PartialEq)]
enum QueueFigure {
    Amount(Figure),
    ResolvedMax,
    OwnMax,
}

const GUARANTEED: QueueFigure = QueueFigure::Amount(Figure::Guaranteed);
const HEADROOM: QueueFigure = QueueFigure::Amount(Figure::Headroom);
const USED: QueueFigure = QueueFigure::Amount(Figure::Used);
const LIMITS: [QueueFigure; 3] = [GUARANTEED, QueueFigure::ResolvedMax, QueueFigure::OwnMax];

impl QueueFigure {
    /// The exact value; `None` if the source hides it, or if it is only a share.
    fn value(self, row: &QueueRow, name: &ResourceName) -> Option<Limit> {
        match self {
            Self::Amount(figure) => row.amount(figure, name).map(Limit::AtMost),
            _ if row.lacks(Figure::Max) => None,
            Self::ResolvedMax => Some(row.resolved_max.get(name)),
            Self::OwnMax => Some(row.max.get(name)),
        }
    }

    fn text(self, row: &QueueRow, name: &ResourceName) -> String {
        match self {
            Self::Amount(figure) => row.amount_text(figure, name),
            Self::OwnMax if !row.lacks(Figure::Max) => format::limit(name, row.max.get(name)),
            Self::ResolvedMax | Self::OwnMax => row.max_text(name),
        }
    }

    /// The value and the text before the change and after it, where the queue exists.
    fn both(
        self,
        change: &QueueChange,
        name: &ResourceName,
    ) -> [Option<(Option<Limit>, String)>; 2] {
        [&change.before, &change.after]
            .map(|row| row.as_ref().map(|row| (self.value(row, name), self.text(row, name))))
    }

    fn differs(self, change: &QueueChange, name: &ResourceName) -> bool {
        let [before, after] = self.both(change, name);
        before != after
    }
}

/// One resource of one changed queue.
struct ChangedRow<'a> {
    change: &'a QueueChange,
    /// The queue after the change, or before it if the change removes it.
    queue: &'a QueueRow,
    resource: ResourceName,
    is_first: bool,
}

pub fn queues_card(answer: &WhatIf, is_open: bool, page_url: Option<&PageUrl>) -> AnyView {
    let mut rows = Vec::new();
    for change in &answer.queues {
        let Some(queue) = change.after.as_ref().or(change.before.as_ref()) else { continue };
        let each = resources(change).into_iter().enumerate();
        rows.extend(each.map(|(place, resource)| ChangedRow {
            change,
            queue,
            resource,
            is_first: place == 0,
        }));
    }
    let is_whole = |row: &&ChangedRow| row.queue.partition.is_none();
    let whole = rows
        .iter()
        .filter(is_whole)
        .filter(|row| QueueFigure::OwnMax.differs(row.change, &row.resource));
    let new_maxima: BTreeSet<_> =
        whole.map(|row| (row.queue.path.clone(), row.resource.clone())).collect();
    // A max across the cluster shows again on every partition, also where the queue has nothing.
    rows.retain(|row| {
        !(is_idle_partition(row)
            && new_maxima.contains(&(row.queue.path.clone(), row.resource.clone())))
    });
    // Changed limits come first: moving a node changes the headroom of nearly every queue.
    rows.sort_by_cached_key(|row| !any_differs(row.change, &LIMITS, &row.resource));
    // The root is guaranteed the whole cluster, but a namespace has no guarantee.
    let has_guarantees = !answer.has_namespaces
        && rows.iter().any(|row| {
            let mut sides = row.change.before.iter().chain(&row.change.after);
            sides.any(|side| GUARANTEED.value(side, &row.resource) != Some(Limit::AtMost(0)))
        });
    let (queue, max) = (nouns().queue, nouns().max.title());
    let list = List::new("Changed queues", list_params!("queue"), rows)
        .column(
            ("", &queue.title(), "name"),
            |row| row.queue.path.to_string(),
            |row| title(answer, row),
        )
        .column(
            ("", "Resource", "resource"),
            |row| row.resource.to_string(),
            |row| text(format::resource_title(&row.resource)),
        );
    let figures = [
        (GUARANTEED, "Guaranteed", "guaranteed"),
        (QueueFigure::ResolvedMax, max.as_str(), "max"),
        (HEADROOM, "Headroom", "headroom"),
        (USED, "Used", "used"),
    ];
    let figures =
        figures.into_iter().filter(|&(figure, ..)| has_guarantees || figure != GUARANTEED);
    let list = figures.fold(list, |list, (figure, title, key)| {
        list.column(
            ("num", title, key),
            move |row| figure.value(row.queue, &row.resource),
            move |row| figure_cell(row, figure),
        )
    });
    list.card(&format!("Changed figures of {}", queue.many), is_open, page_url)
}

/// Whether the row is of a partition where the queue uses nothing, and has no change of its own.
fn is_idle_partition(ChangedRow { change, queue, resource, .. }: &ChangedRow) -> bool {
    let (Some(before), Some(after)) = (&change.before, &change.after) else { return false };
    queue.partition.is_some()
        && (before.state, before.access) == (after.state, after.access)
        && [before, after].iter().all(|row| row.amount(Figure::Used, resource) == Some(0))
        && !any_differs(change, &[GUARANTEED, QueueFigure::OwnMax], resource)
}

fn title(answer: &WhatIf, row: &ChangedRow) -> AnyView {
    let ChangedRow { change, queue, resource, is_first } = row;
    let href = links::queue(&queue.path, queue.partition.as_ref(), Some(resource));
    let name = middle_ellipsis(answer.queue_name(&queue.path));
    let name = if change.before.is_some() { styled_link("", href, name) } else { name };
    let scope = muted(format!(" {}", scope_phrase(queue.partition.as_ref())));
    let terms = || all(change.term_changes().into_iter().map(note));
    all([name, scope, when(*is_first, || all([change_badges(change), terms()]))])
}

fn figure_cell(ChangedRow { change, resource, .. }: &ChangedRow, figure: QueueFigure) -> AnyView {
    // The queue's own max may change while an ancestor's lower max still decides the resolved one.
    let is_only_own = figure == QueueFigure::ResolvedMax
        && QueueFigure::OwnMax.differs(change, resource)
        && !figure.differs(change, resource);
    let own = when(is_only_own, || {
        span(
            "note",
            all([text("its own "), before_and_after(change, QueueFigure::OwnMax, resource)]),
        )
    });
    all([before_and_after(change, figure, resource), own])
}

/// The resources that get a row: main ones with any change, and others whose limits change. Never
/// empty.
fn resources(change: &QueueChange) -> Vec<ResourceName> {
    let capacity =
        sum_resources(change.before.iter().chain(&change.after).map(|row| &row.capacity));
    let main = main_resources(&capacity);
    let usage_differs = |name: &ResourceName| any_differs(change, &[HEADROOM, USED], name);
    let (mut shown, rest): (Vec<_>, Vec<_>) = capacity.present().into_iter().partition(|name| {
        any_differs(change, &LIMITS, name) || (main.contains(name) && usage_differs(name))
    });
    if shown.is_empty() {
        let other = rest.iter().find(|name| usage_differs(name)).or(rest.first());
        shown.push(other.cloned().unwrap_or_else(ResourceName::cpu));
    }
    shown
}

fn any_differs(change: &QueueChange, figures: &[QueueFigure], name: &ResourceName) -> bool {
    figures.iter().any(|figure| figure.differs(change, name))
}

fn before_and_after(change: &QueueChange, figure: QueueFigure, name: &ResourceName) -> AnyView {
    match figure.both(change, name) {
        [Some(before), Some(after)] if before != after => {
            let [before, after] = match (before.0, after.0) {
                (Some(Limit::AtMost(old)), Some(Limit::AtMost(new))) if before.1 == after.1 => {
                    let precision = format::Precision::comparing(name, &[old, new]);
                    [old, new].map(|amount| precision.amount(amount))
                }
                _ => [before.1, after.1],
            };
            all([muted(format!("{before} → ")), span("strong", text(after))])
        }
        [None, Some((_, words))] => span("strong", text(words)),
        [before, _] => muted(before.map(|(_, words)| words).unwrap_or_default()),
    }
}

/// Badges for the changes to a queue's existence, state and access.
fn change_badges(change: &QueueChange) -> AnyView {
    match (&change.before, &change.after) {
        (None, _) => badge("good", "new here"),
        (_, None) => badge("bad", "gone from here"),
        (Some(before), Some(after)) => all([
            when(before.state != after.state, || {
                badge("warn", format!("now {}", after.state.as_str()))
            }),
            when(before.access && !after.access, || badge("bad", "loses access")),
            when(!before.access && after.access, || badge("good", "gains access")),
            when(before.over.is_zero() && !after.over.is_zero(), || badge("bad", "now over max")),
        ]),
    }
}
