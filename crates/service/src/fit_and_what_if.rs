//! Fit and what-if, from typed requests or uploaded files. REST and the CLI both call these
//! functions, so their answers and errors are the same.

use allot_core::{Cluster, explain};
use allot_formats::diagnostic::{Diagnostic, LoadError};
use allot_model::body::{Application, TaskRequest};
use allot_model::change::{WhatIfChange, WhatIfInput};
use allot_model::format::printable;
use allot_model::query::{Paging, QueryError};
use allot_model::report::{Explanation, PreferredTerm, WhatIf};
use allot_model::spec::{AppSpec, Constraints, GroupSpec, Preference};
use allot_model::submission::WorkOverrides;
use allot_model::{QueuePath, ResourceName, Selector, Toleration, typed_amount};
use allot_sources::loader;

/// The parameter that the core's errors name when a what-if's file is invalid.
const FILE: &str = "with";
/// Begins the line above each of several joined manifests. The file's name follows.
const FILE_START: &str = "--- # allot file: ";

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
    explain::fit(&changed(cluster, changes)?, work)
}

/// A copy of `cluster` with `changes` made.
pub fn changed(cluster: &Cluster, changes: Vec<WhatIfChange>) -> Result<Cluster, QueryError> {
    let mut changed = cluster.clone();
    if !changes.is_empty() {
        changed.apply(WhatIfInput { changes, ..WhatIfInput::default() })?;
    }
    Ok(changed)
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
        typed_amount::parse(text, name).map(|amount| (name.clone(), amount))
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

/// As [`fit`], for an application file or a Kubernetes manifest.
pub fn fit_file(
    cluster: &Cluster,
    file: Upload,
    given: &WorkOverrides,
    changes: Vec<WhatIfChange>,
) -> Result<Explanation, TrialInputError> {
    // The changes come first, since they decide which queues exist and how many nodes a DaemonSet has.
    let work = loader::work(file.bytes, &changed(cluster, changes)?, given);
    let work = work.map_err(|mut error| {
        error.diagnostics.iter_mut().for_each(|diagnostic| locate(diagnostic, file));
        TrialInputError::File(error)
    })?;
    Ok(work.fit()?)
}

/// Several manifests as one YAML stream, in which [`fit_file`] still tells each one's own lines.
pub fn join_manifests<'a>(files: impl Iterator<Item = Upload<'a>>) -> Vec<u8> {
    let each = files.map(|Upload { name, bytes }| {
        let start = format!("{FILE_START}{}\n", printable(name));
        [start.as_bytes(), bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes), b"\n"]
            .concat()
    });
    each.flatten().collect()
}

/// Gives a diagnostic the name of its file, and its line there if the upload joins several.
fn locate(diagnostic: &mut Diagnostic, upload: Upload) {
    let line = diagnostic.line.unwrap_or(0);
    let above = (1..=line).zip(upload.bytes.split(|&byte| byte == b'\n'));
    let starts =
        above.filter_map(|(at, text)| Some((at, text.strip_prefix(FILE_START.as_bytes())?)));
    // A file that is cut short fails on the line that starts the next.
    match starts.filter(|&(at, _)| at < line).last() {
        Some((start, name)) => {
            diagnostic.file = String::from_utf8_lossy(name).into();
            diagnostic.line = Some(line - start);
        }
        None => diagnostic.file = upload.name.into(),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_among_joined_manifests_names_its_own_file_and_line() {
        let cluster = Cluster::build(Default::default()).unwrap();
        let error = |second: &str| {
            let pod = Upload { name: "a.yaml", bytes: b"---\nkind: Pod\nspec: {containers: [{}]}" };
            let files = [pod, Upload { name: "b.yaml", bytes: second.as_bytes() }, pod];
            let all = Upload { name: "all", bytes: &join_manifests(files.into_iter()) };
            fit_file(&cluster, all, &WorkOverrides::default(), Vec::new()).unwrap_err().to_string()
        };
        assert_eq!(error("\u{feff}kind: Job\nspec: {}"), "b.yaml:2: `template` is missing");
        assert!(error("kind: [").starts_with("b.yaml:"), "{}", error("kind: ["));
    }
}
