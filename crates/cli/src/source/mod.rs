//! Where a command's clusters come from: [`SourceFlags`] become [`SourceSpec`]s, which are opened.
//!
//! A source that the command does not need is never contacted.

mod error;
mod files;
mod flags;
mod kube_scheduler;
mod open;
mod reader;
mod scenario;
mod spec;

use std::path::Path;
use std::time::Duration;

use allot_client::Client;
use allot_model::query::QueryError;
use allot_service::Snapshot;
use allot_sources::poller::ReplyLimits;
use allot_sources::yarn::YARN_PARTITION_BY_REFUSAL;
use clap::parser::ValueSource;
use clap::{ArgMatches, Command, FromArgMatches};

pub use self::error::SourceFlagError;
pub use self::files::FileSet;
use self::flags::SourceFlags;
pub use self::kube_scheduler::{KubeSchedulerFlags, ShimSpec};
pub use self::open::{SourceOptions, warn_of_unknown_keys};
pub use self::reader::ClusterReader;
pub use self::spec::SourceSpec;
use crate::output::text::flag;
use crate::prelude::*;

/// A word that ends in one of these is a file, even if there is no such file.
const FILE_EXTENSIONS: [&str; 7] = ["json", "yaml", "yml", "csv", "tsv", "txt", "xml"];

/// The source flags, with their order on the command line, which clap's derived parser loses.
pub struct SourceArgs {
    flags: SourceFlags,
    matches: ArgMatches,
}

impl FromArgMatches for SourceArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { flags: SourceFlags::from_arg_matches(matches)?, matches: matches.clone() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|source| *self = source)
    }
}

impl Args for SourceArgs {
    fn augment_args(command: Command) -> Command {
        SourceFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        SourceFlags::augment_args_for_update(command)
    }
}

impl SourceArgs {
    /// Takes back the `zone` of `--file nodes.csv zone`. `--file` consumes every word after it, but
    /// a last word that is not a file is the command's positional argument.
    pub fn reclaim_argument<T, E>(&mut self, parse: impl Fn(&str) -> Result<T, E>) -> Option<T> {
        let [_, .., last] = self.flags.files.as_slice() else { return None };
        if is_file_name(last) {
            return None;
        }
        let argument = parse(last.to_str()?).ok()?;
        self.flags.files.pop();
        Some(argument)
    }

    /// The flags that choose this same cluster in another command, as a shell takes them.
    pub fn flags(&self) -> Vec<String> {
        let mut given = Vec::new();
        let all = SourceFlags::augment_args(Command::new(""));
        for (id, arg) in all.get_arguments().map(|arg| (arg.get_id().as_str(), arg)) {
            if self.matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let name = format!("--{}", arg.get_long().unwrap_or_default());
            let values = self.matches.get_raw(id).into_iter().flatten().map(|value| {
                let takes_value = arg.get_action().takes_values();
                if takes_value { flag(&name, value.display()) } else { name.clone() }
            });
            // The last word after `--file` may have been reclaimed.
            let kept = if id == "files" { self.flags.files.len() } else { usize::MAX };
            given.extend(self.matches.indices_of(id).into_iter().flatten().zip(values).take(kept));
        }
        given.sort();
        given.into_iter().map(|(_, flag)| flag).collect()
    }

    pub fn reads_standard_input(&self) -> bool {
        self.flags.files.iter().any(|path| path == Path::new("-"))
    }

    /// The name given with `--cluster`.
    pub fn chosen_cluster(&self) -> Option<&str> {
        self.flags.cluster.as_deref()
    }

    pub fn options(&self) -> SourceOptions {
        let (flags, default) = (&self.flags, ReplyLimits::default());
        let timeout = flags.timeout.map_or(default.timeout, |sec| Duration::from_secs(sec.into()));
        let max_bytes = flags.max_reply.map_or(default.max_bytes, |mib| u64::from(mib) << 20);
        let reply_limits = ReplyLimits { timeout, max_bytes };
        let partition_by = flags.partition_by.clone().unwrap_or_default();
        SourceOptions { partition_by, user_label: flags.user_label.clone(), reply_limits }
    }

    /// Every source, or with `--cluster` only the one that has that cluster. Never empty.
    pub fn all(&self, command: &'static str) -> Result<Vec<SourceSpec>> {
        let sources = self.selected_specs(command)?;
        self.check_partition_by(&sources).map(|()| sources)
    }

