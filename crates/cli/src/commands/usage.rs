//! `allot usage`: reports resource-hours. It needs a running server, since only that has a history.

use allot_model::Params;
use allot_server::columns::{hours, timestamp};

use crate::prelude::*;

#[derive(Args)]
pub struct UsageCommand {
    /// What to split by [default: label with --label alone, else queue]
    #[arg(long, value_name = "WHAT", value_parser = ["queue", "partition", "user", "label"])]
    by: Option<String>,
    /// Split by the values of this label
    #[arg(long, value_name = "KEY")]
    label: Option<LabelKey>,
    /// Only the nodes with this value of --label, by queue
    #[arg(long, requires = "label")]
    value: Option<String>,
    /// Only this queue and those below it
    #[arg(long, value_name = "PATH", value_parser = QueuePath::lenient)]
    queue: Option<QueuePath>,
    /// Only this partition
    #[arg(long, value_name = "NAME")]
    partition: Option<PartitionName>,
    /// Sum queues at this many levels below the root [default: list the leaves]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// The length of the period, such as 1h or 30d [default: 24h]
    #[arg(long, value_name = "TIME", conflicts_with = "from")]
    range: Option<String>,
    /// Its start in UTC, such as 2026-03-01 or 2026-03-01T12:00:00Z
    #[arg(long, value_name = "WHEN")]
    from: Option<String>,
    /// Its end [default: now]
    #[arg(long, value_name = "WHEN")]
    to: Option<String>,
    /// A running Allot [default: the one in ALLOT_SERVER]
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    server: Option<String>,
    /// Of its clusters, this one [default: the first]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    #[command(flatten)]
    output: OutputFlags,
}

impl UsageCommand {
    pub fn run(self) -> Result<()> {
        let client = connection::connect(self.server.as_deref(), self.cluster.as_deref())?;
        let params = self.params();
        self.output.list(
            |paging| Ok(client.usage(&params, paging)?),
            |paging| Ok(download(&client, client.usage_csv(&params, paging)?)),
            |report, out| {
                self.table(report, Nouns::of(client.queue(&QueuePath::root(), None)?.owner), out)
            },
        )
    }

    fn params(&self) -> Params {
        Params::default()
            .plus("by", or_empty(self.by.as_ref()))
            .plus("label", or_empty(self.label.as_ref()))
            .plus("value", or_empty(self.value.as_ref()))
            .plus("queue", or_empty(self.queue.as_ref()))
            .plus("partition", or_empty(self.partition.as_ref()))
            .plus("depth", or_empty(self.depth))
            .plus("range", or_empty(self.range.as_ref()))
            .plus("from", or_empty(self.from.as_ref()))
            .plus("to", or_empty(self.to.as_ref()))
    }

    fn table(&self, report: &UsageReport, nouns: &Nouns, out: &mut dyn Write) -> Result<()> {
        let period = &report.period;
        period.notes.iter().for_each(terminal::note);
        if period.observed_seconds == 0 {
            return Ok(writeln!(out, "Nothing was recorded in this period.")?);
        }
        let recorded: Resources = period.resources.iter().map(|name| (name.clone(), 1)).collect();
        let main = period.resources.iter().filter(|name| is_main(name)).cloned();
        let resources = self.output.resources(&recorded)?.unwrap_or_else(|| main.collect());
        let title = match self.by.as_deref() {
            Some("partition") => nouns.partition.one,
            Some("user") => "User",
            _ if self.label.is_some() && self.value.is_none() => "Value",
            _ => nouns.queue.one,
        };
        let sums = resources.iter().map(|resource| {
            format!("{} {}", hours(&report.sum, resource), ResourceHours::title(resource))
        });
        let mut rows = report.items.clone();
        let is_idle = |row: &UsageRow| row.usage.hours.values().all(|&hours| hours == 0.0);
        rows.retain(|row| self.output.all || !is_idle(row));
        let idle = (report.items.len() - rows.len()) as u64;
        let (from, to) = (
            timestamp(period.from.saturating_mul(1000)),
            timestamp(period.to.saturating_mul(1000)),
        );
        let footer = [
            self.output.shown_rows(report.items.len(), report.total),
            if idle > 0 {
                format!("Left out, as all zero: {} (--all).", count(idle, "row"))
            } else {
                String::new()
            },
            format!("In all: {}.", sums.collect::<Vec<_>>().join(", ")),
            format!("From {from} to {to}."),
            format!("Observed for {}.", period.coverage()),
        ];
        let table = Table::new(&rows).columns(columns::usage(report, &resources, title));
        Ok(table.folded(&self.output).write_with(&footer, out)?)
    }
}
