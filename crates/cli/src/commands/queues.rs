//! `allot queues`: lists queues. The table has a line for each queue, partition and resource, so it
//! is no wider for a cluster with many resources, and a line found by `grep` stands alone.

use std::collections::BTreeMap;
use std::slice;

use allot_model::owner::Figure;
use allot_model::query::QueueFilter;
use allot_model::report::{LimitRangeRow, QuotaTermUse};

use crate::output::owner_fields;
use crate::prelude::*;
use crate::source::ClusterReader;

#[derive(Args)]
pub struct QueuesCommand {
    /// Only this queue and those below it; `root.` may be left out
    #[arg(value_parser = QueuePath::lenient)]
    path: Option<QueuePath>,
    /// Only the figures on this partition
    #[arg(long, value_name = "NAME")]
    partition: Option<PartitionName>,
    /// Count usage and free room only on the nodes that match this label selector
    #[arg(short = 'l', long, value_parser = selector::parse)]
    selector: Option<Selector>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl QueuesCommand {
    pub fn run(self) -> Result<()> {
        let Self { path, partition, selector, mut source, output } = self;
        let queue = path.or_else(|| source.reclaim_argument(QueuePath::lenient));
        let filter = QueueFilter { queue, partition, selector: selector.unwrap_or_default() };
        let cluster = source.reader("queues")?;
        output.list(
            |paging| cluster.queues(&filter, paging),
            |paging| cluster.csv(ListQuery::Queues(&filter), paging),
            |list, out| match cluster.queues(&filter, Paging::first(1))?.items.first() {
                Some(top) => {
                    table(list, top, &output, out)?;
                    if filter.queue.is_some() {
                        details(&cluster, &filter, top, out)?;
                    }
                    // The table has the terms that are a max, and `details` all those of `top`.
                    let rows =
                        list.items.iter().filter(|row| filter.queue.as_ref() != Some(&row.path));
                    let is_news = |term: &QuotaTermUse| !term.in_max && term.used > Some(0);
                    Ok(quota_terms("Other quota terms in use:", rows, is_news, out)?)
                }
                None => Ok(writeln!(out, "No queue may use that partition.")?),
            },
        )
    }
}

/// Prints the named queue's quotas and LimitRanges, and what the cluster's own scheduler reports of
/// it: in all, then by partition.
fn details(
    cluster: &ClusterReader,
    filter: &QueueFilter,
    top: &QueueRow,
    out: &mut dyn Write,
) -> Result<()> {
    let rows = cluster.queues(filter, Paging::ALL)?.items;
    let partitions = rows.iter().filter(|row| row.path == top.path).flat_map(|row| &row.partition);
    let common = cluster.queue(&top.path, None)?;
    for note in &common.settings.notes {
        writeln!(out, "{}", format::printable(note))?;
    }
    quota_terms("Quotas:", [&common.row], |_| true, out)?;
    limit_ranges(&common.limit_ranges, out)?;
    owner_fields::write(&common, out)?;
    for partition in partitions {
        owner_fields::write(&cluster.queue(&top.path, Some(partition))?, out)?;
    }
    Ok(())
}

fn quota_terms<'a>(
    title: &str,
    rows: impl IntoIterator<Item = &'a QueueRow>,
    is_shown: impl Fn(&QuotaTermUse) -> bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let terms =
        rows.into_iter().flat_map(|row| row.quota_terms.iter().map(move |term| (row, term)));
    let terms: Vec<_> = terms.filter(|(_, term)| is_shown(term)).collect();
    if terms.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{title}")?;
    Table::new(&terms)
        .text("Queue", |(row, _)| row.path.as_str())
        .text("Quota", |(_, term)| term.quota_text())
        .text("Scope", |(_, term)| term.scope.as_deref().unwrap_or_default())
        .if_any()
        .text("Term", |(_, term)| &term.term)
        .number("Used", |(_, term)| term.use_text())
        .text("State", |(_, term)| if term.is_exceeded() { "over" } else { "" })
        .if_any()
        .write(out)
}

