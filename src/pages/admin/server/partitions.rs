//! The admin's list of partitions, and the forms that add and remove one.

use allot_model::admin::Edit;

use super::{AdminAction, AdminRequest, action_column, change_button, change_form};
use crate::prelude::*;

/// The parameter that pages the partitions. `offset` pages the nodes below them.
const OFFSET_PARAM: &str = "partitionOffset";
const PAGE_SIZE: usize = 20;

pub fn read_add_form(fields: &mut FormReader) -> Option<Edit> {
    let name = fields.require("name", str::parse);
    let selector = fields.read("claims", links::parse_selector);
    let shared = fields.read("shared", str::parse).unwrap_or(false);
    Some(Edit::AddPartition { name: name?, selector, shared })
}

pub fn list_card(request: &AdminRequest) -> Result<AnyView, QueryError> {
    let offset = request.page_url.params.read(OFFSET_PARAM)?.unwrap_or(0);
    let window = Paging { offset, limit: PAGE_SIZE };
    let mut list = query::partitions(request.cluster(), Paging::ALL);
    let sort = TableSort::new(&request.page_url, "partitionSort", "").paged_by(OFFSET_PARAM);
    sort.apply(&mut list.items, sort_value);
    let table_row = |partition: &PartitionRow| {
        let name = partition.name.as_ref()?;
        let is_configured =
            request.config.partitions.iter().any(|configured| configured.name == *name);
        let remove = when(is_configured && !name.is_default(), || {
            let values = param("removed", name);
            change_button("/admin", AdminAction::RemovePartition, &values, "Remove", name.as_str())
        });
        let mut cells = vec![cell("wrap minor", claim(name, partition))];
        cells.extend(figures(partition));
        cells.push(cell("num", remove));
        Some(row("", title(name, partition), cells))
    };
    let [nodes, requested] = figure_columns(Some(sort));
    let head = vec![
        sort.column("", nouns().partition.title(), "name"),
        sort.column("minor", "Claims", "claims"),
        nodes,
        requested,
        action_column(),
    ];
    let rows = table("Partition list", head, window.cut(&list.items).filter_map(table_row));
    let body = [rows, pager_by(OFFSET_PARAM, &request.page_url, window, list.total)];
    Ok(card(nouns().partition.titles(), help_link("admin#node-overrides"), body))
}

pub fn sort_value(partition: &PartitionRow, key: &str) -> SortValue {
    match key {
        "name" => partition.name.as_ref().map(PartitionName::as_str).into(),
        "claims" => partition.selector.as_ref().map(ToString::to_string).into(),
        "nodes" => partition.nodes.into(),
        "requested" => partition.signature().map_or(SortValue::Missing, |name| {
            SortValue::share(partition.used.get(&name), partition.capacity.get(&name))
        }),
        _ => SortValue::Missing,
    }
}

/// A partition's name, linking to its queues.
pub fn title(name: &PartitionName, partition: &PartitionRow) -> AnyView {
    let shared = when(partition.shared, || badge("plain", "shared"));
    all([link(links::queues(Some(name), None), name.as_str()), shared])
}

fn claim(name: &PartitionName, partition: &PartitionRow) -> AnyView {
    match &partition.selector {
        Some(selector) => selector_chip(selector),
        None if name.is_default() => muted("all other nodes"),
        None => muted("assigned nodes only"),
    }
}

pub fn figure_columns(sort: Option<TableSort>) -> [AnyView; 2] {
    [
        TableSort::column_or_plain(sort, "num minor", "Nodes", "nodes"),
        TableSort::column_or_plain(sort, "wide", "Requested", "requested"),
    ]
}

/// The cells with a partition's node count, and the usage bar of its signature resource.
pub fn figures(partition: &PartitionRow) -> [AnyView; 2] {
    let nodes = links::partition_params(partition.name.as_ref()).url("/nodes");
    let bar = match partition.signature() {
        Some(name) => all([note(format::resource_title(&name)), meter(&partition.gauge(&name))]),
        None => muted("no ready capacity"),
    };
    [cell("num minor", linked_count(partition.nodes, nodes)), cell("wide", bar)]
}

pub fn add_form_card(request: &AdminRequest) -> AnyView {
    let form_state = request.form_state();
    let shared = Field::checkbox("shared", "Shared");
    let claims_hint = "A selector, such as accelerator in (a100,t4).";
    let fields = [
        form_state.input("name", "Name", "", ""),
        form_state.input("claims", "Claims", "assigned nodes only", claims_hint),
        form_state.field(shared, "It lends idle room to default work.", &[]),
    ];
    let content = all([block("fields", fields), actions("Preview", false, nothing())]);
    let body = [change_form("form", "/admin", AdminAction::AddPartition, content)];
    card(format!("Add {}", nouns().partition.with_article()), nothing(), body)
}
