//! `allot queues`: lists queues. The table has a line for each queue, partition and resource, so it
//! is no wider for a cluster with many resources, and a line found by `grep` stands alone.

use std::collections::BTreeMap;
use std::slice;

use allot_model::owner::{Figure, SchedulerKind};
use allot_model::query::{QueueFilter, QueueOrder};
use allot_model::report::{LimitRangeRow, QuotaTermUse};

use super::queue_lines::{self, NEAR_LIMIT_PERCENT, is_near_limit};
use crate::output::{OutputFormat, owner_fields};
use crate::prelude::*;
use crate::resource;
use crate::source::ClusterReader;

const COLUMNS_HELP: &str = "\
Columns:
  USED              What running work has asked for, on nodes that are ready
  NOT READY         The same, on nodes that are cordoned or down
  PENDING           What waiting work asks for
  GUARANTEED        What the queue is promised, whoever else wants it
  MAX, or QUOTA     The tightest limit, its own or an ancestor's. N/A is unlimited, and Closed is 0
  % OF MAX          How much of its own limit is taken. A Kubernetes quota counts pending pods too
  HEADROOM          What it could still get now, given its limits and the nodes' free room
  FROM              What sets the figure before it
  ON TAINTED NODES  The part of the headroom that only work with a toleration can use
  OVER              How far it is past its own limit

The partition <all> is the whole cluster. Name a queue to see its work on each partition, and all its
quota terms.";

#[derive(Args)]
#[command(after_help = COLUMNS_HELP)]
pub struct QueuesCommand {
    /// Only this queue and those below it; `root.` may be left out
    #[arg(value_parser = QueuePath::lenient)]
    path: Option<QueuePath>,
    /// Only the figures on this partition
    #[arg(long, value_name = "NAME")]
    partition: Option<PartitionName>,
    /// Count usage and free room only on the nodes that match this label selector. A bare word
    /// finds queues by name
    #[arg(short = 'l', long, value_parser = selector::parse_or_search)]
    selector: Option<Selector>,
    /// Order each queue's children by a figure, such as -fullness or -pending:cpu; descending after
    /// a `-`, and of the scarce resource unless one is named
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    sort: Option<QueueOrder>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl QueuesCommand {
    pub fn run(self) -> Result<()> {
        let Self { path, partition, selector, mut sort, mut source, output } = self;
        let queue = path.or_else(|| source.reclaim_argument(QueuePath::lenient));
        let cluster = source.reader("queues")?;
        if let Some(name) = sort.as_mut().and_then(|order| order.resource.as_mut()) {
            *name = resource::find(name, &cluster.capacity()?)?;
        }
        let filter = QueueFilter { queue, partition, selector: selector.unwrap_or_default(), sort };
        output.list(
            // A folded table pages the rows that it keeps.
            |paging| {
                let is_folded = matches!(output.format, OutputFormat::Table) && !output.all;
                cluster.queues(&filter, if is_folded { Paging::ALL } else { paging })
            },
            |paging| cluster.csv(ListQuery::Queues(&filter), paging),
            |list, out| match cluster.queues(&filter, Paging::first(1))?.items.first() {
                Some(top) => {
                    let scheduler = cluster.scheduler()?;
                    let view = View { filter: &filter, scheduler, flags: &output };
                    view.table(list, top, out)?;
                    if filter.queue.is_some() {
                        view.details(&cluster, top, out)?;
                    }
                    view.other_quota_terms(list, out)?;
                    Ok(writeln!(out, "\n`allot queues --help` explains the columns.")?)
                }
                None => Ok(writeln!(out, "No queue may use that partition.")?),
            },
        )
    }
}

/// What the tables of one answer share.
struct View<'a> {
    filter: &'a QueueFilter,
    scheduler: SchedulerKind,
    flags: &'a OutputFlags,
}

