//! The columns of each list.

use std::cmp::Reverse;

use allot_core::{Cluster, query};
use allot_model::format::NOT_APPLICABLE;
use allot_model::query::{
    AppFilter, EventFilter, NodeFilter, NodeOrder, QueryError, QueueFilter, Window,
};
use allot_model::report::{
    AppRow, ClusterRow, Event, LabelGroup, LabelRow, NodeRow, PartitionRow, QueueRow,
};
use allot_model::{LabelKey, Limit, ResourceName, Resources};

use super::Csv;
use super::columns::{Columns, resource_header};

/// The most label keys that get a column without being asked for.
const MOST_LABEL_COLUMNS: usize = 200;

impl Csv {
    /// Nodes, as an inventory that Allot can read back. `labels` get a column each; with none, so
    /// do the 200 keys that most of the matching nodes have.
    pub fn nodes(
        cluster: &Cluster,
        filter: &NodeFilter,
        order: &NodeOrder,
        labels: &[LabelKey],
        window: Window,
    ) -> Result<Self, QueryError> {
        let mut columns = columns::<NodeRow>(cluster)
            .add("name", |node| node.name.clone())
            .add("partition", |node| node.partition.clone())
            .add("state", |node| node.state.as_str())
            .add("tasks", |node| node.tasks)
            .amounts("", |node, resource| or_empty(node.capacity.listed(resource)))
            .amounts("used_", |node, resource| or_empty(node.used.listed(resource)));
        let keys = if labels.is_empty() { common_keys(cluster, filter)? } else { labels.to_vec() };
        for (index, key) in keys.iter().cloned().enumerate() {
            if keys[..index].contains(&key) {
                continue;
            }
            // An inventory's `gpu` is a count, so a label of that name needs another header.
            let taken = columns.has(key.as_str())
                || ["cpu", "memory", "gpu"].contains(&&*key.as_str().to_lowercase());
            let header = if taken { format!("label:{key}") } else { key.to_string() };
            columns = columns.add(header, move |node| or_empty(node.labels.get(&key)));
        }
        let (cluster, filter, order) = (cluster.clone(), filter.clone(), order.clone());
        Self::new(columns, window, move |part| {
            Ok(query::nodes(&cluster, &filter, &order, part)?.items)
        })
    }

    /// The label keys of the matching nodes.
    pub fn labels(
        cluster: &Cluster,
        filter: &NodeFilter,
        window: Window,
    ) -> Result<Self, QueryError> {
        let columns = columns::<LabelRow>(cluster)
            .add("key", |label| label.key.clone())
            .add("nodes", |label| label.nodes)
            .add("values", |label| label.values);
        let (cluster, filter) = (cluster.clone(), filter.clone());
        Self::new(columns, window, move |part| Ok(query::labels(&cluster, &filter, part)?.items))
    }

    /// The matching nodes by their value of `key`. `present` tells an empty value from none.
    pub fn label_groups(
        cluster: &Cluster,
        key: &LabelKey,
        filter: &NodeFilter,
        window: Window,
    ) -> Result<Self, QueryError> {
        let columns = columns::<LabelGroup>(cluster)
            .add("value", |group| or_empty(group.value.as_ref()))
            .add("present", |group| group.value.is_some())
            .add("nodes", |group| group.nodes)
            .add("not_ready_nodes", |group| group.not_ready.nodes())
            .amounts("", |group, resource| group.capacity.get(resource))
            .amounts("used_", |group, resource| group.used.get(resource))
            .amounts("free_", |group, resource| group.free.get(resource))
            .amounts("not_ready_", |group, resource| group.not_ready.capacity.get(resource))
            .amounts("used_not_ready_", |group, resource| group.not_ready.used.get(resource));
        let (cluster, key, filter) = (cluster.clone(), key.clone(), filter.clone());
        Self::new(columns, window, move |part| {
            Ok(query::label_groups(&cluster, &key, &filter, part)?.groups)
        })
    }

