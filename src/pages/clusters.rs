//! `/clusters`: every cluster that this server shows, side by side.

use crate::components::header::{age, describe, status, status_indicator};
use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "clusters", input = GetUrl)]
async fn read_clusters() -> ServerFnResult<ClusterList> {
    Ok(Ok(crate::ssr::clusters()))
}

#[component]
pub fn ClustersPage() -> impl IntoView {
    live_page(|_| read_clusters(), |data| all([heading("Clusters"), data.render(body)]))
}

fn body(list: &ClusterList, _: &PageUrl) -> AnyView {
    let requested =
        ["CPU", "Memory", "GPU"].map(|title| column("meter", format!("{title} requested")));
    let mut head = columns(&["Cluster", "Reading"], &["Nodes"]);
    head.extend(requested.into_iter().chain(columns(&[], &["Running", "Waiting"])));
    let rows = table("Cluster list", head, list.items.iter().map(cluster_row));
    let remark = muted("Running and waiting count applications");
    card(format::count(list.total, "cluster"), remark, [rows])
}

fn cluster_row(ClusterRow { source, totals, apps }: &ClusterRow) -> AnyView {
    let there = param("cluster", &source.name);
    let origin = span("note origin", text(describe(source)));
    let name = all([link(there.url("/"), &source.name), origin]);
    let state = if totals.is_none() && source.stale.is_none() { "loading" } else { status(source) };
    let details = age(source).into_iter().chain(source.stale.clone()).map(note);
    let mut cells = vec![cell("wrap", all([status_indicator(state)].into_iter().chain(details)))];
    let (Some(totals), Some(apps)) = (totals, apps) else {
        cells.extend(["num", "", "", "", "num", "num"].map(|class| cell(class, muted("unknown"))));
        return row("", name, cells);
    };
    cells.push(node_count_cell(totals.nodes, &totals.not_ready, &there));
    let resources = [ResourceName::cpu(), ResourceName::memory(), gpu_of(totals)];
    cells.extend(resources.map(|resource| cell("meter", meter(&totals.gauge(&resource)))));
    let counts = [("running", apps.running), ("waiting", apps.waiting)];
    cells.extend(counts.map(|(state, count)| {
        figure(linked_count(count, there.with("state", state).url("/apps")), None)
    }));
    row("", name, cells)
}

/// The cluster's GPU resource, whose name differs between Kubernetes and YARN.
fn gpu_of(totals: &PartitionRow) -> ResourceName {
    let present = totals.capacity.present();
    present.into_iter().find(ResourceName::is_gpu).unwrap_or_else(ResourceName::gpu)
}
