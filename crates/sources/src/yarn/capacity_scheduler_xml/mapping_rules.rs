//! The rules that a ResourceManager applies to the target of a queue mapping when it starts.

use std::collections::{HashMap, HashSet};

use allot_model::QueuePath;
use allot_model::format::excerpt;

use super::queue_templates::AutoCreation;
use super::refusals::Release;

const VARIABLES_OF_33: [&str; 3] = ["%user", "%primary_group", "%secondary_group"];
const VARIABLES_OF_34: [&str; 3] = ["%application", "%specified", "%default"];

/// The rest of a sentence that starts with the mapping.
#[derive(Debug, thiserror::Error)]
pub(super) enum TargetError {
    #[error("names `{}`, and there is no such queue", excerpt(.0))]
    Missing(String),
    #[error("names `{}`, which several queues are called; write its whole path", excerpt(.0))]
    Ambiguous(String),
    #[error("names `{}`, which is not a leaf queue", excerpt(.0))]
    NotLeaf(String),
    #[error("needs a queue under `{}`, which does not create queues", excerpt(.0))]
    NotCreating(String),
    #[error("has `{}`, which is no variable", excerpt(.0))]
    UnknownVariable(String),
}

/// The configured queues, as mappings may name them.
pub(super) struct QueueNames<'a> {
    /// By path and by last part; `None` for a name that several have.
    by_name: HashMap<&'a str, Option<&'a QueuePath>>,
    parents: HashSet<QueuePath>,
    creation: &'a HashMap<QueuePath, AutoCreation>,
}

impl<'a> QueueNames<'a> {
    pub fn new(
        paths: impl Iterator<Item = &'a QueuePath>,
        creation: &'a HashMap<QueuePath, AutoCreation>,
    ) -> Self {
        let (mut by_name, mut parents) = (HashMap::new(), HashSet::new());
        for path in paths {
            by_name.insert(path.as_str(), Some(path));
            if path.name() != "root" && path.depth() > 0 {
                by_name.entry(path.name()).and_modify(|only| *only = None).or_insert(Some(path));
            }
            parents.extend(path.parent());
        }
        Self { by_name, parents, creation }
    }

    /// The queue with that path, or the only one with that last part.
    pub fn find(&self, name: &str) -> Result<&'a QueuePath, TargetError> {
        let found = self.by_name.get(name).ok_or_else(|| TargetError::Missing(name.into()))?;
        found.ok_or_else(|| TargetError::Ambiguous(name.into()))
    }

    /// As [`Self::find`], and from 3.4 a path may also start at any queue, as `b.x` does.
    pub fn resolve(&self, target: &str) -> Result<String, TargetError> {
        let first = target.split('.').next().unwrap_or(target);
        Ok(format!("{}{}", self.find(first)?, &target[first.len()..]))
    }

    pub fn check(&self, target: &str, release: Release) -> Result<(), TargetError> {
        match release {
            Release::UpTo33 => self.check_33(target),
            Release::From34 => self.check_34(target),
        }
    }

    /// Only `auto-create-child-queue` makes queues, and a target with a parent needs it unless that
    /// very queue exists.
    fn check_33(&self, target: &str) -> Result<(), TargetError> {
        let (parent, leaf) = target.rsplit_once('.').unwrap_or(("", target));
        let is_variable = VARIABLES_OF_33.iter().any(|variable| leaf.contains(variable));
        match self.find(target) {
            Ok(path) if self.is_parent(path, Release::UpTo33) => {
                Err(TargetError::NotLeaf(target.into()))
            }
            Ok(_) => Ok(()),
            Err(_) if parent.is_empty() && is_variable => Ok(()),
            Err(problem) if parent.is_empty() => Err(problem),
            Err(_) if matches!(parent, "%primary_group" | "%secondary_group") => Ok(()),
            Err(_) => match self.creation.get(self.find(parent)?) {
                Some(AutoCreation::Legacy) => Ok(()),
                _ => Err(TargetError::NotCreating(parent.into())),
            },
        }
    }

    fn check_34(&self, target: &str) -> Result<(), TargetError> {
        let fixed: Vec<_> = target.split('.').take_while(|part| !part.starts_with('%')).collect();
        let variable = target.split('.').nth(fixed.len());
        if let Some(name) = variable
            && !VARIABLES_OF_33.iter().chain(&VARIABLES_OF_34).any(|known| *known == name)
        {
            return Err(TargetError::UnknownVariable(name.into()));
        }
        if fixed.is_empty() {
            return Ok(());
        }
        let written = fixed.join(".");
        let path = self.resolve(&written)?;
        let above = |path: &'_ str| path.rsplit_once('.').map_or("", |(above, _)| above).to_owned();
        let creation = |path: &str| self.creation.get(self.find(path).ok()?).copied();
        if let Ok(queue) = self.find(&path) {
            return match (self.is_parent(queue, Release::From34), variable) {
                (true, None) => Err(TargetError::NotLeaf(written)),
                (false, Some(_)) => Err(TargetError::NotCreating(written)),
                _ => Ok(()),
            };
        }
        let parent = above(&path);
        // `auto-queue-creation-v2` also makes one parent on the way to the leaf.
        let makes_parent = variable.is_none()
            && self.find(&parent).is_err()
            && creation(&above(&parent)) == Some(AutoCreation::Flexible);
        if creation(&parent).is_some() || makes_parent {
            return Ok(());
        }
        Err(TargetError::NotCreating(above(&written)))
    }

    fn is_parent(&self, path: &QueuePath, release: Release) -> bool {
        let creates = match self.creation.get(path) {
            Some(AutoCreation::Flexible) => release == Release::From34,
            creation => creation.is_some(),
        };
        creates || self.parents.contains(path)
    }
}
