//! Finds an application by its id, or by the name of one of its tasks or owners.
//!
//! An id of the form `NAMESPACE/NAME` puts the application's other names in that namespace too.
//! Those names have no index by whole name, which would cost memory for each task. A look-up reads
//! only the applications that have such names, and compares lengths before it reads any text.

use allot_model::workload::{NamedKind, StalledTask, WaitingTask};

use crate::prelude::*;

/// The most candidates that the error for an ambiguous name lists.
const MAX_CANDIDATES: usize = 8;
/// The most names whose edit distance from an unknown name is worked out.
const MAX_COMPARED: usize = 200;

pub(crate) struct FoundApp<'a> {
    pub id: AppId,
    pub app: &'a App,
    /// The task that the name meant. `None` for the application, an owner or a task that has ended.
    pub task: Option<FoundTask<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum FoundTask<'a> {
    Waiting {
        group: GroupId,
        task: &'a WaitingTask,
    },
    /// `stalled` is set if it holds its room but does not run.
    Running {
        task: &'a Task,
        stalled: Option<&'a StalledTask>,
    },
}

impl<'a> FoundTask<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Waiting { task, .. } => &task.name,
            Self::Running { task, .. } => task.name().unwrap_or_default(),
        }
    }
}

/// One way to read what a user typed.
#[derive(Clone, Copy)]
struct ParsedName<'a> {
    namespace: Option<&'a str>,
    kind: Option<&'a str>,
    name: &'a str,
}

impl<'a> ParsedName<'a> {
    /// The readings of `text`, likeliest first: `a/b` may start with a namespace or with a kind.
    fn readings(text: &'a str) -> Vec<Self> {
        let read = |namespace, kind, name| Self { namespace, kind, name };
        match *text.splitn(3, '/').collect::<Vec<_>>() {
            [first, name] => vec![read(Some(first), None, name), read(None, Some(first), name)],
            [namespace, kind, name] => vec![read(Some(namespace), Some(kind), name)],
            _ => vec![read(None, None, text)],
        }
    }

    fn find_in(self, id: AppId, app: &App) -> Option<FoundApp<'_>> {
        let (namespace, own_name) = split_id(&app.meta.id);
        if self.namespace.is_some() && self.namespace != namespace {
            return None;
        }
        let workload = app.meta.workload.as_deref();
        let is_own_kind = |word| workload.is_some_and(|workload| workload.is_of_kind(word));
        if own_name == self.name && self.kind.is_none_or(is_own_kind) {
            return Some(FoundApp { id, app, task: None });
        }
        let kind = match self.kind {
            Some(word) => Some(NamedKind::of(word)?),
            None => None,
        };
        let task = if kind == Some(NamedKind::Owner) { None } else { find_task(app, self.name) };
        let is_alias = || app.aliases().any(|alias| alias == self.name);
        (task.is_some() || is_alias()).then_some(FoundApp { id, app, task })
    }
}

/// The namespace of an id, if it has one, and the name after the last slash.
fn split_id(id: &str) -> (Option<&str>, &str) {
    let name = id.rsplit_once('/').map_or(id, |(_, name)| name);
    (id.split_once('/').map(|(namespace, _)| namespace), name)
}

fn find_task<'a>(app: &'a App, name: &str) -> Option<FoundTask<'a>> {
    // A task that a round has just started is still among its group's waiting names.
    if let Some(task) = app.tasks.values().find(|task| task.name() == Some(name)) {
        let stalled = app.stalled().iter().find(|stalled| stalled.name == name);
        return Some(FoundTask::Running { task, stalled });
    }
    let (group, task) = app.named_waiting().find(|(_, task)| task.name == name)?;
    Some(FoundTask::Waiting { group, task })
}

impl Cluster {
    /// The id of the application that `name` means: its id, or the name of one of its tasks or
    /// owners, as `NAMESPACE/NAME`, `KIND/NAME`, `NAMESPACE/KIND/NAME` or alone.
    pub fn app_id(&self, name: &str) -> Result<&str, QueryError> {
        Ok(&self.find_named(name)?.app.meta.id)
    }

    /// Fails unless `id` is exactly an application's id. Whatever changes an application starts
    /// here, so that the name of one task never ends them all.
    pub fn require_app(&self, id: &str) -> Result<(), QueryError> {
        self.find_app_by_id(id).map(drop)
    }

    pub(crate) fn find_app_by_id(&self, id: &str) -> QueryResult<(AppId, &App)> {
        self.apps.named(id).ok_or_else(|| {
            let ids = self.apps.records.values().map(|app| &*app.meta.id);
            unknown_app(id, self.app_id(id).ok().or_else(|| nearest(id, ids)))
        })
    }

