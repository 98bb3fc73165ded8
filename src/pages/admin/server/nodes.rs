//! The form that changes nodes, and the list of what admins have set on them.
//!
//! The form holds the fields of every action. The style sheet shows those of the chosen one.

use allot_model::admin::{Edit, NodeSelection};
use allot_model::change::{ChangeError, WhatIfChange};
use allot_model::format::{count, excerpt};
use allot_model::{Labels, SelectorError};

use super::{AdminAction, AdminRequest, action_column, change_button, change_form, override_chips};
use crate::components::work_form::server::field_choices;
use crate::prelude::*;
use crate::ssr::form_reader;

/// Each action's name, its title, and what it does.
const ACTIONS: [(&str, &str, &str); 6] = [
    ("assign", "Assign", "Puts them in a partition, whatever their labels. Their work moves too."),
    ("unassign", "Unassign", "Lets their labels choose their partition again."),
    ("label", "Label", "These labels outlast whatever the nodes report."),
    ("cordon", "Cordon", "Keeps new work off them. What runs there goes on."),
    ("uncordon", "Uncordon", "Lets them take work again."),
    ("reset", "Reset", "Drops all that admins have set on them."),
];

/// Why the selector or the labels of the form are not valid.
#[derive(Debug, thiserror::Error)]
enum NodeFormError {
    #[error(transparent)]
    Selector(#[from] SelectorError),
    #[error("no node matches it. Keys and values are case-sensitive")]
    NoMatch,
    #[error("{0}")]
    Label(ChangeError),
    #[error("`{}` is given twice", excerpt(.0.as_str()))]
    DuplicateLabel(LabelKey),
}

pub fn read(fields: &mut FormReader, cluster: &Cluster) -> Option<Edit> {
    let nodes = nodes(fields, cluster);
    match fields.values.get("action").unwrap_or_default() {
        "assign" => {
            let partition = fields.require("to", |name| form_reader::partition(name, cluster));
            Some(Edit::Assign { nodes: nodes?, partition: partition? })
        }
        "label" => {
            let (set, remove) = fields.require("labels", labels)?;
            Some(Edit::Label { nodes: nodes?, set, remove })
        }
        "unassign" => Some(Edit::Unassign { nodes: nodes? }),
        "cordon" => Some(Edit::Cordon { nodes: nodes? }),
        "uncordon" => Some(Edit::Uncordon { nodes: nodes? }),
        "reset" => Some(Edit::Reset { nodes: nodes? }),
        _ => {
            fields.errors.push(field_error("", "choose what to do with the nodes"));
            None
        }
    }
}

fn nodes(fields: &mut FormReader, cluster: &Cluster) -> Option<NodeSelection> {
    let given = |name| fields.values.get(name).filter(|text| !text.trim().is_empty());
    let problem = match (given("names"), given("selector")) {
        (Some(list), None) => return Some(NodeSelection::Names(names(list, cluster))),
        (None, Some(_)) => return fields.read("selector", |text| matching(text, cluster)),
        (None, None) => field_error("names", "name some nodes, or give a selector"),
        (Some(_), Some(_)) => field_error("selector", "give names or a selector, not both"),
    };
    fields.errors.push(problem);
    None
}

/// Parses a list of node names. A line is split at commas and spaces, unless it is itself a known
/// name.
fn names(list: &str, cluster: &Cluster) -> Vec<String> {
    let of_line = |line: &str| -> Vec<String> {
        if cluster.has_node(line) || cluster.overrides_on(line).is_some() {
            return vec![line.into()];
        }
        comma_separated(line).flat_map(str::split_whitespace).map(Into::into).collect()
    };
    list.lines().flat_map(of_line).collect()
}

fn matching(text: &str, cluster: &Cluster) -> Result<NodeSelection, NodeFormError> {
    let selector = links::parse_selector(text)?;
    let filter = NodeFilter { selector: selector.clone(), ..NodeFilter::default() };
    match crate::ssr::count_nodes(cluster, &filter) {
        Ok(1..) => Ok(NodeSelection::Selector(selector)),
        _ => Err(NodeFormError::NoMatch),
    }
}

/// Parses `KEY=VALUE` and `KEY-` items into the labels to set and the keys to remove.
fn labels(list: &str) -> Result<(Labels, Vec<LabelKey>), NodeFormError> {
    let (mut set, mut remove) = (Labels::new(), Vec::new());
    // A value may contain spaces, so an item is split at them only if each word is a label.
    let is_label = |word: &str| word.contains('=') || word.ends_with('-');
    let each = comma_separated(list).flat_map(|item| match item.split_whitespace().all(is_label) {
        true => item.split_whitespace().collect(),
        false => vec![item],
    });
    for label in each {
        let WhatIfChange::Label(_, key, value) =
            format!("label node any with {label}").parse().map_err(NodeFormError::Label)?
        else {
            continue;
        };
        if set.contains_key(&key) || remove.contains(&key) {
            return Err(NodeFormError::DuplicateLabel(key));
        }
        match value {
            Some(value) => _ = set.insert(key, value),
            None => remove.push(key),
        }
    }
    Ok((set, remove))
}

/// A node's name, as a link if the node has registered.
pub fn node_name(cluster: &Cluster, name: &str) -> AnyView {
    if cluster.has_node(name) { node_link(name) } else { middle_ellipsis(name) }
}

/// The form's values when `/nodes` links here with its filters. Filters that no selector can
/// express are turned into a list of names, so that the form covers just the nodes that were
/// listed.
fn initial_values(params: &Params, cluster: &Cluster) -> Result<Params, QueryError> {
    let selector = links::selector_param(params).unwrap_or_default();
    let is_search = !cluster.search_words(&selector).is_empty();
    let needs_names =
        |(name, _): &(&str, &str)| links::NODE_FILTERS[usize::from(!is_search)..].contains(name);
    let Some((filter, _)) = params.iter().find(needs_names) else {
        return Ok(params.clone());
    };
    let (wanted, most) = (NodeFilter::from_params(params)?, Paging::MAX_LIMIT);
    let list = query::nodes(cluster, &wanted, &NodeOrder::default(), Paging::first(most))?;
    if list.total > most as u64 {
        let most = integer(most as u128);
        let cause = format!("More than {most} nodes match, so choose them by a selector alone");
        return Err(QueryError::bad(filter, cause));
    }
    let names: Vec<_> = list.items.iter().map(|node| node.name.as_str()).collect();
    Ok(params.without("selector").with("names", names.join("\n")))
}

pub fn form_card(request: &AdminRequest) -> Result<AnyView, QueryError> {
    let values = match request.sent() {
        Some(values) => values.clone(),
        None => initial_values(&request.page_url.params, request.cluster())?,
    };
    let form_state = FormState { values: &values, ..request.form_state() };
    let partitions = field_choices(request.cluster())?.partitions;
    let chosen = ACTIONS.iter().find(|action| Some(action.0) == values.get("action"));
    let chosen = chosen.unwrap_or(&ACTIONS[0]).0;
    let radios = ACTIONS.map(|(name, title, _)| {
        view! { <label><input type="radio" name="action" value=name checked=name == chosen />{title}</label> }
            .into_any()
    });
    let of_action = |name: &'static str, content: AnyView| {
        view! { <div data-action=name>{content}</div> }.into_any()
    };
    let hint = "One on each line, or separated by commas. They need not have registered yet.";
    let selector_hint = "All that match now, such as zone in (a,b), !spot.";
    let labels_hint = "KEY=VALUE sets one and KEY- removes one: zone=b, spot-.";
    let partition = form_state.field(
        Field::text("to", &format!("To {}", nouns().partition), ""),
        "",
        &partitions,
    );
    let fields = [
        text_area(&form_state, Field::text("names", "Names", ""), hint),
        form_state.input("selector", "Or a selector", "", selector_hint),
        of_action("assign", partition),
        of_action("label", form_state.input("labels", "Labels", "", labels_hint)),
    ];
    let meanings = ACTIONS.map(|(name, _, meaning)| of_action(name, muted(meaning)));
    let content = view! {
        <div class="card-head">
            <h2>"Change nodes"</h2>
            <div class="switch" role="radiogroup" aria-label="Action">{all(radios)}</div>
        </div>
        {block("fields", fields)}
        {actions("Preview", true, all(meanings))}
    };
    Ok(change_form("card form builder node-form", "/admin", AdminAction::Nodes, content.into_any()))
}

