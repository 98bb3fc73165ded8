//! `allot check`: validates files. An error fails the command; a warning does not.

use std::path::PathBuf;

use allot_core::query;
use allot_formats::source::{Partitioning, ReadOptions};
use allot_model::query::AppFilter;
use allot_sources::loader::LoadedCluster;

use crate::prelude::*;
use crate::source::FileSet;

#[derive(Args)]
pub struct CheckCommand {
    /// Files, folders or `-`, read as one cluster
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::AnyPath)]
    files: Vec<PathBuf>,
    /// Make a partition of each value of this label; `none` makes none [default: the node-pool label]
    #[arg(long, value_name = "KEY")]
    partition_by: Option<Partitioning>,
}

impl CheckCommand {
    pub fn run(self) -> Result<()> {
        let partition_by = self.partition_by.unwrap_or_default();
        let options = ReadOptions { partition_by, user_label: None };
        let files = FileSet { paths: self.files, options };
        let LoadedCluster { cluster, source, warnings, .. } = files.load()?;
        let partitions = query::partitions(&cluster, Paging::first(0));
        let apps = query::apps(&cluster, &AppFilter::default(), Paging::first(0))?;
        let contents = [
            count(partitions.cluster.nodes, "node"),
            count(partitions.total, "partition"),
            count(query::overview(&cluster, 0).leaf_queues, "leaf queue"),
            count(apps.total, "application"),
        ];
        let verdict = match warnings.len() {
            0 => "no problems".into(),
            warnings => count(warnings as u64, "warning"),
        };
        let files = printable(&source.description);
        terminal::print(format_args!("{files}: {}; {verdict}.\n", contents.join(", ")))
    }
}
