//! The form that makes one `WhatIfChange` from a few fields, or takes a pasted file.
//!
//! It holds the fields of every kind of change. The style sheet shows those of the chosen kind.

use allot_model::change::{MAX_ADDED, NodeSet, WhatIfChange};
use allot_model::owner::SchedulerKind;

use crate::components::work_form::fields::FieldChoices;
use crate::prelude::*;
use crate::ssr::form_reader;

/// A kind of change: its name, its title and its fields.
type ChangeKind = (&'static str, &'static str, &'static [&'static str]);

const LIMIT_FIELDS: &[&str] = &["queue", "partition", "resource", "value"];
const KINDS: [ChangeKind; 8] = [
    ("max", "Max", LIMIT_FIELDS),
    ("guarantee", "Guarantee", LIMIT_FIELDS),
    ("move", "Move nodes", &["nodes", "most", "to"]),
    ("label", "Relabel nodes", &["nodes", "most", "label"]),
    ("add", "Add nodes", &["count", "like"]),
    ("drain", "Drain nodes", &["nodes", "most"]),
    ("line", "Other", &["line"]),
    ("file", "Paste a file", &["file"]),
];

fn selected_kind(values: &Params) -> ChangeKind {
    let name = values.get("kind").or(values.get("file").map(|_| "file"));
    KINDS.into_iter().find(|kind| Some(kind.0) == name).unwrap_or(KINDS[0])
}

/// Whether all the fields of the selected kind of change are blank. A pasted file does not count.
pub fn is_blank(values: &Params) -> bool {
    let fields = values.only(selected_kind(values).2).without("file");
    fields.iter().all(|(_, value)| value.trim().is_empty())
}

pub fn read(values: &Params, cluster: &Cluster) -> Result<WhatIfChange, Vec<FieldError>> {
    let mut fields = FormReader::new(values);
    match change(selected_kind(values).0, &mut fields, cluster) {
        Some(change) if fields.errors.is_empty() => Ok(change),
        _ => Err(fields.errors),
    }
}

fn change(kind: &str, fields: &mut FormReader, cluster: &Cluster) -> Option<WhatIfChange> {
    match kind {
        "move" => {
            let (nodes, to) = (nodes(fields, cluster), fields.require("to", str::parse));
            Some(WhatIfChange::Move(nodes?, to?))
        }
        "label" => {
            let nodes = nodes(fields, cluster);
            let parse = |label: &str| format!("label node any with {label}").parse();
            let WhatIfChange::Label(_, key, value) = fields.require("label", parse)? else {
                return None;
            };
            Some(WhatIfChange::Label(nodes?, key, value))
        }
        "add" => {
            let count =
                fields.read("count", |text| form_reader::count(text, MAX_ADDED)).unwrap_or(1);
            Some(WhatIfChange::Add(count, fields.require("like", form_reader::short_text)?))
        }
        "drain" => Some(WhatIfChange::Drain(nodes(fields, cluster)?)),
        "line" => fields.require("line", str::parse),
        "file" => {
            fields.errors.push(field_error("file", "paste the file's text here"));
            None
        }
        verb => limit(verb, fields, cluster),
    }
}

fn limit(verb: &str, fields: &mut FormReader, cluster: &Cluster) -> Option<WhatIfChange> {
    let queue = fields.require("queue", QueuePath::lenient).unwrap_or_else(QueuePath::root);
    let partition = fields.read("partition", str::parse::<PartitionName>);
    let partition = partition.as_ref().map_or("", PartitionName::as_str);
    let known = form_reader::known_resources(cluster);
    let resource = fields.read("resource", |text| form_reader::resource(text, &known));
    // Without a valid resource, a correct amount would be reported as an error too.
    if fields.errors.iter().any(|error| error.field == "resource") {
        return None;
    }
    let resource = resource.map(|name| format!("{name}=")).unwrap_or_default();
    fields.require("value", |value| {
        // Only an amount, which follows its resource, may hold a space.
        let value = if resource.is_empty() { value.replace(' ', "") } else { value.into() };
        format!("{verb} {queue}@{partition} {resource}{value}").parse()
    })
}

