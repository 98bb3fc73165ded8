//! `allot search`: finds anything by part of its name.

use crate::prelude::*;

#[derive(Args)]
pub struct SearchCommand {
    /// Part of a name, in any letter case; also NAMESPACE/NAME, or KEY=VALUE for a label
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    text: String,
    /// Only one kind: partition, queue, label, app, node or pod
    #[arg(long)]
    kind: Option<SearchKind>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl SearchCommand {
    pub fn run(self) -> Result<()> {
        let Self { text, kind, source, output } = self;
        let (cluster, filter) = (source.reader("search")?, SearchFilter { text, kind });
        output.list(
            |paging| cluster.search(&filter, paging),
            |paging| cluster.csv(ListQuery::Search(&filter), paging),
            |found, out| {
                let summary = match found.total {
                    0 => format!("Nothing has `{}` in its name.", excerpt(&filter.text)),
                    total => format!("{}, best first.", count(total, "result")),
                };
                output.table(columns::search(), (&found.items, found.total), &summary, out)
            },
        )
    }
}
