//! One node: its resources, labels, taints and tasks.

use crate::components::task_table::{TaskParent, task_card};
use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct NodeData {
    detail: NodeDetail,
    window: Paging,
    /// The source's word for a task.
    noun: String,
    timeline: EventPage,
    admin: Option<ServerHtml>,
}

#[server(prefix = "/fn", endpoint = "node", input = GetUrl)]
async fn read_node(url: String) -> ServerFnResult<NodeData> {
    crate::ssr::query_cluster(&url, |request| {
        let window = request.window()?;
        let detail = query::node(request.cluster, &request.name, window)?;
        let admin =
            crate::pages::admin::server::controls::node_card(&url, request.cluster, &detail);
        let noun = request.cluster.task_noun().into();
        Ok(NodeData { detail, window, timeline: request.timeline()?, admin, noun })
    })
}

#[component]
pub fn NodePage() -> impl IntoView {
    titled_by_name(live_page(read_node, |data| data.render(body)))
}

fn body(data: &NodeData, page_url: &PageUrl) -> AnyView {
    let NodeData { detail, window, timeline, admin, noun } = data;
    let node = &detail.node;
    let partition = all([
        text("in partition "),
        link(links::queues(Some(&node.partition), None), node.partition.as_str()),
        text(format!(": {}", detail.partition_reason)),
    ]);
    let badges = all([node_badge(node.state), span("muted", partition)]);
    let title = subject_heading(vec![link("/nodes".into(), "Nodes")], node.name.clone(), badges);
    let idle = when(node.state != NodeState::Ready, || {
        let warning = "This node takes no new work, and is left out of its partition's capacity. What runs here counts against absolute limits only.";
        notice("warn", warning)
    });
    let main = stack([
        resources(node),
        labels(detail),
        task_card(&detail.tasks, node.tasks, (TaskParent::Node, noun), *window, page_url),
        timeline_card(timeline, &links::event_filter(page_url)),
    ]);
    let admin = optional_html(admin);
    let side = stack([admin, taints(node), queues(node, detail.queues.as_deref())]);
    let held = detail.reservation.as_ref().map_or_else(nothing, reservation_callout);
    all([title, stack([idle, held, block("with-side", [main, side])])])
}

fn resources(node: &NodeRow) -> AnyView {
    let table_row = |resource: &ResourceName| {
        let gauge = node.gauge(resource);
        let amount = |amount| format::amount(resource, amount);
        let share = format::percent(gauge.used, gauge.capacity);
        let (foreign, reserved) = (node.foreign.listed(resource), node.reserved.listed(resource));
        let notes = [
            (gauge.capacity > 0).then(|| format!("{share} of allocatable")),
            foreign.map(|foreign| format!("{} by other schedulers", amount(foreign))),
            reserved.map(|reserved| format!("+{} reserved", amount(reserved))),
        ];
        let requested = figure(text(amount(gauge.used)), notes.into_iter().flatten());
        let cells = vec![
            cell("wide", bar(&gauge)),
            requested,
            figure(text(amount(gauge.capacity)), None),
            figure(text(amount(node.free.get(resource))), None),
        ];
        row("", text(format::resource_title(resource)), cells)
    };
    let mut names: Vec<_> = node.used.iter().map(|(name, _)| name).collect();
    names.sort_by_key(|name| name.prominence());
    let mut head = vec![column("", "Resource"), column("wide", "Share requested")];
    head.extend(columns(&[], &["Requested", "Allocatable", "Free"]));
    let body = if names.is_empty() {
        block("pad", [muted("It lists no resources.")])
    } else {
        table("Resource list", head, names.into_iter().map(table_row))
    };
    card("Resources", nothing(), [body])
}

fn labels(NodeDetail { node, admin, .. }: &NodeDetail) -> AnyView {
    let chips = node.labels.iter().map(|(key, value)| {
        let is_admins = admin.as_ref().is_some_and(|admin| admin.set.labels.contains_key(key));
        label_chip(key, value, when(is_admins, || span("by-admin", text("admin"))))
    });
    chip_card("Labels", chips.collect())
}

fn chip_card(title: &str, mut chips: Vec<AnyView>) -> AnyView {
    if chips.is_empty() {
        chips.push(muted("None."));
    }
    card(title, nothing(), [block("pad chips", chips)])
}

fn taints(node: &NodeRow) -> AnyView {
    let chips = node.taints.iter().map(|taint| span("chip", text(taint.to_string())));
    chip_card("Taints", chips.collect())
}

fn queues(node: &NodeRow, queues: Option<&[QueueUse]>) -> AnyView {
    let table_row = |usage: &QueueUse| {
        let name =
            link(links::queue(&usage.queue, Some(&node.partition), None), usage.queue.as_str());
        row("", name, vec![cell("num wrap", text(brief_resources(&usage.used)))])
    };
    let head = columns(&["Queue"], &["Requests"]);
    let body = match queues {
        None => {
            let unknown = "Unknown: this source does not say which queue uses which node.";
            block("pad", [muted(unknown)])
        }
        Some([]) => return nothing(),
        Some(queues) => table("Queues on this node", head, queues.iter().map(table_row)),
    };
    card("Queues", nothing(), [body])
}
