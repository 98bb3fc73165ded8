//! `/clusters`: every cluster that this server shows, side by side.

use crate::prelude::*;

#[server(prefix = "/fn", endpoint = "clusters", input = GetUrl)]
async fn read_clusters(url: String) -> ServerFnResult<ServerHtml> {
    let page_url = PageUrl::parse(&url);
    Ok(Ok(ServerHtml::render(&page_url, || server::body(crate::ssr::clusters(), &page_url))))
}

#[component]
pub fn ClustersPage() -> impl IntoView {
    live_html_page(|| heading("Clusters"), read_clusters)
}

#[cfg(feature = "ssr")]
mod server {
    use crate::components::header::{age, describe, status, status_indicator};
    use crate::prelude::*;

    /// The columns of usage: each one's title, and its key for sorting.
    const METERS: [(&str, &str); 3] = [("CPU", "cpu"), ("Memory", "memory"), ("GPU", "gpu")];

    pub fn body(mut list: ClusterList, page_url: &PageUrl) -> AnyView {
        let sort = TableSort::new(page_url, "sort", "");
        sort.apply(&mut list.items, sort_value);
        let mut head = vec![
            sort.column("", "Cluster", "name"),
            sort.column("", "Reading", "reading"),
            sort.column("num", "Nodes", "nodes"),
        ];
        head.extend(
            METERS
                .map(|(title, key)| sort.column("meter minor", format!("{title} requested"), key)),
        );
        head.push(sort.column("num minor", "Running", "running"));
        head.push(sort.column("num", "Waiting", "waiting"));
        let rows = table("Cluster list", head, list.items.iter().map(cluster_row));
        let remark = muted("Running and waiting count workloads or applications");
        card(format::count(list.total, "cluster"), remark, [block("clusters", [rows])])
    }

    fn sort_value(row: &ClusterRow, key: &str) -> SortValue {
        let (totals, apps) = (row.totals.as_ref(), row.apps.as_ref());
        match key {
            "name" => row.source.name.as_str().into(),
            "reading" => state(row).into(),
            "nodes" => totals.map(|totals| totals.nodes).into(),
            "running" => apps.map(|apps| apps.running).into(),
            "waiting" => apps.map(|apps| apps.waiting).into(),
            _ => {
                let usage = totals.and_then(|totals| usage(totals, key));
                usage.map(|usage| SortValue::share(usage.used, usage.capacity)).into()
            }
        }
    }

    fn state(ClusterRow { source, totals, .. }: &ClusterRow) -> &'static str {
        if totals.is_none() && source.stale.is_none() { "loading" } else { status(source) }
    }

    /// The usage in the column `key` of [`METERS`].
    fn usage(totals: &PartitionRow, key: &str) -> Option<UsageBar> {
        match key {
            "cpu" => Some(totals.gauge(&ResourceName::cpu())),
            "memory" => Some(totals.gauge(&ResourceName::memory())),
            "gpu" => Some(all_gpus(totals)),
            _ => None,
        }
    }

    /// The GPUs of every vendor together, since each has a resource of its own.
    fn all_gpus(totals: &PartitionRow) -> UsageBar {
        let gpus = totals.capacity.present().into_iter().filter(ResourceName::is_gpu);
        let sum = gpus.map(|gpu| totals.gauge(&gpu)).reduce(|sum, next| UsageBar {
            used: sum.used + next.used,
            reserved: sum.reserved + next.reserved,
            capacity: sum.capacity + next.capacity,
            ..sum
        });
        sum.unwrap_or_else(|| totals.gauge(&ResourceName::gpu()))
    }

    fn cluster_row(cluster: &ClusterRow) -> AnyView {
        let ClusterRow { source, totals, apps } = cluster;
        let there = param("cluster", &source.name);
        let name = all([link(there.url("/"), &source.name), note(describe(source))]);
        let details = age(source).into_iter().chain(source.stale.clone()).map(note);
        let reading = all([status_indicator(state(cluster))].into_iter().chain(details));
        let mut cells = vec![cell("name", reading)];
        let (Some(totals), Some(apps)) = (totals, apps) else {
            let classes = ["num", "minor", "minor", "minor", "num minor", "num"];
            cells.extend(classes.map(|class| cell(class, muted("unknown"))));
            return row("", name, cells);
        };
        cells.push(node_count_cell(totals.nodes, &totals.not_ready, &there));
        let meters = METERS.iter().filter_map(|(_, key)| usage(totals, key));
        cells.extend(meters.map(|usage| cell("meter minor", meter(&usage))));
        let counts = [("num minor", "running", apps.running), ("num", "waiting", apps.waiting)];
        cells.extend(counts.map(|(class, state, count)| {
            cell(class, linked_count(count, there.with("state", state).url("/apps")))
        }));
        row("", name, cells)
    }
}
