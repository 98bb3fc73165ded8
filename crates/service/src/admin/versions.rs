//! Listing and comparing the configuration's versions, and rolling back to one.

use std::sync::Arc;
use std::time::Duration;

use allot_formats::allot_yaml::write;
use allot_model::admin::Edit;
use allot_model::query::{Paging, QueryError};
use allot_model::report::{Configuration, VersionDetail, VersionDiff, VersionList};
use allot_model::spec::Config;
use similar::TextDiff;

use super::staging::StagedEdits;
use crate::store::{ClusterRows, run_blocking};
use crate::{WriteError, WriteResult, WriterHandle};

/// Starts the first line of a downloaded configuration, so that applying it can detect conflicts.
const VERSION_LINE: &str = "# version: ";
/// Enough lines around a change to show which queue it is in, for most queues.
const DIFF_CONTEXT_LINES: usize = 6;
/// After this the diff is still correct, but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

impl WriterHandle {
    /// A page of the versions, the newest first.
    pub async fn versions(&self, paging: Paging) -> WriteResult<VersionList> {
        let (total, durable) = (self.settings().0, self.context.store.is_durable());
        let newest = total.saturating_sub(paging.offset as u64);
        let context = self.context.clone();
        let read = move || context.read(|rows| rows.versions(newest, paging.limit));
        let items = run_blocking(read).await?;
        Ok(VersionList { total, durable, items })
    }

    /// One version, with a page of the nodes that it changed.
    pub async fn version(&self, number: u64, nodes: Paging) -> WriteResult<VersionDetail> {
        check(number, self.settings().0)?;
        let read = move |rows: ClusterRows| {
            let version = rows.versions(number, 1)?.pop();
            let before = (number > 1).then(|| rows.config_at(number - 1)).transpose()?;
            let configs = (before.unwrap_or_default(), rows.config_at(number)?);
            Ok((version, configs, rows.overrides_of(number, nodes)?))
        };
        let context = self.context.clone();
        run_blocking(move || {
            let (version, (before, after), (node_count, nodes)) = context.read(read)?;
            let difference = VersionDiff { config: diff(&before, &after), node_count, nodes };
            Ok(VersionDetail { version: version.ok_or_else(|| unknown(number))?, difference })
        })
        .await
    }

    /// The configuration of a version, or of the one in force.
    pub async fn configuration(&self, number: Option<u64>) -> WriteResult<Configuration> {
        let (latest, context) = (self.settings().0, self.context.clone());
        let version = number.unwrap_or(latest);
        check(version, latest)?;
        run_blocking(move || {
            let written = write::config(&context.read(|rows| rows.config_at(version))?);
            let lost = written.lost.iter().flat_map(|note| note.lines());
            let lost: String = lost.map(|line| format!("# Not written here: {line}\n")).collect();
            let text = format!("{VERSION_LINE}{version}\n{lost}{}", written.text);
            Ok(Configuration { version, text })
        })
        .await
    }
}

impl StagedEdits<'_> {
    pub(super) fn roll_back(&mut self, version: u64) -> WriteResult {
        check(version, self.version())?;
        self.flush()?;
        let owns_nodes = self.context.capabilities.owns_nodes;
        let (config, mut overrides) = self.context.read(|rows| {
            let overrides =
                if owns_nodes { rows.overrides_at(version) } else { rows.undo_since(version) };
            Ok((rows.config_at(version)?, overrides?))
        })?;
        overrides.retain(|name, _| owns_nodes || self.cluster.has_node(name));
        self.config = Arc::new(Config { partition_by: self.config.partition_by.clone(), ..config });
        self.overrides = overrides;
        self.changes.push(format!("Rolled back to version {version}"));
        self.flush()
    }
}

fn check(version: u64, latest: u64) -> WriteResult {
    if (1..=latest).contains(&version) { Ok(()) } else { Err(unknown(version)) }
}

fn unknown(version: u64) -> WriteError {
    QueryError::unknown("version", &version.to_string()).into()
}

/// The version that a file says it was copied from.
pub(super) fn base_version_in(edit: &Edit) -> Option<u64> {
    let Edit::Apply { text, .. } = edit else { return None };
    let first = text.trim_start_matches('\u{feff}').trim_start().lines().next()?;
    first.strip_prefix(VERSION_LINE)?.trim().parse().ok()
}

/// A unified diff of two configurations, each written as `allot.yaml`.
pub(super) fn diff(before: &Config, after: &Config) -> String {
    let [before, after] = [before, after].map(|config| write::config(config).text);
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&before, &after);
    diff.unified_diff().context_radius(DIFF_CONTEXT_LINES).to_string()
}
