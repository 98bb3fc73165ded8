//! `allot labels`: every key, or the nodes grouped by the values of one.

use std::io::Write;

use allot_client::ListQuery;
use allot_model::LabelKey;
use allot_model::format::count;
use allot_model::query::{NodeOrder, Window};
use allot_model::report::{LabelGroups, LabelList, NodeList};
use allot_server::columns::nodes::{label_groups, labels};
use clap::Args;

use super::nodes::{self, NodeFilterFlags};
use crate::error::CliError;
use crate::output::OutputFlags;
use crate::output::table::Table;
use crate::source::SourceArgs;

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
    Ok(Table::new(&list.items).columns(labels()).write_with(&totals, out)?)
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
        .columns(label_groups(&resources))
        .write_with(&[part, format!("{} in {groups}.", node_totals.count_by_state())], out)?;
    Ok(node_totals.write_totals(out)?)
}