    /// The running Allot that `--server` names, or the environment if no flag names a source.
    pub fn server(&self) -> Result<Option<Client>> {
        let specs = spec::source_specs(&self.flags, &self.matches);
        let has_no_source = specs.is_ok_and(|specs| specs.is_empty());
        let mut url = self.flags.server.clone();
        if url.is_none() && has_no_source && self.flags.partition_by.is_none() {
            url = connection::env_var(connection::SERVER_VAR);
        }
        let Some(url) = url else { return Ok(None) };
        let client = connection::connect(Some(&url), self.chosen_cluster())?;
        Ok(Some(client.with_timeout(self.options().reply_limits.timeout)))
    }

    /// A reader of the `--cluster` cluster, else the first, whether local or on a server.
    pub fn reader(self, command: &'static str) -> Result<ClusterReader> {
        let Some(client) = self.server()? else {
            return Ok(ClusterReader::Local(Box::new(self.snapshot(command)?.cluster)));
        };
        if let Some(cause) = client.source()?.stale {
            terminal::warn(format_args!("these are the server's last good figures: {cause}"));
        }
        Ok(ClusterReader::Remote(Box::new(client)))
    }

    /// Reads the `--cluster` cluster once, else the first. `command` is named in errors.
    pub fn snapshot(self, command: &'static str) -> Result<Snapshot> {
        let mut sources = self.selected_specs(command)?;
        let unread = sources.split_off(1);
        self.check_partition_by(&sources)?;
        let name = sources[0].name.clone();
        let mut snapshots = sources.remove(0).read(&self.options())?;
        let mut names = Vec::from_iter(snapshots.iter().map(|snapshot| &*snapshot.source.name));
        if let Some(chosen) = self.chosen_cluster() {
            let index = if chosen == name { 0 } else { position(&names, chosen, chosen)? };
            return Ok(snapshots.swap_remove(index));
        }
        names.extend(unread.iter().map(|spec| spec.name.as_str()));
        let others = names[1..].join(", ");
        if !others.is_empty() {
            terminal::note(format!("This is cluster {name}; --cluster chooses another: {others}."));
        }
        Ok(snapshots.swap_remove(0))
    }

    /// Every source, or the one that `--cluster` names, as `SOURCE` or as `SOURCE.PART`.
    fn selected_specs(&self, command: &'static str) -> Result<Vec<SourceSpec>> {
        if self.flags.server.is_some() {
            return Err(SourceFlagError::ServerNotAllowed { command }.into());
        }
        let mut sources = spec::source_specs(&self.flags, &self.matches)?;
        if sources.is_empty() {
            return Err(SourceFlagError::NoSource { command }.into());
        }
        let Some(chosen) = self.chosen_cluster() else { return Ok(sources) };
        let names = Vec::from_iter(sources.iter().map(|source| source.name.as_str()));
        let (source_name, _part) = chosen.split_once('.').unwrap_or((chosen, ""));
        let index = position(&names, source_name, chosen)?;
        Ok(vec![sources.swap_remove(index)])
    }

    /// YARN has partitions of its own, so `--partition-by` is an error if every source is YARN, and
    /// gets a note if some are.
    fn check_partition_by(&self, sources: &[SourceSpec]) -> Result<()> {
        let yarns = sources.iter().filter(|source| source.is_yarn()).count();
        if self.options().partition_by.label().is_none() || yarns == 0 {
            return Ok(());
        }
        if yarns == sources.len() {
            return Err(SourceFlagError::PartitionByOnYarn.into());
        }
        terminal::note(format_args!("{YARN_PARTITION_BY_REFUSAL}. It divides the other clusters."));
        Ok(())
    }
}

/// The index of `name` in `known`. The error quotes `typed`, the whole value of `--cluster`.
fn position(known: &[&str], name: &str, typed: &str) -> Result<usize, QueryError> {
    known.iter().position(|&known| known == name).ok_or_else(|| {
        let nearest = allot_core::nearest(typed, known.iter().copied()).or(known.first().copied());
        let (name, nearest) = (excerpt(typed), nearest.map(excerpt));
        QueryError::NotFound { kind: "cluster".into(), name, nearest }
    })
}

fn is_file_name(path: &Path) -> bool {
    let known = |extension| FILE_EXTENSIONS.iter().any(|known| extension == *known);
    path == Path::new("-") || path.exists() || path.extension().is_some_and(known)
}