impl View<'_> {
    /// `top` is the root of the listed subtree, so its figures include those of all other rows.
    fn table(&self, list: &QueueList, top: &QueueRow, out: &mut dyn Write) -> Result<()> {
        let (flags, nouns) = (self.flags, Nouns::of(self.scheduler));
        let mut known = top.capacity.clone();
        for name in top.shares.iter().flat_map(|shares| &shares.resources) {
            known.set(name.clone(), 0);
        }
        let chosen = flags.resources(&known)?;
        let mut lines = queue_lines::all(&list.items, chosen.as_deref());
        let (mut shown, mut total, mut folded) = (list.items.len(), list.total, 0);
        if !flags.all {
            let unfolded = lines.len();
            queue_lines::fold(&mut lines, self.filter, chosen.is_some());
            folded = unfolded - lines.len();
            let rows: Vec<_> = lines.chunk_by(|one, next| std::ptr::eq(one.0, next.0)).collect();
            let page: Vec<_> = flags.paging().cut(&rows).copied().collect();
            (shown, total) = (page.len(), rows.len() as u64);
            lines = page.concat();
        }
        let mut columns = BTreeMap::new();
        for (_, name) in &lines {
            let of_resource = || columns::queues(slice::from_ref(name), nouns).into_table();
            columns.entry(name).or_insert_with(of_resource);
        }
        // The columns of every resource have the same headings.
        let mut table = Table::new(&lines);
        for (index, (heading, _)) in columns.values().take(1).flatten().enumerate() {
            table = table.headed(heading, |(row, name)| columns[name][index].1(row));
        }
        let has_partitions = lines.iter().any(|(row, _)| row.partition.is_some());
        let table = table.retain(|title| match title {
            // Kubernetes guarantees nothing.
            "GUARANTEED" => self.scheduler != SchedulerKind::Kubernetes,
            title => has_partitions || !title.eq_ignore_ascii_case(nouns.partition.one),
        });
        let mut footer = vec![flags.shown_rows(shown, total)];
        if folded > 0 {
            footer.push(format!(
                "Left out: {} of zeros, of minor resources, or by {} (--all).",
                count(folded as u64, "row"),
                nouns.partition
            ));
        }
        footer.extend(totals(top, nouns));
        Ok(table.folded(flags).write_with(&footer, out)?)
    }

    /// Prints the named queue's quotas and LimitRanges, and what the cluster's own scheduler
    /// reports of it: in all, then by partition.
    fn details(&self, cluster: &ClusterReader, top: &QueueRow, out: &mut dyn Write) -> Result<()> {
        let rows = cluster.queues(self.filter, Paging::ALL)?.items;
        let own = rows.iter().filter(|row| row.path == top.path);
        let common = cluster.queue(&top.path, None)?;
        for note in &common.settings.notes {
            paragraph("", note, out)?;
        }
        let terms = common.row.quota_terms.iter().map(|term| (&common.row, term));
        self.quota_terms("Quotas:", &terms.collect::<Vec<_>>(), out)?;
        self.limit_ranges(&common.limit_ranges, out)?;
        owner_fields::write(&common, self.flags, out)?;
        for partition in own.flat_map(|row| &row.partition) {
            owner_fields::write(&cluster.queue(&top.path, Some(partition))?, self.flags, out)?;
        }
        Ok(())
    }

    /// The table has the terms that are a max, and `details` all those of the named queue.
    fn other_quota_terms(&self, list: &QueueList, out: &mut dyn Write) -> io::Result<()> {
        let rows = list.items.iter().filter(|row| self.filter.queue.as_ref() != Some(&row.path));
        let terms = rows.flat_map(|row| row.quota_terms.iter().map(move |term| (row, term)));
        let mut terms: Vec<_> =
            terms.filter(|(_, term)| !term.in_max && term.used > Some(0)).collect();
        let in_use = terms.len();
        terms
            .retain(|(_, term)| self.flags.all || is_near_limit(term.used.unwrap_or(0), term.hard));
        self.quota_terms("Other quota terms in use:", &terms, out)?;
        match in_use - terms.len() {
            0 => Ok(()),
            folded => {
                let terms = count(folded as u64, "quota term");
                paragraph(
                    "",
                    &format!("Left out: {terms} under {NEAR_LIMIT_PERCENT}% used (--all)."),
                    out,
                )
            }
        }
    }

    fn quota_terms(
        &self,
        title: &str,
        terms: &[(&QueueRow, &QuotaTermUse)],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        if terms.is_empty() {
            return Ok(());
        }
        writeln!(out, "\n{title}")?;
        Table::new(terms)
            .name(Nouns::of(self.scheduler).queue.one, |(row, _)| row.path.as_str())
            .name("Quota", |(_, term)| term.quota_text())
            .prose("Scope", |(_, term)| term.scope.as_deref().unwrap_or_default())
            .if_any()
            .name("Term", |(_, term)| &term.term)
            .number("Used", |(_, term)| term.use_text())
            .text("State", |(_, term)| if term.is_exceeded() { "over" } else { "" })
            .if_any()
            .fitted(self.flags)
            .write(out)
    }

    fn limit_ranges(&self, ranges: &[LimitRangeRow], out: &mut dyn Write) -> io::Result<()> {
        if ranges.is_empty() {
            return Ok(());
        }
        writeln!(out, "\nLimitRanges:")?;
        let mut table = Table::new(ranges)
            .name("Name", |range| &range.name)
            .text("Of each", |range| &range.subject)
            .text("Resource", |range| format::resource_title(&range.resource));
        for (index, title) in LimitRangeRow::COLUMNS.into_iter().enumerate() {
            let cell = |range: &LimitRangeRow| range.cells()[index].take().unwrap_or_default();
            table = table.number(title, cell).if_any();
        }
        table.fitted(self.flags).write(out)
    }
}

fn totals(top: &QueueRow, nouns: &Nouns) -> Vec<String> {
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
        let tasks = nouns.task.count(top.pending_tasks);
        lines.push(format!("Pending: {tasks}, for {}.", words(&top.pending)));
    }
    lines
}
