//! The two tables of inputs in a queue's form: quotas, and limits on users. A row is a scope (a
//! partition or the whole cluster), and most columns are resources.
//!
//! Invariant: every setting that has a value has a field, so that none is lost unseen.

use std::collections::BTreeSet;

use allot_model::format::resource_title as title;

use super::settings::{
    DRIVER_SHARE, GUARANTEE, MAX, SettingKey, USER_FACTOR, USER_MAX, USER_MIN_PERCENT,
};
use crate::prelude::*;
use crate::ssr::form_reader;

/// How many partitions and resources get fields although nothing is set for them.
const MAX_PARTITIONS: usize = 12;
const MAX_RESOURCES: usize = 6;

pub struct LimitGrid<'a> {
    form_state: &'a FormState<'a>,
    keys: BTreeSet<SettingKey>,
    /// `None`, which stands for the whole cluster, comes first.
    scopes: Vec<Option<PartitionName>>,
    resources: Vec<ResourceName>,
    /// Whether the cluster has partitions that are not among `scopes`.
    is_truncated: bool,
}

impl<'a> LimitGrid<'a> {
    /// The `wanted` partition gets fields even if it is beyond `MAX_PARTITIONS`.
    pub fn new(
        form_state: &'a FormState<'a>,
        cluster: &Cluster,
        wanted: Option<PartitionName>,
    ) -> Self {
        let keys = SettingKey::all_in(form_state.values);
        let partitions = query::partitions(cluster, Paging::first(MAX_PARTITIONS));
        let listed = partitions.items.into_iter().map(|row| row.name);
        let set = keys.iter().map(|key| key.partition.clone());
        let scopes = distinct([None, wanted].into_iter().chain(listed).chain(set));
        let known = form_reader::known_resources(cluster).into_iter().take(MAX_RESOURCES);
        let usual = [ResourceName::cpu(), ResourceName::memory()].into_iter().chain(known);
        let resources = distinct(usual.chain(keys.iter().filter_map(|key| key.resource.clone())));
        let is_truncated = scopes.len() as u64 <= partitions.total;
        Self { form_state, keys, scopes, resources, is_truncated }
    }

    pub fn quotas(&self) -> AnyView {
        let mut head = columns(&["Scope", "Setting", "Every resource"], &[]);
        head.extend(self.resources.iter().map(|resource| column("", title(resource))));
        let lines = self.scopes.iter().flat_map(|scope| {
            [(GUARANTEE, "Guarantee"), (MAX, "Max")].map(|(setting, words)| {
                let resources = [None].into_iter().chain(self.resources.iter().map(Some));
                let fields = resources.map(|resource| {
                    let of = resource.map_or("every resource", title);
                    let key = SettingKey::new(setting, resource, scope.as_ref());
                    self.field(&key, &format!("{words} of {of}"))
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
        let cut = when(self.is_truncated, || {
            text(" For another partition, open this form from the queue's page on that partition.")
        });
        let rows = table("Guarantees and maxima", head, lines);
        block("grid", [rows, block("pad note", [text(hint), cut])])
    }

    /// Whether any limit on users or drivers is set.
    pub fn limits_users(&self) -> bool {
        self.keys.iter().any(|key| ![GUARANTEE, MAX].contains(&key.setting))
    }

    pub fn user_limits(&self) -> AnyView {
        let cap = |name| (USER_MAX, Some(name), format!("{} of one user", title(name)));
        let caps = self.resources.iter().map(cap);
        let others = [
            (USER_MIN_PERCENT, "User minimum"),
            (USER_FACTOR, "User factor"),
            (DRIVER_SHARE, "Driver share"),
        ];
        let columns: Vec<_> =
            caps.chain(others.map(|(setting, words)| (setting, None, words.into()))).collect();
        let table_row = |scope: &Option<PartitionName>| {
            let fields = columns.iter().map(|(setting, resource, words)| {
                self.field(&SettingKey::new(setting, *resource, scope.as_ref()), words)
            });
            row("", scope_title(scope), fields.collect())
        };
        let head = columns.iter().map(|(_, _, words)| column("", words));
        let head = [column("", "Scope")].into_iter().chain(head).collect();
        let hint = "One user may hold at most these amounts, and the factor times the guarantee, \
                    but the minimum (25%) however many others wait. Drivers may hold their share \
                    (10%) of the guarantee.";
        let rows = table("Limits on users and drivers", head, self.scopes.iter().map(table_row));
        block("grid", [rows, block("pad note", [text(hint)])])
    }

    /// A table cell with the input for `key`, and its error.
    fn field(&self, key: &SettingKey, words: &str) -> AnyView {
        let (name, FormState { values, errors }) = (key.name(), self.form_state);
        let place = errors.iter().position(|error| error.field == name);
        let about = place.map(|place| format!("fault-{place}"));
        let cause = place.and_then(|place| errors.get(place)).map_or_else(nothing, |error| {
            view! { <span id=about.clone() class="note wrong">{error.cause.clone()}</span> }
                .into_any()
        });
        let label = format!("{words} {}", scope_phrase(key.partition.as_ref()));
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

fn scope_title(scope: &Option<PartitionName>) -> AnyView {
    match scope {
        Some(partition) => all([muted("On "), text(partition.as_str())]),
        None => text("Across the cluster"),
    }
}

/// Drops repeated items, and keeps the order.
fn distinct<T: Clone + Ord>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    all.filter(|item| seen.insert(item.clone())).collect()
}
