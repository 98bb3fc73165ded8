//! `allot labels`: every key, or the nodes grouped by the values of one.

use std::io::Write;

use allot_client::ListQuery;
use allot_model::LabelKey;
use allot_model::format::{count, integer};
use allot_model::query::{NodeOrder, Window};
use allot_model::report::{LabelGroups, LabelList, LabelRow, NodeList};
use clap::Args;

use super::nodes::{self, NodeFilterFlags, label_value};
use crate::error::CliError;
use crate::output::OutputFlags;
use crate::output::node_totals::count_unless_zero;
use crate::output::table::Table;
use crate::resource::in_words;
use crate::source::SourceArgs;

/// Further examples of a key's values are listed while the cell stays shorter than this.
const EXAMPLES_WIDTH: usize = 56;

#[derive(Args)]
pub struct LabelsCommand {
    /// Group the nodes by their value of this label
    key: Option<LabelKey>,
    #[command(flatten)]
    filter: NodeFilterFlags,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl LabelsCommand {
    pub fn run(self) -> Result<(), CliError> {
        let Self { key, filter, mut source, output } = self;
        let key = key.or_else(|| source.reclaim_argument(str::parse));
        let (cluster, filter) = (source.reader("labels")?, filter.into());
        let Some(key) = key else {
            return output.list(
                |window| cluster.labels(&filter, window),
                |window| cluster.csv(ListQuery::Labels(&filter), window),
                |list, out| keys(list, &output, out),
            );
        };
        output.list(
            |window| cluster.label_groups(&key, &filter, window),
            |window| cluster.csv(ListQuery::LabelGroups(&key, &filter), window),
            |list, out| {
                let totals = cluster.nodes(&filter, &NodeOrder::default(), Window::first(0));
                groups(list, &totals?, &output, out)
            },
        )
    }
}

fn keys(list: &LabelList, output: &OutputFlags, out: &mut dyn Write) -> Result<(), CliError> {
    let (keys, nodes) = (count(list.total, "label key"), count(list.nodes, "node"));
    let totals = [output.shown_rows(list.items.len(), list.total), format!("{keys} on {nodes}.")];
    let table = Table::new(&list.items)
        .text("Key", |label| label.key.as_str())
        .number("Nodes", |label| integer(label.nodes.into()))
        .number("Values", |label| integer(label.values.into()))
        .text("Examples (nodes)", examples);
    Ok(table.write_with(&totals, out)?)
}

fn examples(label: &LabelRow) -> String {
    let (mut shown, mut width) = (Vec::new(), 0);
    for example in &label.examples {
        let text = format!("{} ({})", label_value(&example.value), integer(example.nodes.into()));
        width += text.len() + ", ".len();
        if width > EXAMPLES_WIDTH && !shown.is_empty() {
            break;
        }
        shown.push(text);
    }
    let more = if (shown.len() as u64) < label.values { ", ..." } else { "" };
    shown.join(", ") + more
}

fn groups(
    list: &LabelGroups,
    totals: &NodeList,
    output: &OutputFlags,
    out: &mut dyn Write,
) -> Result<(), CliError> {
    let node_totals = nodes::node_totals(totals);
    let resources =
        output.resources(node_totals.capacity)?.unwrap_or_else(|| node_totals.main_resources());
    let (groups, part) =
        (count(list.total, "group"), output.shown_rows(list.groups.len(), list.total));
    Table::new(&list.groups)
        .text("Value", |group| group.value.as_deref().map_or("<none>", label_value))
        .number("Nodes", |group| integer(group.nodes.into()))
        .usage(&resources, |group| (&group.used, &group.capacity))
        .number("Not ready", |group| count_unless_zero(group.not_ready.nodes()))
        .if_any()
        .text("Used not ready", |group| in_words(&group.not_ready.used, &resources))
        .if_any()
        .write_with(&[part, format!("{} in {groups}.", node_totals.count_by_state())], out)?;
    Ok(node_totals.write_totals(out)?)
}
