//! `allot apps`.

use std::io::Write;

use allot_client::ListQuery;
use allot_model::format::{count, integer};
use allot_model::query::AppFilter;
use allot_model::report::{AppList, AppState};
use allot_model::{PartitionName, QueuePath, ResourceName};
use allot_server::columns::apps::apps;
use allot_server::columns::resources::main_resources;
use clap::Args;

use crate::error::CliError;
use crate::output::OutputFlags;
use crate::output::table::Table;
use crate::source::SourceArgs;

#[derive(Args)]
pub struct AppsCommand {
    /// Only applications in this queue, or in one below it
    #[arg(long, value_name = "PATH", value_parser = QueuePath::lenient)]
    queue: Option<QueuePath>,
    /// Only those that run on this partition, or wait for it
    #[arg(long, value_name = "NAME")]
    partition: Option<PartitionName>,
    /// Only those that are waiting, running, rejected, failed or finished
    #[arg(long)]
    state: Option<AppState>,
    /// Only those with tasks that wait, whether or not others run
    #[arg(long)]
    pending: bool,
    /// Only those whose id, name or user contains this, in any letter case
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl AppsCommand {
    pub fn run(self) -> Result<(), CliError> {
        let Self { queue, partition, state, pending, search, source, output } = self;
        let search = search.filter(|text| !text.is_empty());
        let filter = AppFilter { queue, partition, state, pending, search };
        let cluster = source.reader("apps")?;
        output.list(
            |window| cluster.apps(&filter, window),
            |window| cluster.csv(ListQuery::Apps(&filter), window),
            |list, out| {
                let chosen = output.resources(&cluster.capacity()?)?;
                let totals =
                    [output.shown_rows(list.items.len(), list.total), count_by_state(list, state)];
                table(list, chosen, &totals, out)
            },
        )
    }
}

fn table(
    list: &AppList,
    chosen: Option<Vec<ResourceName>>,
    totals: &[String],
    out: &mut dyn Write,
) -> Result<(), CliError> {
    let resources =
        chosen.unwrap_or_else(|| main_resources(list.items.iter().map(|app| &app.used)));
    Ok(Table::new(&list.items).columns(apps(&resources)).write_with(totals, out)?)
}

/// How many match in each state: `5 applications: 1 waiting, 4 running.`
fn count_by_state(list: &AppList, only: Option<AppState>) -> String {
    let states = AppState::ALL.into_iter().filter(|&state| only.is_none_or(|only| only == state));
    let parts: Vec<_> = states
        .filter(|&state| list.states.of(state) > 0)
        .map(|state| format!("{} {}", integer(list.states.of(state).into()), state.as_str()))
        .collect();
    let colon = if parts.is_empty() { "" } else { ": " };
    format!("{}{colon}{}.", count(list.total, "application"), parts.join(", "))
}