pub fn override_card(request: &AdminRequest) -> Result<AnyView, QueryError> {
    const TITLE: &str = "What admins have set";
    let window = request.window()?;
    let sort = TableSort::new(&request.page_url, "sort", "");
    // Another order needs every row. The usual one reads only a page.
    let is_sorted = request.page_url.params.get("sort").is_some();
    let mut list =
        query::overrides(request.cluster(), if is_sorted { Paging::ALL } else { window });
    if is_sorted {
        sort.apply(&mut list.items, |row, key| match key {
            "name" => row.name.as_str().into(),
            "set" => row.set.phrases().join(",").into(),
            _ => SortValue::Missing,
        });
        list.items = window.cut(list.items).collect();
    }
    if list.total == 0 {
        let advice = text("Every node has the labels, partition and state that it reports.");
        return Ok(card(TITLE, nothing(), [empty("Nothing yet", advice)]));
    }
    let table_row = |OverrideRow { name, registered, set }: &OverrideRow| {
        let absent = when(!registered, || badge("warn", "not registered"));
        let cells = vec![
            cell("wrap", override_chips(set, set, "chip")),
            cell("num", action_button("reset", "Reset", name)),
        ];
        row("", all([node_name(request.cluster(), name), absent]), cells)
    };
    let head =
        vec![sort.column("", "Node", "name"), sort.column("", "Set", "set"), action_column()];
    let rows = table("Set on nodes", head, list.items.iter().map(table_row));
    let total = muted(count(list.total, "node"));
    Ok(card(TITLE, total, [rows, pager(&request.page_url, window, list.total)]))
}

/// A button that previews `action` on one node. The action must need no further field.
pub fn action_button(action: &str, words: &str, node: &str) -> AnyView {
    let values = param("action", action).with("names", node);
    change_button("/admin", AdminAction::Nodes, &values, words, node)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_separated_by_commas_or_spaces_and_given_once() {
        let labels = |list| labels(list).map_err(|error| error.to_string());
        let (set, remove) = labels("zone=a spot-, model=Tesla T4,empty=").unwrap();
        let set: Vec<_> = set.iter().map(|(key, value)| format!("{key}={value}")).collect();
        assert_eq!(set, ["empty=", "model=Tesla T4", "zone=a"]);
        assert_eq!(remove, ["spot".parse().unwrap()]);
        assert_eq!(labels("zone=a, zone-"), Err("`zone` is given twice".into()));
        assert!(labels("zone").unwrap_err().contains("KEY=VALUE"));
    }
}