fn limit_ranges(ranges: &[LimitRangeRow], out: &mut dyn Write) -> io::Result<()> {
    if ranges.is_empty() {
        return Ok(());
    }
    writeln!(out, "\nLimitRanges:")?;
    let mut table = Table::new(ranges)
        .text("Name", |range| &range.name)
        .text("Of each", |range| &range.subject)
        .text("Resource", |range| format::resource_title(&range.resource));
    for (index, title) in LimitRangeRow::COLUMNS.into_iter().enumerate() {
        table =
            table.number(title, |range| range.cells()[index].take().unwrap_or_default()).if_any();
    }
    table.write(out)
}

/// `top` is the root of the listed subtree, so its figures include those of all other rows.
fn table(list: &QueueList, top: &QueueRow, flags: &OutputFlags, out: &mut dyn Write) -> Result<()> {
    let mut known = top.capacity.clone();
    for name in top.shares.iter().flat_map(|shares| &shares.resources) {
        known.set(name.clone(), 0);
    }
    let chosen = flags.resources(&known)?;
    let lines = list.items.iter().flat_map(|row| {
        let resources = chosen.clone().unwrap_or_else(|| relevant_resources(row));
        resources.into_iter().map(move |resource| (row, resource))
    });
    let lines: Vec<_> = lines.collect();
    let mut columns = BTreeMap::new();
    for (_, name) in &lines {
        columns.entry(name).or_insert_with(|| columns::queues(slice::from_ref(name)).into_table());
    }
    // The columns of every resource have the same headings.
    let mut table = Table::new(&lines);
    for (index, (heading, _)) in columns.values().take(1).flatten().enumerate() {
        table = table.headed(heading, |(row, name)| columns[name][index].1(row));
    }
    let mut lines = vec![flags.shown_rows(list.items.len(), list.total)];
    lines.extend(totals(top));
    Ok(table.write_with(&lines, out)?)
}

/// The resources that get a line for `row`: the main ones of its partition, and any other that it
/// uses, waits for or is limited by. Never empty, so that every queue is listed.
fn relevant_resources(row: &QueueRow) -> Vec<ResourceName> {
    let mut names = main_resources(&row.capacity);
    names.extend(row.shares.iter().flat_map(|shares| shares.resources.iter().cloned()));
    for (name, capacity) in row.capacity.iter() {
        let held = row.used.get(name) + row.used_not_ready.get(name);
        // Work is pending on each partition that it may use, even one that lacks the resource.
        let wanted = row.pending.get(name) > 0 && (capacity > 0 || row.partition.is_none());
        // `max: 50%` and `max: 0` cover every resource, and so single out none.
        let open = row.closed_by.is_none();
        let is_amount = |max: &String| !max.ends_with('%');
        let limited = open
            && row.resolved_from.get(name) == Some(&row.path)
            && row.configured_max.get(name).map_or(capacity > 0, is_amount);
        let exhausted = open && row.amount(Figure::Headroom, name) == Some(0);
        let in_play = (held > 0 || wanted) && (is_main(name) || exhausted);
        if (limited || in_play) && !names.contains(name) {
            names.push(name.clone());
        }
    }
    if names.is_empty() {
        names.push(ResourceName::cpu());
    }
    names.sort_by_key(ResourceName::prominence);
    names
}

fn totals(top: &QueueRow) -> Vec<String> {
    let words = brief_resources;
    let place = top.partition_suffix();
    let used = if top.lacks(Figure::Used) { Figure::UNKNOWN.into() } else { words(&top.used) };
    let mut lines = vec![format!("Used in {}{place}: {used}.", top.path)];
    if top.shares.is_some() {
        lines.push("There are no nodes, so shares are shown as percentages of the whole.".into());
    }
    if !top.used_not_ready.is_zero() {
        lines.push(format!("Also, on nodes that are not ready: {}.", words(&top.used_not_ready)));
    }
    if top.pending_tasks > 0 {
        let tasks = count(top.pending_tasks, "task");
        lines.push(format!("Pending: {tasks}, for {}.", words(&top.pending)));
    }
    lines
}
