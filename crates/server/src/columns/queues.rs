//! The columns of the queue tree.

use allot_core::{Cluster, query};
use allot_model::format::{self, resource_title};
use allot_model::owner::{Figure, QueueState};
use allot_model::query::{Paging, QueueFilter};
use allot_model::report::QueueRow;
use allot_model::{Amount, Limit, Nouns, PartitionName, ResourceName, Resources};

use super::{
    Columns, Csv, CsvResult, Heading, exact_limit, left, of_cluster, or_empty, resource_header,
    right, unless_zero,
};

/// CSV has a line for each row, and an empty `partition` means the whole cluster. The table has a
/// line for each row and resource, so each of its lines takes the columns of one resource.
pub fn queues(resources: &[ResourceName], nouns: &'static Nouns) -> Columns<QueueRow> {
    let from = |prefix| move |name: &_| format!("{prefix}_from_{}", resource_header(name));
    Columns::<QueueRow>::new(resources)
        .with_nouns(nouns)
        .both("path", left(1, "{queue}").name(), |row| row.path.clone())
        .csv("partition", |row| or_empty(row.partition.as_ref()))
        .table(left(2, "{partition}").essential(), |row| {
            row.partition.as_ref().map_or("<all>", PartitionName::as_str).to_owned()
        })
        .figure(left(3, "Resource").name().essential(), |_, name| resource_title(name).into())
        .csv("leaf", |row| row.leaf)
        .csv("access", |row| row.access)
        .csv("closed_by", |row| or_empty(row.closed_by.as_ref()))
        .csv("pending_tasks", |row| or_empty(row.known_pending_tasks()))
        .reported("used_", right(4, "Used").essential(), format::amount, Figure::Used)
        .amount("used_not_ready_", right(5, "Not ready").minor().optional(), unless_zero, |row| {
            &row.used_not_ready
        })
        .amount("reserved_", right(7, "Reserved").minor().optional(), unless_zero, |row| {
            &row.reserved
        })
        .reported("pending_", right(8, "Pending"), unless_zero, Figure::Pending)
        .reported("guaranteed_", right(9, "Guaranteed"), unless_zero, Figure::Guaranteed)
        .csv_amounts("max_", |row, name| exact_limit(row.max.get(name)))
        .csv_amounts("resolved_max_", |row, name| match row.max_share(name) {
            Some(share) => format!("{share}%"),
            None if row.lacks(Figure::Max) => Figure::UNKNOWN.into(),
            None => exact_limit(row.resolved_max.get(name)),
        })
        .figure(right(10, "{max}").essential(), QueueRow::max_text)
        .figure(right(10, "% of {max}").optional(), percent_of_own_max)
        .csv_by_resource(from("resolved"), |row, name| or_empty(row.resolved_from.get(name)))
        .figure(left(11, "From").minor(), |row, name| or_empty(row.max_source(name)))
        .reported("headroom_", right(12, "Headroom").essential(), format::amount, Figure::Headroom)
        .csv_by_resource(from("headroom"), |row, name| {
            or_empty(row.headroom_from.get(name).and_then(Option::as_ref))
        })
        .figure(left(13, "From").minor(), move |row, name| row.headroom_source_in(name, nouns))
        .figure(right(16, "Over").essential().optional(), |row, name| {
            unless_zero(name, row.over.get(name))
        })
        .csv("state", |row| row.state.as_str())
        .table(left(17, "State").optional(), |row| match row.state {
            QueueState::Open => "",
            state => state.as_str(),
        })
        .csv_amounts("owner_headroom_", |row, name| or_empty(owner_headroom(row, name)))
        .figure(right(15, "Owner's headroom").minor().optional(), |row, name| {
            or_empty(owner_headroom(row, name).map(|amount| format::signed_amount(name, amount)))
        })
        .amount("borrowed_", right(6, "Borrowed").minor().optional(), unless_zero, |row| {
            &row.borrowed
        })
        .amount(
            "headroom_tainted_",
            right(14, "On tainted nodes").minor().optional(),
            unless_zero,
            |row| &row.headroom_tainted,
        )
}

/// Empty where the max is an ancestor's or a wider scope's, since more than this row fills that.
fn percent_of_own_max(row: &QueueRow, resource: &ResourceName) -> String {
    match row.resolved_max.get(resource) {
        own @ Limit::AtMost(max @ 1..)
            if own == row.max.get(resource)
                && row.resolved_from.get(resource) == Some(&row.path)
                && !row.lacks(Figure::Used) =>
        {
            format::percent(row.held.get(resource), max)
        }
        _ => String::new(),
    }
}

fn owner_headroom(row: &QueueRow, resource: &ResourceName) -> Option<i128> {
    row.owner_headroom.as_ref()?.get(resource).copied()
}

impl Columns<QueueRow> {
    /// A table column with a figure of the line's resource.
    fn figure(
        self,
        heading: Heading,
        cell: impl Fn(&QueueRow, &ResourceName) -> String + Send + 'static,
    ) -> Self {
        let Some(name) = self.resources.first().cloned() else { return self };
        self.table(heading, move |row| cell(row, &name))
    }

    /// Like [`Self::amount`], for a figure that may be unknown or only a share. CSV then has an
    /// empty cell or a percentage.
    fn reported(
        self,
        prefix: &str,
        heading: Heading,
        render: fn(&ResourceName, Amount) -> String,
        figure: Figure,
    ) -> Self {
        let exact = move |row: &QueueRow, name: &ResourceName| {
            let shares = row.shares.as_ref().filter(|_| figure == Figure::Guaranteed);
            match shares.and_then(|shares| *shares.guaranteed.get(name)?) {
                Some(share) => format!("{share}%"),
                None => or_empty(row.amount(figure, name)),
            }
        };
        self.csv_amounts(prefix, exact).figure(heading, move |row, name| {
            let known = row.amount(figure, name).map(|amount| render(name, amount));
            known.unwrap_or_else(|| row.amount_text(figure, name))
        })
    }

    /// An amount that CSV gives exactly for each resource, and the table as `render` writes it.
    fn amount(
        self,
        prefix: &str,
        heading: Heading,
        render: fn(&ResourceName, Amount) -> String,
        amounts: fn(&QueueRow) -> &Resources,
    ) -> Self {
        self.csv_amounts(prefix, move |row, name| amounts(row).get(name))
            .figure(heading, move |row, name| render(name, amounts(row).get(name)))
    }
}

impl Csv {
    pub fn queues(cluster: &Cluster, filter: &QueueFilter, paging: Paging) -> CsvResult {
        let mut resources = of_cluster(cluster);
        resources.extend(query::share_resources(cluster));
        resources.sort_by_key(|name| (name.prominence(), name.clone()));
        resources.dedup();
        let columns = queues(&resources, cluster.nouns());
        let (cluster, filter) = (cluster.clone(), filter.clone());
        Self::new(columns, paging, move |page| Ok(query::queues(&cluster, &filter, page)?.items))
    }
}
