//! The admin's controls on the pages of a node, a queue and a what-if.

use allot_model::change::WhatIfChange;
use allot_model::spec::NodeSpec;

use super::{AdminAction, change_button, nodes, queue};
use crate::prelude::*;
use crate::ssr::{caller, request};

/// Whether the caller is an admin, and the page is on a cluster that Allot schedules.
pub fn may_change(params: &Params) -> bool {
    caller().has(Role::Admin) && request::takes_work(params)
}

/// The card that shows everybody what admins have set on a node, and gives admins buttons to change
/// it.
pub fn node_card(url: &str, cluster: &Cluster, detail: &NodeDetail) -> Option<ServerHtml> {
    let (page_url, name) = (PageUrl::parse(url), &detail.node.name);
    let is_admin = may_change(&page_url.params);
    let set = detail.admin.as_ref().zip(cluster.report_of(name));
    if !is_admin && set.is_none() {
        return None;
    }
    Some(ServerHtml::render(&page_url, || {
        let overrides = match set {
            Some((set, own)) => overrides_table(set, &own, &page_url),
            None => block("pad", [muted("Nothing. Its labels, partition and state are its own.")]),
        };
        card("Set by admins", nothing(), [overrides, when(is_admin, || node_actions(detail))])
    }))
}

/// The words of a cell of the overrides table, and the class that they are shown in.
type OverrideCell = (&'static str, String);

fn overrides_table(overridden: &OverriddenFields, own: &NodeSpec, page_url: &PageUrl) -> AnyView {
    const COLUMNS: [(&str, &str); 3] =
        [("What", "what"), ("An admin's", "admin"), ("The node's own", "own")];
    let OverriddenFields { set, reported_labels } = overridden;
    let mut rows: Vec<[OverrideCell; 3]> = Vec::new();
    if set.partition.is_some() || set.unassigned {
        let [admins, own] = [&set.partition, &own.partition].map(|name| match name {
            Some(name) => ("", name.to_string()),
            None => ("muted", "by its labels".into()),
        });
        rows.push([("", "Partition".into()), admins, own]);
    }
    if let Some(is_cordoned) = set.cordoned {
        let admins = if is_cordoned { "cordoned" } else { "uncordoned" };
        rows.push(["State", admins, own.state.as_str()].map(|words| ("", words.into())));
    }
    let value = |value: Option<&String>, absent: &str| match value {
        Some(value) => ("mono", value_text(value).to_string()),
        None => ("muted", absent.into()),
    };
    rows.extend(set.labels.iter().map(|(key, admins)| {
        let own = value(reported_labels.get(key), "not set");
        [("mono", key.as_str().into()), value(admins.as_ref(), "removed"), own]
    }));
    let sort = TableSort::new(page_url, "adminSort", "").paged_by("");
    sort.apply(&mut rows, |cells, key| {
        let found = COLUMNS.iter().zip(cells).find(|(column, _)| column.1 == key);
        found.map(|(_, (_, words))| words.as_str()).into()
    });
    let head = COLUMNS.map(|(title, key)| sort.column("", title, key)).into();
    let rows = rows.into_iter().map(|cells| {
        let [what, admins, own] = cells.map(|(class, words)| span(class, text(words)));
        row("", what, vec![cell("name", admins), cell("name", own)])
    });
    block("origins", [table("Set by admins", head, rows)])
}

fn node_actions(NodeDetail { node, admin, .. }: &NodeDetail) -> AnyView {
    let form = |action, words: &str| {
        let values = param("action", action).with("names", &node.name);
        button_link(values.url("/admin"), words)
    };
    let button = |action, words| nodes::action_button(action, words, &node.name);
    let set = admin.as_ref().map(|admin| &admin.set);
    let is_cordoned =
        node.state == NodeState::Cordoned || set.is_some_and(|set| set.cordoned == Some(true));
    let buttons = [
        form("assign", "Assign"),
        when(set.is_some_and(|set| set.partition.is_some()), || button("unassign", "Unassign")),
        form("label", "Label"),
        if is_cordoned { button("uncordon", "Uncordon") } else { button("cordon", "Cordon") },
        when(set.is_some(), || button("reset", "Reset")),
    ];
    block("buttons", buttons)
}

/// The Edit and Close buttons of a queue's page. `None` unless the caller may change the cluster.
pub fn queue_tools(page_url: &PageUrl, detail: &QueueDetail) -> Option<ServerHtml> {
    let QueueDetail { row: QueueRow { path, partition, .. }, settings, .. } = detail;
    let tools = || {
        let form = queue::url(path, &links::partition_params(partition.as_ref()));
        let close =
            when(!settings.automatic, || queue::close_or_reopen_button(path, settings.closed));
        block("tools", [button_link(form, "Edit"), close])
    };
    may_change(&page_url.params).then(|| ServerHtml::render(page_url, tools))
}

/// Who may submit to a queue, and by whose ACL, in words.
pub fn describe_acl(cluster: &Cluster, path: &QueuePath) -> String {
    let Some((source, acl)) = cluster.acl_of(path) else { return "any submitter".into() };
    let lists = [("users", &acl.users), ("groups", &acl.groups), ("namespaces", &acl.namespaces)];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let lists: Vec<_> = lists.map(|(kind, names)| format!("{kind} {}", names.join(", "))).collect();
    let who = if lists.is_empty() { "admins only".into() } else { lists.join("; ") };
    if source == path { who } else { format!("{who} (from {})", source.name()) }
}

/// A button that previews a what-if's `changes` as a real change, or the reason why they cannot be
/// applied.
pub fn what_if_button(changes: &Params, has_file: bool) -> AnyView {
    let is_hypothetical =
        |line: &str| matches!(line.parse(), Ok(WhatIfChange::Drain(_) | WhatIfChange::Add(..)));
    if has_file {
        all([muted("A file is applied whole, under"), link("/admin/config".into(), "Admin")])
    } else if changes.all("change").any(is_hypothetical) {
        muted("Adding and draining nodes can only be tried.")
    } else {
        change_button("/admin", AdminAction::Changes, changes, "Review and apply", "")
    }
}
