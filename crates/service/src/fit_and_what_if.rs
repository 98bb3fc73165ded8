//! Fit and what-if, from typed requests or uploaded files. REST and the CLI both call these
//! functions, so their answers and errors are the same.

use allot_core::{Cluster, explain};
use allot_formats::diagnostic::LoadError;
use allot_model::body::{Application, TaskRequest};
use allot_model::change::{WhatIfChange, WhatIfInput};
use allot_model::query::{Paging, QueryError};
use allot_model::report::{Explanation, PreferredTerm, WhatIf};
use allot_model::spec::{AppSpec, Constraints, GroupSpec, Preference};
use allot_model::{Quantity, QueuePath, ResourceName, Selector, Toleration};
use allot_sources::loader;

/// The parameter that the core's errors name when a what-if's file is invalid.
const FILE: &str = "with";

/// A file that comes with a fit or what-if request.
#[derive(Clone, Copy, Debug)]
pub struct Upload<'a> {
    /// The file's name in error messages.
    pub name: &'a str,
    pub bytes: &'a [u8],
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum TrialInputError {
    #[error(transparent)]
    Query(#[from] QueryError),
    /// The uploaded file is invalid. Each line has a location and a cause.
    #[error("{0}")]
    File(LoadError),
    /// The uploaded file parses, but the cluster that it would make is invalid.
    #[error("{file}: {cause}")]
    Proposal { file: String, cause: String },
}

/// Whether and where `work` would start, if it were submitted after `changes`.
pub fn fit(
    cluster: &Cluster,
    work: AppSpec,
    changes: Vec<WhatIfChange>,
) -> Result<Explanation, QueryError> {
    if changes.is_empty() {
        return explain::fit(cluster, work);
    }
    let mut changed = cluster.clone();
    changed.apply(WhatIfInput { changes, ..WhatIfInput::default() })?;
    explain::fit(&changed, work)
}

/// As [`fit`], for the typed body that a client would submit. Its id and lease play no part.
pub fn fit_application(
    cluster: &Cluster,
    app: &Application,
    changes: Vec<WhatIfChange>,
) -> Result<Explanation, QueryError> {
    let work = AppSpec {
        user: app.user.clone(),
        priority: app.priority,
        partitions: app.partition.clone(),
        defaults: constraints(&app.selector, &app.preferred, &app.tolerations)?,
        tags: app.tags.clone(),
        gang: app.gang,
        within: app.within.clone(),
        groups: app.tasks.iter().map(group).collect::<Result<_, _>>()?,
        ..AppSpec::new("", app.queue.clone().unwrap_or_else(QueuePath::root))
    };
    fit(cluster, work, changes)
}

fn group(tasks: &TaskRequest) -> Result<GroupSpec, QueryError> {
    let parse = |(name, text): (&ResourceName, &String)| {
        Quantity::amount(text, name).map(|amount| (name.clone(), amount))
    };
    let resources: Result<_, _> = tasks.resources.iter().map(parse).collect();
    let duration = tasks.duration.as_deref().map(humantime::parse_duration).transpose();
    Ok(GroupSpec {
        name: tasks.name.clone(),
        resources: resources.map_err(|error| QueryError::bad("resources", error))?,
        constraints: constraints(&tasks.selector, &tasks.preferred, &tasks.tolerations)?,
        partitions: tasks.partition.clone(),
        driver: tasks.driver,
        duration: duration.map_err(|error| QueryError::bad("duration", error))?,
        pending: tasks.count.unwrap_or(1),
        ..GroupSpec::default()
    })
}

fn constraints(
    selector: &Selector,
    preferred: &[PreferredTerm],
    tolerations: &[String],
) -> Result<Constraints, QueryError> {
    let preference = |PreferredTerm { selector, weight }| Preference { selector, weight };
    let tolerations: Result<_, _> =
        tolerations.iter().map(|text| text.parse::<Toleration>()).collect();
    Ok(Constraints {
        selector: selector.clone(),
        preferred: preferred.iter().cloned().map(preference).collect(),
        tolerations: tolerations.map_err(|error| QueryError::bad("tolerations", error))?,
        ..Constraints::default()
    })
}

/// The resource that a bare `gpu` means in a cluster whose resources are `known`: `nvidia.com/gpu`
/// if the cluster has it, else the first GPU by any other name, such as `yarn.io/gpu`.
pub fn cluster_gpu(known: &[ResourceName]) -> Option<&ResourceName> {
    let nvidia = ResourceName::gpu();
    known.iter().find(|&name| *name == nvidia).or_else(|| known.iter().find(|name| name.is_gpu()))
}

/// As [`fit`], for an application file or a Kubernetes manifest. `queue` overrides the file's.
pub fn fit_file(
    cluster: &Cluster,
    file: Upload,
    queue: Option<QueuePath>,
    changes: Vec<WhatIfChange>,
) -> Result<Explanation, TrialInputError> {
    let work = loader::work(file.bytes, cluster).map_err(|mut error| {
        error.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.file = file.name.into());
        TrialInputError::File(error)
    })?;
    Ok(fit(cluster, AppSpec { queue: queue.unwrap_or(work.queue), ..work }, changes)?)
}

/// What applying `file` and then `changes` would do to queues and work.
pub fn what_if(
    cluster: &Cluster,
    file: Option<Upload>,
    changes: Vec<WhatIfChange>,
    paging: Paging,
) -> Result<WhatIf, TrialInputError> {
    if file.is_none() && changes.is_empty() {
        return Err(QueryError::bad("change", "give at least one, such as `drain zone=a`").into());
    }
    let read = file.map(|file| loader::proposal(file.name, file.bytes, cluster)).transpose();
    let proposal = read.map_err(TrialInputError::File)?.unwrap_or_default();
    let answer = explain::what_if(cluster, WhatIfInput { changes, ..proposal }, paging);
    answer.map_err(|error| match (error, file) {
        (QueryError::BadParameter { parameter, cause }, Some(file)) if parameter == FILE => {
            TrialInputError::Proposal { file: file.name.into(), cause }
        }
        (error, _) => error.into(),
    })
}
