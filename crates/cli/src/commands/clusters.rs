//! `allot clusters`: lists clusters. Sources are read concurrently; one that fails still has a row.

use std::panic::resume_unwind;
use std::thread;

use allot_server::columns::total_capacity;
use allot_service::Snapshots;

use crate::prelude::*;
use crate::source::{SourceOptions, SourceSpec};

#[derive(Args)]
pub struct ClustersCommand {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl ClustersCommand {
    pub fn run(self) -> Result<()> {
        let Self { source, output } = self;
        if let Some(client) = source.server()? {
            return print(&client.clusters(Paging::ALL)?.items, &output);
        }
        let (options, sources) = (source.options(), source.all("clusters")?);
        let snapshots = Snapshots::default();
        sources.iter().for_each(|spec| snapshots.register_source(spec.source()));
        let mut failures: Vec<_> = thread::scope(|scope| {
            let start = |spec| scope.spawn(|| read(spec, &options, &snapshots));
            let readers: Vec<_> = sources.into_iter().map(start).collect();
            let joined = readers.into_iter().map(|reader| reader.join());
            let results = joined.map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)));
            results.filter_map(Result::err).collect()
        });
        let rows = match source.chosen_cluster() {
            Some(name) => vec![snapshots.cluster(name)?],
            None => snapshots.clusters().items,
        };
        print(&rows, &output)?;
        // Every failure is printed, and the last gives the exit status.
        let last = failures.pop();
        failures.into_iter().for_each(|failure| _ = failure.report());
        last.map_or(Ok(()), Err)
    }
}

fn print(rows: &[ClusterRow], output: &OutputFlags) -> Result<()> {
    let total = rows.len() as u64;
    output.list(
        |paging| Ok(ClusterList { total, items: paging.cut(rows).cloned().collect() }),
        |paging| csv_chunks(Csv::clusters(rows.to_vec(), paging)),
        |list, out| {
            let all = total_capacity(&list.items);
            let resources = output.resources(&all)?.unwrap_or_else(|| main_resources(&all));
            let summary = count(total, "cluster") + ".";
            output.table(columns::clusters(&resources), (&list.items, total), &summary, out)
        },
    )
}

fn read(spec: SourceSpec, options: &SourceOptions, snapshots: &Snapshots) -> Result<()> {
    let name = spec.name.clone();
    let published = spec.read(options).map(|read| snapshots.publish_all(&name, read));
    published.inspect_err(|failure| match failure {
        CliError::Source { cause, .. } => snapshots.mark_stale(&name, &cause.to_string()),
        CliError::Files(error) => snapshots.mark_stale(&name, &error.to_string()),
        other => snapshots.mark_stale(&name, &other.to_string()),
    })
}