    /// What `text` names, read as by [`Cluster::app_id`].
    pub(crate) fn find_named(&self, text: &str) -> QueryResult<FoundApp<'_>> {
        let mut found = self.apps_called(text);
        match found.len() {
            0 => Err(unknown_app(text, self.nearest_name(text).as_deref())),
            1 => Ok(found.remove(0)),
            _ => Err(ambiguous(text, &found)),
        }
    }

    /// Every application that `text` could mean. An id means only its own.
    pub(crate) fn apps_called(&self, text: &str) -> Vec<FoundApp<'_>> {
        if let Some((id, app)) = self.apps.named(text) {
            return vec![FoundApp { id, app, task: None }];
        }
        let matches = |parsed: ParsedName<'_>| -> Vec<_> {
            let apps = self.apps.with_other_names();
            apps.filter_map(|(id, app)| parsed.find_in(id, app)).collect()
        };
        let mut readings = ParsedName::readings(text).into_iter().map(matches);
        readings.find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The full name that `text` is a typo of. Failing that, the application whose name it starts
    /// with, as that of a task which has been replaced does.
    fn nearest_name(&self, text: &str) -> Option<String> {
        let ids = self.apps.records.values().map(|app| &*app.meta.id);
        if let Some(id) = nearest(text, ids) {
            return Some(id.into());
        }
        let (namespace, name) = split_id(text);
        let (mut close, mut stem) = (Vec::new(), None);
        for (_, app) in self.apps.with_other_names() {
            let (own_namespace, own_name) = split_id(&app.meta.id);
            let is_elsewhere = namespace.is_some() && namespace != own_namespace;
            for known in app.other_names().chain([own_name]) {
                if let Some(span) = differing_span(name, known) {
                    close.push((span, is_elsewhere, known, own_namespace));
                }
            }
            if name.strip_prefix(own_name).is_some_and(|rest| rest.starts_with('-')) {
                stem = stem.max(Some((!is_elsewhere, own_name.len(), &*app.meta.id)));
            }
        }
        if close.len() > MAX_COMPARED {
            close.select_nth_unstable(MAX_COMPARED);
            close.truncate(MAX_COMPARED);
        }
        close.sort_unstable_by_key(|&(span, is_elsewhere, known, _)| (is_elsewhere, span, known));
        let best = nearest(name, close.iter().map(|&(_, _, known, _)| known));
        match close.iter().find(|&&(_, _, known, _)| Some(known) == best) {
            Some(&(_, _, known, namespace)) => Some(qualified(namespace, known)),
            None => stem.map(|(.., id)| id.into()),
        }
    }
}

/// How many bytes lie between the first and the last difference of two names, which ranks likely
/// typos far more cheaply than an edit distance. `None` if their lengths alone rule a typo out.
fn differing_span(one: &str, other: &str) -> Option<usize> {
    if one.len().abs_diff(other.len()) > 3 {
        return None;
    }
    let is_same = |(a, b): &(u8, u8)| a.eq_ignore_ascii_case(b);
    let start = one.bytes().zip(other.bytes()).take_while(is_same).count();
    let end = one.bytes().rev().zip(other.bytes().rev()).take_while(is_same).count();
    Some(one.len().max(other.len()).saturating_sub(start + end))
}

fn qualified(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.into(), |namespace| format!("{namespace}/{name}"))
}

fn unknown_app(name: &str, nearest: Option<&str>) -> QueryError {
    let (name, nearest) = (excerpt(name), nearest.map(excerpt));
    QueryError::NotFound { kind: "application".into(), name, nearest }
}

fn ambiguous(text: &str, found: &[FoundApp<'_>]) -> QueryError {
    let describe = |found: &FoundApp<'_>| {
        let id = &found.app.meta.id;
        match found.task.map(|task| qualified(split_id(id).0, task.name())) {
            Some(task) => format!("`{}` of `{}`", excerpt(&task), excerpt(id)),
            None => format!("`{}`", excerpt(id)),
        }
    };
    let mut names: Vec<_> = found.iter().take(MAX_CANDIDATES).map(describe).collect();
    names.sort();
    if found.len() > MAX_CANDIDATES {
        names.push(count((found.len() - MAX_CANDIDATES) as u64, "other"));
    }
    let cause = format!("`{}` could mean {}", excerpt(text), names.join(" or "));
    QueryError::bad("application", cause)
}