    /// Rows of the queue tree. An empty `partition` is across the cluster.
    pub fn queues(
        cluster: &Cluster,
        filter: &QueueFilter,
        window: Window,
    ) -> Result<Self, QueryError> {
        let from =
            |figure| move |resource: &_| format!("{figure}_from_{}", resource_header(resource));
        let columns = columns::<QueueRow>(cluster)
            .add("path", |row| row.path.clone())
            .add("partition", |row| or_empty(row.partition.as_ref()))
            .add("leaf", |row| row.leaf)
            .add("access", |row| row.access)
            .add("closed_by", |row| or_empty(row.closed_by.as_ref()))
            .add("pending_tasks", |row| row.pending_tasks)
            .amounts("used_", |row, resource| row.used.get(resource))
            .amounts("used_not_ready_", |row, resource| row.used_not_ready.get(resource))
            .amounts("reserved_", |row, resource| row.reserved.get(resource))
            .amounts("pending_", |row, resource| row.pending.get(resource))
            .amounts("guaranteed_", |row, resource| row.guaranteed.get(resource))
            .amounts("max_", |row, resource| exact(row.max.get(resource)))
            .amounts("resolved_max_", |row, resource| exact(row.resolved_max.get(resource)))
            .by_resource(from("resolved"), |row, resource| {
                or_empty(row.resolved_from.get(resource))
            })
            .amounts("headroom_", |row, resource| row.headroom.get(resource))
            .by_resource(from("headroom"), |row, resource| {
                or_empty(row.headroom_from.get(resource).and_then(Option::as_ref))
            })
            .add("state", |row| row.state.as_str())
            .amounts("owner_headroom_", |row, resource| {
                or_empty(row.owner_headroom.as_ref().and_then(|headroom| headroom.get(resource)))
            })
            .amounts("borrowed_", |row, resource| row.borrowed.get(resource));
        let (cluster, filter) = (cluster.clone(), filter.clone());
        Self::new(columns, window, move |part| Ok(query::queues(&cluster, &filter, part)?.items))
    }

    /// Partitions.
    pub fn partitions(cluster: &Cluster, window: Window) -> Result<Self, QueryError> {
        let columns = columns::<PartitionRow>(cluster)
            .add("name", |row| or_empty(row.name.as_ref()))
            .add("selector", |row| or_empty(row.selector.as_ref()))
            .add("shared", |row| row.shared)
            .add("nodes", |row| row.nodes)
            .add("not_ready_nodes", |row| row.not_ready.nodes())
            .add("pending_tasks", |row| row.pending_tasks)
            .amounts("", |row, resource| row.capacity.get(resource))
            .amounts("used_", |row, resource| row.used.get(resource))
            .amounts("free_", |row, resource| row.free.get(resource))
            .amounts("pending_", |row, resource| row.pending.get(resource))
            .amounts("not_ready_", |row, resource| row.not_ready.capacity.get(resource))
            .amounts("used_not_ready_", |row, resource| row.not_ready.used.get(resource))
            .amounts("reserved_", |row, resource| row.reserved.get(resource));
        let cluster = cluster.clone();
        Self::new(columns, window, move |part| Ok(query::partitions(&cluster, part).items))
    }

    /// Clusters. One that has not been read has empty figures.
    pub fn clusters(rows: Vec<ClusterRow>, window: Window) -> Result<Self, QueryError> {
        let mut all = Resources::default();
        rows.iter().flat_map(|row| &row.totals).for_each(|totals| all.add(&totals.capacity));
        let columns = Columns::<ClusterRow>::new(by_prominence(&all))
            .add("name", |row| row.source.name.clone())
            .add("description", |row| row.source.description.clone())
            .add("version", |row| or_empty(row.source.version.as_ref()))
            .add("live", |row| row.source.live)
            .add("age_seconds", |row| or_empty(row.source.age_seconds))
            .add("stale", |row| or_empty(row.source.stale.as_ref()))
            .add("nodes", |row| or_empty(row.totals.as_ref().map(|it| it.nodes)))
            .add("running_apps", |row| or_empty(row.apps.as_ref().map(|it| it.running)))
            .add("waiting_apps", |row| or_empty(row.apps.as_ref().map(|it| it.waiting)))
            .amounts("", |row, name| or_empty(row.totals.as_ref().map(|it| it.capacity.get(name))))
            .amounts("used_", |row, name| {
                or_empty(row.totals.as_ref().map(|it| it.used.get(name)))
            });
        Self::new(columns, window, move |part| Ok(part.cut(&rows).cloned().collect()))
    }

