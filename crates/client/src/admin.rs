//! The routes by which an admin changes labels, partitions and queues, and sees their versions.

use std::io::Read;
use std::time::Duration;

use allot_model::Params;
use allot_model::admin::Batch;
use allot_model::query::Paging;
use allot_model::report::{
    Applied, Configuration, OverrideList, Preview, VersionDetail, VersionList,
};
use reqwest::Method;

use crate::list::param;
use crate::reads::with_window;
use crate::{Client, Result};

/// The server copies its whole store before it sends the first byte.
const BACKUP_TIMEOUT: Duration = Duration::from_hours(1);

impl Client {
    /// Applies a batch's edits atomically, as one version. The status is 409 if a version after the
    /// batch's `base` changed the same things.
    pub fn edit(&self, batch: &Batch) -> Result<Applied> {
        self.json(self.send_json(Method::POST, &["admin", "edits"], Params::default(), batch)?)
    }

    /// What a batch would do. Each list has at most 10,000 rows.
    pub fn preview(&self, batch: &Batch, window: Paging) -> Result<Preview> {
        let window = Paging { limit: window.limit.min(Paging::MAX_LIMIT), ..window };
        let params = with_window(&param("dryRun", Some(true)), window);
        self.json(self.send_json(Method::POST, &["admin", "edits"], params, batch)?)
    }

    /// The configuration of a version, else of the one in force.
    pub fn configuration(&self, version: Option<u64>) -> Result<Configuration> {
        self.get(&["admin", "config"], param("version", version))
    }

    /// The versions, the newest first.
    pub fn versions(&self, window: Paging) -> Result<VersionList> {
        let route = ["admin", "versions"];
        self.pages(&route, &Params::default(), window, |report| &mut report.items)
    }

    pub fn versions_csv(&self, window: Paging) -> Result<impl Read + use<>> {
        self.download(&["admin", "versions"], &Params::default(), window)
    }

    /// One version, with some of the nodes that it changed.
    pub fn version(&self, number: u64, nodes: Paging) -> Result<VersionDetail> {
        let route = ["admin", "versions", &number.to_string()];
        self.pages(&route, &Params::default(), nodes, |report| &mut report.difference.nodes)
    }

    /// What admins have set on nodes.
    pub fn overrides(&self, window: Paging) -> Result<OverrideList> {
        let route = ["admin", "overrides"];
        self.pages(&route, &Params::default(), window, |report| &mut report.items)
    }

    pub fn overrides_csv(&self, window: Paging) -> Result<impl Read + use<>> {
        self.download(&["admin", "overrides"], &Params::default(), window)
    }

    /// A copy of the server's whole store. Reading it fails if it is cut short.
    pub fn backup(&self) -> Result<impl Read + use<>> {
        let request = self.request_to(Method::GET, &["admin", "backup"], Params::default())?;
        self.send(request.timeout(BACKUP_TIMEOUT))
    }
}
