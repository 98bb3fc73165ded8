//! `allot events`: lists the event log.

use allot_model::query::EventFilter;

use crate::prelude::*;

#[derive(Args)]
pub struct EventsCommand {
    /// Only those about this application, and preemptions for its sake
    #[arg(long, value_name = "ID")]
    app: Option<String>,
    /// Only those about this queue, or one below it
    #[arg(long, value_name = "PATH", value_parser = QueuePath::lenient)]
    queue: Option<QueuePath>,
    /// Only those about this node
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Only those about this partition
    #[arg(long, value_name = "NAME")]
    partition: Option<PartitionName>,
    /// Only one kind: submitted, rejected, placed, reserved, unreserved, preempted, lost, released,
    /// finished, node or label
    #[arg(long)]
    kind: Option<EventKind>,
    /// Only those with a higher id, oldest first [default: all, newest first]
    #[arg(long, value_name = "ID")]
    after: Option<u64>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl EventsCommand {
    pub fn run(self) -> Result<()> {
        let Self { app, queue, node, partition, kind, after, source, output } = self;
        let filter = EventFilter { app, queue, node, partition, kind, after };
        let cluster = source.reader("events")?;
        output.list(
            |paging| cluster.events(&filter, paging),
            |paging| cluster.csv(ListQuery::Events(&filter), paging),
            |list, out| table(list, cluster.nouns()?, &output, out),
        )
    }
}

fn table(
    list: &EventList,
    nouns: &'static Nouns,
    output: &OutputFlags,
    out: &mut dyn Write,
) -> Result<()> {
    if list.latest == 0 {
        terminal::note(
            "Nothing is logged. Events come from a running Allot (--server), or from --demo.",
        );
    }
    if list.missed {
        terminal::warn("some of the events after that one have been dropped from the log");
    }
    let summary = count(list.total, "event") + ".";
    output.table(columns::events(&[]).with_nouns(nouns), (&list.items, list.total), &summary, out)
}