    /// Applications.
    pub fn apps(cluster: &Cluster, filter: &AppFilter, window: Window) -> Result<Self, QueryError> {
        let columns = columns::<AppRow>(cluster)
            .add("id", |app| app.id.clone())
            .add("queue", |app| app.queue.clone())
            .add("user", |app| app.user.clone())
            .add("state", |app| app.state.as_str())
            .add("priority", |app| app.priority)
            .add("gang", |app| app.gang)
            .add("running", |app| app.running)
            .add("pending", |app| app.pending)
            .add("preempted", |app| app.preempted)
            .add("age_seconds", |app| or_empty(app.age_seconds))
            .amounts("used_", |app, resource| app.used.get(resource))
            .amounts("wanted_", |app, resource| app.wanted.get(resource))
            .add("message", |app| app.message.clone())
            .add("name", |app| or_empty(app.name.as_ref()))
            .amounts("reserved_", |app, resource| app.reserved.get(resource));
        let (cluster, filter) = (cluster.clone(), filter.clone());
        Self::new(columns, window, move |part| Ok(query::apps(&cluster, &filter, part)?.items))
    }

    /// Events.
    pub fn events(
        cluster: &Cluster,
        filter: &EventFilter,
        window: Window,
    ) -> Result<Self, QueryError> {
        let columns = columns::<Event>(cluster)
            .add("id", |event| event.id)
            .add("at_milliseconds", |event| event.at)
            .add("kind", |event| event.kind.as_str())
            .add("app", |event| or_empty(event.app.as_ref()))
            .add("queue", |event| or_empty(event.queue.as_ref()))
            .add("task", |event| or_empty(event.task))
            .add("node", |event| or_empty(event.node.as_ref()))
            .add("partition", |event| or_empty(event.partition.as_ref()))
            .amounts("", |event, resource| or_empty(event.resources.listed(resource)))
            .add("preempted_by", |event| or_empty(event.preemptor.as_ref().map(|by| &by.app)))
            .add("message", |event| event.message.clone());
        let (cluster, filter) = (cluster.clone(), filter.clone());
        Self::new(columns, window, move |part| Ok(query::events(&cluster, &filter, part)?.items))
    }
}

/// Every resource of the cluster gets columns, so that a filter does not change the header.
fn columns<Row: 'static>(cluster: &Cluster) -> Columns<Row> {
    Columns::new(by_prominence(&query::partitions(cluster, Window::first(0)).cluster.capacity))
}

pub(super) fn by_prominence(listed: &Resources) -> Vec<ResourceName> {
    let mut resources: Vec<_> = listed.iter().map(|(name, _)| name.clone()).collect();
    resources.sort_by_key(ResourceName::prominence);
    resources
}

fn common_keys(cluster: &Cluster, filter: &NodeFilter) -> Result<Vec<LabelKey>, QueryError> {
    let mut labels = query::labels(cluster, filter, Window::ALL)?.items;
    labels.sort_by_key(|label| Reverse(label.nodes));
    let mut keys: Vec<_> = labels.into_iter().take(MOST_LABEL_COLUMNS).map(|it| it.key).collect();
    keys.sort();
    Ok(keys)
}

pub(super) fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub(super) fn exact(limit: Limit) -> String {
    match limit {
        Limit::AtMost(amount) => amount.to_string(),
        Limit::Unlimited => NOT_APPLICABLE.into(),
    }
}
