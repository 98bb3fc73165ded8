//! The flags that say where a cluster comes from. They are the same on every command.

use std::path::{Path, PathBuf};

use allot_core::{Cluster, query};
use allot_model::LabelKey;
use allot_model::query::{NodeFilter, Window};
use allot_server::{Feed, Snapshot};
use allot_sources::demo::{DEFAULT_NODES, Demo, MOST_NODES};
use allot_sources::files::{self, Diagnostic, Loaded};
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueHint};

use super::failure::Failure;
use super::terminal;

/// A word that ends in one of these is a file, even if there is no such file.
const FILE_EXTENSIONS: [&str; 7] = ["json", "yaml", "yml", "csv", "tsv", "txt", "xml"];

#[derive(Args)]
#[command(next_help_heading = "Source")]
pub struct Source {
    /// A made-up cluster with work that comes and goes
    #[arg(long)]
    demo: bool,
    /// How many nodes the demo has
    #[arg(
        long,
        value_name = "N",
        requires = "demo",
        value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_NODES as u64),
    )]
    demo_nodes: Option<usize>,
    /// Files, folders or `-`, read as one cluster: allot.yaml, kubectl's JSON or YAML, or CSV
    #[arg(long = "file", value_name = "PATH", num_args = 1.., value_hint = ValueHint::AnyPath)]
    files: Vec<PathBuf>,
    /// Make a partition of each value of this label
    #[arg(long, value_name = "KEY")]
    partition_by: Option<LabelKey>,
}

/// A source that has been read.
pub enum Opened {
    Files(Box<Snapshot>),
    Demo(Box<Demo>),
}

impl Source {
    /// Fails unless there is exactly one source. The examples are for `command`.
    pub fn check(&self, command: &str) -> Result<(), Failure> {
        let fault = match (self.demo, self.files.is_empty()) {
            (false, true) => "no cluster to read; give --demo or --file",
            (true, false) => "--demo and --file are two clusters; give one of them",
            _ => return Ok(()),
        };
        Err(Failure::Usage(format!(
            "{fault}\n\nFor example:\n  allot {command} --demo\n  \
             allot {command} --file nodes.json pods.json"
        )))
    }

    /// Gives back the `zone` of `--file nodes.csv zone`: the flag takes every word after it, but
    /// a last one that is no file is the command's own argument.
    pub fn reclaim_argument<T, E>(&mut self, parse: impl Fn(&str) -> Result<T, E>) -> Option<T> {
        let [_, .., last] = self.files.as_slice() else { return None };
        let argument = parse(last.to_str().filter(|_| !is_file_name(last))?).ok()?;
        self.files.pop();
        Some(argument)
    }

    pub fn open(self) -> Result<Opened, Failure> {
        if !self.demo {
            let Loaded { cluster, source, .. } = load(&self.files, self.partition_by)?;
            return Ok(Opened::Files(Box::new(Snapshot { cluster, source })));
        }
        let nodes = self.demo_nodes.unwrap_or(DEFAULT_NODES);
        let demo = Demo::new(nodes, self.partition_by.clone()).map_err(|findings| {
            let messages: Vec<_> = findings.into_iter().map(|it| it.message).collect();
            Failure::Demo(messages.join("; "))
        })?;
        unknown_keys("--partition-by", &self.partition_by, demo.cluster()).for_each(terminal::warn);
        Ok(Opened::Demo(Box::new(demo)))
    }

    /// The cluster as it is now, for a command that asks once.
    pub fn snapshot(self, command: &str) -> Result<Snapshot, Failure> {
        self.check(command)?;
        Ok(match self.open()? {
            Opened::Files(snapshot) => *snapshot,
            Opened::Demo(demo) => demo.snapshot(),
        })
    }
}

/// Reads `paths`, and tells the user the warnings and notes.
pub fn load(paths: &[PathBuf], partition_by: Option<LabelKey>) -> Result<Loaded, Failure> {
    let mut loaded = files::load(paths, partition_by.clone())?;
    loaded.warnings.extend(unknown_keys("--partition-by", &partition_by, &loaded.cluster));
    loaded.warnings.iter().for_each(terminal::warn);
    loaded.source.notes.iter().for_each(terminal::note);
    Ok(loaded)
}

/// A warning for each key given with `flag` that no node has, since it is probably misspelt.
pub fn unknown_keys<'a>(
    flag: &str,
    keys: impl IntoIterator<Item = &'a LabelKey>,
    cluster: &Cluster,
) -> impl Iterator<Item = Diagnostic> {
    keys.into_iter().filter_map(move |key| {
        let groups = query::label_groups(cluster, key, &NodeFilter::default(), Window::first(0));
        Some(Diagnostic { file: flag.into(), line: None, message: groups.err()?.to_string() })
    })
}

fn is_file_name(path: &Path) -> bool {
    let known = |extension| FILE_EXTENSIONS.iter().any(|known| extension == *known);
    path == Path::new("-") || path.exists() || path.extension().is_some_and(known)
}
