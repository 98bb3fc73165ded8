//! `allot clusters`. The sources are read side by side, and one that fails still has its row.

use std::io::Write;
use std::{panic, thread};

use allot_model::format::count;
use allot_model::query::Window;
use allot_model::report::{ClusterList, ClusterRow};
use allot_server::Csv;
use allot_server::columns::clusters::{clusters, total_capacity};
use allot_server::columns::resources::main_resources;
use allot_service::Hub;
use clap::Args;

use crate::error::CliError;
use crate::output::OutputFlags;
use crate::output::table::Table;
use crate::source::{SourceArgs, SourceOptions, SourceSpec};

#[derive(Args)]
pub struct ClustersCommand {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl ClustersCommand {
    pub fn run(self) -> Result<(), CliError> {
        let Self { source, output } = self;
        if let Some(client) = source.server()? {
            return print(&client.clusters(Window::ALL)?.items, &output);
        }
        let (hub, options, sources) = (Hub::default(), source.options(), source.all("clusters")?);
        sources.iter().for_each(|spec| hub.expect(spec.source()));
        let failures: Vec<_> = thread::scope(|scope| {
            let start = |spec| scope.spawn(|| read(spec, &options, &hub));
            let readers: Vec<_> = sources.into_iter().map(start).collect();
            let outcomes = readers.into_iter().map(|reader| reader.join());
            outcomes
                .filter_map(|joined| {
                    joined.unwrap_or_else(|payload| panic::resume_unwind(payload)).err()
                })
                .collect()
        });
        let rows = match source.chosen_cluster() {
            Some(name) => vec![hub.cluster(name)?],
            None => hub.clusters().items,
        };
        print(&rows, &output)?;
        // Every failure is told, and the last gives the exit status.
        let last = failures.into_iter().reduce(|earlier, later| {
            earlier.report();
            later
        });
        last.map_or(Ok(()), Err)
    }
}

fn print(rows: &[ClusterRow], output: &OutputFlags) -> Result<(), CliError> {
    let total = rows.len() as u64;
    output.print(
        |window| Ok(ClusterList { total, items: window.cut(rows).cloned().collect() }),
        |window| Csv::clusters(rows.to_vec(), window),
        |list, out| table(list, output, out),
    )
}

fn read(spec: SourceSpec, options: &SourceOptions, hub: &Hub) -> Result<(), CliError> {
    let name = spec.name.clone();
    let published = spec.read(options).map(|snapshots| hub.publish_all(&name, snapshots));
    published.inspect_err(|failure| match failure {
        CliError::Source { cause, .. } => hub.mark_stale(&name, &cause.to_string()),
        CliError::Files(error) => hub.mark_stale(&name, &error.to_string()),
        other => hub.mark_stale(&name, &other.to_string()),
    })
}

fn table(list: &ClusterList, output: &OutputFlags, out: &mut dyn Write) -> Result<(), CliError> {
    let all = total_capacity(&list.items);
    let resources = output.resources(&all)?.unwrap_or_else(|| main_resources([&all]));

    let totals =
        [output.shown_rows(list.items.len(), list.total), count(list.total, "cluster") + "."];
    Ok(Table::new(&list.items).columns(clusters(&resources)).write_with(&totals, out)?)
}
