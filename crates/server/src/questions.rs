//! Fit and what-if, from what a user hands in.
//!
//! Invariant: the API and the command line both ask here, so their answers and errors are the same.

use allot_core::{Cluster, explain};
use allot_model::QueuePath;
use allot_model::change::{Change, Proposal};
use allot_model::query::{QueryError, Window};
use allot_model::report::{Explanation, WhatIf};
use allot_model::spec::AppSpec;
use allot_sources::files::body;

/// The parameter that the core blames for a fault in a proposal's file.
const FILE: &str = "with";

/// A file that comes with a question.
#[derive(Clone, Copy, Debug)]
pub struct Upload<'a> {
    /// What errors call it.
    pub name: &'a str,
    /// Its content.
    pub bytes: &'a [u8],
}

/// Why a question has no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unanswered {
    /// A parameter is at fault.
    #[error(transparent)]
    Query(#[from] QueryError),
    /// The file is. Each line has a place and a cause.
    #[error("{0}")]
    File(String),
}

/// What would become of `work` if it were submitted after `changes`.
pub fn fit(
    cluster: &Cluster,
    work: AppSpec,
    changes: Vec<Change>,
) -> Result<Explanation, QueryError> {
    if changes.is_empty() {
        return explain::fit(cluster, work);
    }
    let mut changed = cluster.clone();
    changed.apply(Proposal { changes, ..Proposal::default() })?;
    explain::fit(&changed, work)
}

/// As [`fit`], for an application or a manifest. `queue` takes the place of the file's own.
pub fn fit_file(
    cluster: &Cluster,
    file: Upload,
    queue: Option<QueuePath>,
    changes: Vec<Change>,
) -> Result<Explanation, Unanswered> {
    let work = body::work(file.bytes, cluster).map_err(|mut error| {
        error.diagnostics.iter_mut().for_each(|it| it.file = file.name.into());
        Unanswered::File(error.to_string())
    })?;
    Ok(fit(cluster, AppSpec { queue: queue.unwrap_or(work.queue), ..work }, changes)?)
}

/// What `file` and then `changes` would do.
pub fn what_if(
    cluster: &Cluster,
    file: Option<Upload>,
    changes: Vec<Change>,
    window: Window,
) -> Result<WhatIf, Unanswered> {
    if file.is_none() && changes.is_empty() {
        return Err(QueryError::bad("change", "give at least one, such as `drain zone=a`").into());
    }
    let read = file.map(|file| body::proposal(file.name, file.bytes, cluster)).transpose();
    let proposal = read.map_err(|error| Unanswered::File(error.to_string()))?.unwrap_or_default();
    let answer = explain::what_if(cluster, Proposal { changes, ..proposal }, window);
    answer.map_err(|error| match (error, file) {
        (QueryError::BadParameter { parameter, cause }, Some(file)) if parameter == FILE => {
            Unanswered::File(format!("{}: {cause}", file.name))
        }
        (error, _) => error.into(),
    })
}
