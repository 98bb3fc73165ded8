//! What is wrong or doubtful in a cluster's description, and what it is about.

use crate::prelude::*;

/// A fault or a warning. The subject lets a source add the place where it was defined.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SpecIssue {
    pub subject: IssueSubject,
    /// A sentence that names the subject and the cause.
    pub message: String,
}

/// The part of a cluster that a [`SpecIssue`] is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IssueSubject {
    Cluster,
    Partition(PartitionName),
    Queue(QueuePath),
    Node(String),
    App(String),
}

impl IssueSubject {
    /// An issue whose message is the subject's name followed by `text`.
    pub(crate) fn issue(self, text: impl std::fmt::Display) -> SpecIssue {
        let message = match &self {
            Self::Cluster => format!("the cluster {text}"),
            Self::Partition(name) => format!("partition `{}` {text}", excerpt(name.as_str())),
            Self::Queue(path) => format!("queue `{path}` {text}"),
            Self::Node(name) => format!("node `{}` {text}", excerpt(name)),
            Self::App(id) => format!("application `{}` {text}", excerpt(id)),
        };
        SpecIssue { subject: self, message }
    }
}

/// The messages of `issues`, on one line.
pub fn join_messages(issues: &[SpecIssue]) -> String {
    issues.iter().map(|issue| issue.message.as_str()).collect::<Vec<_>>().join("; ")
}

/// The known name most like `name`, if one is close enough for `name` to be a typo.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, so both the names and their number are bounded.
    const MAX_NAMES: usize = 5000;
    if name.len() > 320 {
        return None;
    }
    let name = name.to_lowercase();
    // Every queue's path starts with `root.`, so that prefix allows no extra typos.
    let allowed = (name.trim_start_matches("root.").len() / 3).clamp(1, 3);
    let known = known.into_iter().take(MAX_NAMES);
    let comparable = known.filter(|known| known.len().abs_diff(name.len()) <= allowed);
    let scored =
        comparable.map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known));
    let (distance, known) = scored.min_by_key(|&(distance, _)| distance)?;
    (distance <= allowed).then_some(known)
}

/// `; did you mean …?` if a known name is close to `name`, else nothing.
pub(crate) fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let Some(known) = nearest(name, known) else { return String::new() };
    format!("; did you mean `{}`?", excerpt(known))
}
