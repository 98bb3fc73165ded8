//! `allot clusters`. The sources are read side by side, and one that fails still has its row.

use std::io::Write;
use std::{panic, thread};

use allot_model::Resources;
use allot_model::format::{self, count, integer};
use allot_model::query::Window;
use allot_model::report::{AppCounts, ClusterList, ClusterRow};
use allot_server::Csv;
use allot_service::Hub;
use clap::Args;

use crate::error::CliError;
use crate::output::OutputFlags;
use crate::output::table::Table;
use crate::resource::main_resources;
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
    let (mut all, nothing) = (Resources::default(), Resources::default());
    list.items.iter().flat_map(|row| &row.totals).for_each(|totals| all.add(&totals.capacity));
    let resources = output.resources(&all)?.unwrap_or_else(|| main_resources([&all]));
    let apps = |number: fn(&AppCounts) -> u64| {
        move |row: &ClusterRow| row.apps.iter().map(|apps| integer(number(apps).into())).collect()
    };
    let totals =
        [output.shown_rows(list.items.len(), list.total), count(list.total, "cluster") + "."];
    Ok(Table::new(&list.items)
        .text("Name", |row| &row.source.name)
        .text("Source", |row| &row.source.description)
        .text("Version", |row| row.source.version.as_deref().unwrap_or_default())
        .if_any()
        .number("Nodes", |row| {
            row.totals.iter().map(|totals| integer(totals.nodes.into())).collect()
        })
        .usage(&resources, |row| {
            row.totals
                .as_ref()
                .map_or((&nothing, &nothing), |totals| (&totals.used, &totals.capacity))
        })
        .number("Running apps", apps(|apps| apps.running))
        .number("Waiting apps", apps(|apps| apps.waiting))
        .number("Age", |row| row.source.age_seconds.map(format::duration).unwrap_or_default())
        .if_any()
        .text("State", |row| if row.source.stale.is_some() { "not read" } else { "" })
        .if_any()
        .write_with(&totals, out)?)
}