/// Parses the nodes to change: the name of an existing node, or else a selector.
fn nodes(fields: &mut FormReader, cluster: &Cluster) -> Option<NodeSet> {
    let most = fields.read("most", |text| form_reader::count(text, MAX_ADDED));
    fields.require("nodes", |text| match query::node(cluster, text, Paging::first(0)) {
        Ok(_) => Ok(NodeSet::Named(text.into())),
        Err(_) => links::parse_selector(text).map(|selector| NodeSet::Matching(selector, most)),
    })
}

/// The card with the form. It sends along `plan`, the parameters of the plan so far.
pub fn form_card(form_state: &FormState, choices: &FieldChoices, plan: &Params) -> AnyView {
    // An invalid file must be in view, whichever kind of change was being added.
    let is_file_invalid = form_state.errors.iter().any(|error| error.field == "file");
    let current = if is_file_invalid { "file" } else { selected_kind(form_state.values).0 };
    // A namespace has no guarantee, and a node's pool follows from its labels.
    let is_offered = |name: &str| {
        choices.scheduler != SchedulerKind::Kubernetes
            || name == current
            || !matches!(name, "guarantee" | "move")
    };
    let kinds = KINDS.into_iter().filter(|kind| is_offered(kind.0)).map(|(name, title, _)| {
        let title = if name == "max" { nouns().max.title() } else { title.into() };
        view! { <label><input type="radio" name="kind" value=name checked=name == current />{title}</label> }
            .into_any()
    });
    let send = actions("Try it", true, muted("On a copy. The cluster itself does not change."));
    view! {
        <form class="card form builder" method="post" action=links::href("/whatif".into())>
            <div class="card-head">
                <h2>"Add a change" {help_link("explain#what-if")}</h2>
                <div class="switch" role="radiogroup" aria-label="Kind of change">{all(kinds)}</div>
            </div>
            {block("fields", fields(form_state, choices))}
            {hidden_fields(plan)}
            {send}
        </form>
    }
    .into_any()
}

fn fields(form_state: &FormState, choices: &FieldChoices) -> [AnyView; 12] {
    let of_kinds = |name: &str, field: AnyView| {
        let kinds = KINDS.iter().filter(|kind| kind.2.contains(&name)).map(|kind| kind.0);
        let kinds = kinds.collect::<Vec<_>>().join(" ");
        view! { <div data-kinds=kinds>{field}</div> }.into_any()
    };
    let field =
        |name: &'static str, label: &str, placeholder: &str, hint: &str, choices: &[String]| {
            of_kinds(name, form_state.field(Field::text(name, label, placeholder), hint, choices))
        };
    let (values, lines, files) = match choices.scheduler {
        SchedulerKind::Kubernetes => (
            "Such as 12, 64 GiB or none.",
            "Such as quota search compute limits.memory=64 GiB, or uncordon node n1.",
            "ResourceQuotas and LimitRanges, or an allot.yaml. Each replaces its namesake.",
        ),
        _ => (
            "Such as 12, 64 GiB, 50% or none. A guarantee may be a weight: 3w.",
            "Such as max-applications research 20, user-max research cpu=16, user-factor \
             research@gpu 2, driver-share research 20% or uncordon node n1.",
            "An allot.yaml, whose entries replace their namesakes, or a whole \
             capacity-scheduler.xml or queues.yaml.",
        ),
    };
    let (queue, partition) = (nouns().queue, nouns().partition);
    [
        field("queue", &queue.title(), "", "", &choices.queues),
        field("partition", &partition.title(), "across the cluster", "", &choices.partitions),
        field("resource", "Resource", "every resource", "An amount needs one.", &choices.resources),
        field("value", "Value", "", values, &[]),
        field("nodes", "Nodes", "", "A node's name, or a selector such as zone=a.", &[]),
        field("most", "How many", "all that match", "The first so many, by name.", &[]),
        field("to", &format!("To {partition}"), "", "", &choices.partitions),
        field("label", "Label", "", "KEY=VALUE, or KEY- to remove it.", &[]),
        field("count", "Count", "1", "", &[]),
        field("like", "Like node", "", "They get its size, labels and taints.", &[]),
        field("line", "Change", "", lines, &[]),
        of_kinds("file", text_area(form_state, Field::text("file", "File", ""), files)),
    ]
}
