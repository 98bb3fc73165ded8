//! The two tables of a queue's form, whose fields are by scope and by resource.
//!
//! Invariant: every setting that has a value has a field, so that none is lost unseen.

use std::collections::BTreeSet;

use allot_core::{Cluster, query};
use allot_model::query::Window;
use allot_model::{PartitionName, ResourceName, format};
use leptos::prelude::*;

use super::settings::{DRIVERS, FACTOR, GUARANTEE, MAX, MINIMUM, Slot, USER_MAX};
use crate::components::form::Filled;
use crate::components::layout::*;
use crate::ssr::form_reader;

/// How many partitions and resources get fields although nothing is set for them.
const MOST_PARTITIONS: usize = 12;
const MOST_RESOURCES: usize = 6;

pub struct Grid<'a> {
    filled: &'a Filled<'a>,
    slots: BTreeSet<Slot>,
    /// `None`, which is across the cluster, comes first.
    scopes: Vec<Option<PartitionName>>,
    resources: Vec<ResourceName>,
    /// Whether the cluster has partitions that are not among `scopes`.
    is_cut: bool,
}

impl<'a> Grid<'a> {
    /// The `wanted` partition has fields in any case.
    pub fn new(filled: &'a Filled<'a>, cluster: &Cluster, wanted: Option<PartitionName>) -> Self {
        let slots = Slot::all_in(filled.values);
        let partitions = query::partitions(cluster, Window::first(MOST_PARTITIONS));
        let listed = partitions.items.into_iter().map(|row| row.name);
        let set = slots.iter().map(|slot| slot.partition.clone());
        let scopes = distinct([None, wanted].into_iter().chain(listed).chain(set));
        let known = form_reader::known_resources(cluster).into_iter().take(MOST_RESOURCES);
        let usual = [ResourceName::cpu(), ResourceName::memory()].into_iter().chain(known);
        let resources = distinct(usual.chain(slots.iter().filter_map(|it| it.resource.clone())));
        Self { filled, is_cut: scopes.len() as u64 <= partitions.total, slots, scopes, resources }
    }

    pub fn quotas(&self) -> AnyView {
        let head = ["Scope", "Setting", "Every resource"].map(|title| column("", title));
        let head = head.into_iter().chain(self.resources.iter().map(|it| column("", title(it))));
        let lines = self.scopes.iter().flat_map(|scope| {
            [(GUARANTEE, "Guarantee"), (MAX, "Max")].map(|(setting, words)| {
                let resources = [None].into_iter().chain(self.resources.iter().map(Some));
                let fields = resources.map(|resource| {
                    let of = resource.map_or("every resource", title);
                    let slot = Slot::new(setting, resource, scope.as_ref());
                    self.field(&slot, &format!("{words} of {of}"))
                });
                let cells = [cell("muted", text(words))].into_iter().chain(fields).collect();
                match setting {
                    GUARANTEE => row("", scope_title(scope), cells),
                    _ => row("continued", span("unseen", scope_title(scope)), cells),
                }
            })
        });
        let hint = "An amount (16, 64Gi), a percentage (40%) or, for a guarantee, a weight (3w). \
                    Empty is no guarantee, and no limit. A max of 0 forbids.";
        let cut = when(self.is_cut, || {
            text(" For another partition, open this form from the queue's page on that partition.")
        });
        let rows = table("Guarantees and maxima", head.collect(), lines.collect());
        block("grid", [rows, block("pad note", [text(hint), cut])])
    }

    /// Whether any limit on users or drivers is set.
    pub fn limits_users(&self) -> bool {
        self.slots.iter().any(|slot| ![GUARANTEE, MAX].contains(&slot.setting))
    }

    pub fn user_limits(&self) -> AnyView {
        let caps = self.resources.iter();
        let caps = caps.map(|it| (USER_MAX, Some(it), format!("{} of one user", title(it))));
        let others =
            [(MINIMUM, "User minimum"), (FACTOR, "User factor"), (DRIVERS, "Driver share")];
        let columns: Vec<_> =
            caps.chain(others.map(|(setting, words)| (setting, None, words.into()))).collect();
        let line = |scope: &Option<PartitionName>| {
            let fields = columns.iter().map(|(setting, resource, words)| {
                self.field(&Slot::new(setting, *resource, scope.as_ref()), words)
            });
            row("", scope_title(scope), fields.collect())
        };
        let head = columns.iter().map(|(_, _, words)| column("", words));
        let head = [column("", "Scope")].into_iter().chain(head).collect();
        let hint = "One user may hold at most these amounts, and the factor times the guarantee, \
                    but the minimum (25%) however many others wait. Drivers may hold their share \
                    (10%) of the guarantee.";
        let rows =
            table("Limits on users and drivers", head, self.scopes.iter().map(line).collect());
        block("grid", [rows, block("pad note", [text(hint)])])
    }

    /// A cell with the field of `slot`, and with its fault.
    fn field(&self, slot: &Slot, words: &str) -> AnyView {
        let (name, Filled { values, faults }) = (slot.name(), self.filled);
        let place = faults.iter().position(|fault| fault.field == name);
        let about = place.map(|place| format!("fault-{place}"));
        let cause = place.and_then(|place| faults.get(place)).map_or_else(nothing, |fault| {
            view! { <span id=about.clone() class="note wrong">{fault.cause.clone()}</span> }
                .into_any()
        });
        let label = match &slot.partition {
            Some(partition) => format!("{words} on {partition}"),
            None => format!("{words} across the cluster"),
        };
        let value = values.get(&name).map(str::to_owned);
        let input = view! {
            <input
                type="text"
                name=name
                value=value
                aria-label=label
                autofocus=place == Some(0)
                aria-invalid=place.map(|_| "true")
                aria-describedby=about
                autocomplete="off"
                spellcheck="false"
            />
        };
        cell("", block("field", [input.into_any(), cause]))
    }
}

fn title(resource: &ResourceName) -> &str {
    format::resource_title(resource)
}

fn scope_title(scope: &Option<PartitionName>) -> AnyView {
    match scope {
        Some(partition) => all([muted("On "), text(partition.as_str())]),
        None => text("Across the cluster"),
    }
}

/// Each once, where it first comes.
fn distinct<T: Clone + Ord>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    all.filter(|item| seen.insert(item.clone())).collect()
}
