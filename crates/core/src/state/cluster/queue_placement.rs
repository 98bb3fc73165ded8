//! Which queue an application goes in, and the queues that are made for it on demand.

use allot_model::access::{Acl, is_listed};

use allot_model::owner::QueueState;
use allot_model::policy::PlacementRule;

use crate::prelude::*;

/// The most children that one queue's template may make.
const MAX_ON_DEMAND: usize = 1000;

impl Cluster {
    /// The leaf for `spec`, made now if need be.
    pub(super) fn queue_for(&mut self, spec: &AppSpec) -> Result<QueueId, SubmitError> {
        if spec.observed.is_some() {
            return Ok(self.tree.nearest(&spec.queue));
        }
        let path = self.queue_of(spec);
        if self.tree.id(&path).is_none() {
            let missing = self.missing_queues(&path)?;
            self.put_queues(missing).map_err(SubmitError::InvalidTemplate)?;
        }
        let leaf = self.tree.id(&path).filter(|&id| self.tree.get(id).is_leaf());
        leaf.ok_or_else(|| self.not_a_leaf(path))
    }

    /// Why the existing queue at `path` takes no work.
    pub(crate) fn not_a_leaf(&self, path: QueuePath) -> SubmitError {
        let queue = self.tree.get(self.tree.nearest(&path));
        let has_rules =
            !(self.tree.placement.is_empty() && queue.spec.rules.queue_rules.is_empty());
        if path == QueuePath::root() && has_rules {
            SubmitError::NoQueue
        } else if queue.spec.policy.template.is_some() {
            SubmitError::CreatingParent(path)
        } else if queue.children.is_empty() {
            SubmitError::EmptyParent(path)
        } else {
            SubmitError::ParentQueue(path)
        }
    }

    /// The queue of the first rule that applies and gives a usable one, else the one asked for.
    pub fn queue_of(&self, spec: &AppSpec) -> QueuePath {
        let open = spec.queue == QueuePath::root();
        let rules = self.tree.placement.iter().filter(|rule| open || rule.overrides);
        let mut placed =
            rules.filter_map(|rule| apply(rule, spec)).filter(|path| self.is_leaf(path));
        let takes_work = |path: &QueuePath| self.state_refusal(self.tree.nearest(path)).is_none();
        // If none of the queues takes work, the first is chosen, so that its refusal is reported.
        let first_open = placed.clone().find(takes_work);
        first_open.or_else(|| placed.next()).unwrap_or_else(|| spec.queue.clone())
    }

    /// Whether `path` is a leaf queue, or would be made as one.
    pub fn is_leaf(&self, path: &QueuePath) -> bool {
        match self.tree.id(path) {
            Some(id) => self.tree.get(id).is_leaf(),
            None => self.missing_queues(path).is_ok(),
        }
    }

    /// The ACL that decides who may submit to `path`, with the queue that has it: the nearest on
    /// its way to the root. A queue that is still to be made has its template's.
    pub fn acl_of(&self, path: &QueuePath) -> Option<(&QueuePath, &Acl)> {
        let (missing, id) =
            path.lineage().enumerate().find_map(|(n, path)| Some((n, self.tree.id(&path)?)))?;
        let nearest = &self.tree.get(id).spec;
        let templates =
            std::iter::successors(Some(nearest), |spec| spec.policy.template.as_deref());
        let made = templates.take(missing + 1).filter_map(|spec| spec.policy.acl.as_ref()).last();
        made.map(|acl| (&nearest.path, acl)).or_else(|| {
            let mut specs = self.tree.lineage(id).map(|queue| &self.tree.get(queue).spec);
            specs.find_map(|spec| Some((&spec.path, spec.policy.acl.as_ref()?)))
        })
    }

    /// The queues that templates would make on the way to `path`, parents first.
    pub(crate) fn missing_queues(&self, path: &QueuePath) -> Result<Vec<QueueSpec>, SubmitError> {
        let unknown = || {
            let known = self.tree.iter().map(|(_, queue)| queue.spec.path.as_str());
            SubmitError::UnknownQueue { path: path.clone(), hint: hint(path.as_str(), known) }
        };
        let above = self.tree.get(self.tree.nearest(path));
        let missing: Vec<_> =
            path.lineage().take_while(|path| self.tree.id(path).is_none()).collect();
        let (mut template, mut specs) = (&above.spec.policy.template, Vec::new());
        let parent_template = &above.spec.rules.parent_template;
        if missing.len() > 1 && parent_template.is_some() && !self.enforced_rules().is_native {
            template = parent_template;
        }
        for path in missing.into_iter().rev() {
            let settings = template.as_deref().ok_or_else(unknown)?;
            specs.push(QueueSpec { path, automatic: true, ..settings.clone() });
            template = &settings.policy.template;
        }
        if template.is_some() {
            return Err(SubmitError::ParentTemplate(path.clone()));
        }
        let made = above.children.iter().filter(|&&child| self.tree.get(child).spec.automatic);
        if made.count() >= MAX_ON_DEMAND {
            let (path, parent) = (path.clone(), above.spec.path.clone());
            return Err(SubmitError::TooManyQueues { path, parent, max: MAX_ON_DEMAND });
        }
        Ok(specs)
    }

    /// Why `queue` takes no new applications, if it does not.
    pub(crate) fn state_refusal(&self, queue: QueueId) -> Option<Reason> {
        let mut specs = self.tree.lineage(queue).map(|queue| &self.tree.get(queue).spec);
        let QueueSpec { path, state, .. } = specs.find(|spec| spec.state != QueueState::Open)?;
        let message = format!("Queue {path} is {}, and takes no new applications", state.as_str());
        Some(Reason { queue: Some(path.clone()), ..Reason::new(ReasonCode::QueueStopped, message) })
    }

    /// Removes `queue`, and so on upward, if it was only there for applications that have gone.
    pub(super) fn remove_unused_queue(&mut self, queue: QueueId) {
        let (tree, has_external_runtime) = (self.tree.clone(), self.mode.has_external_runtime());
        let is_transient = |&id: &QueueId| {
            let queue = tree.get(id);
            let parent = queue.parent.map(|parent| &tree.get(parent).spec);
            let has_maker =
                has_external_runtime || parent.is_some_and(|spec| spec.policy.template.is_some());
            (queue.spec.automatic && has_maker) || queue.spec.state == QueueState::Draining
        };
        // Another scheduler's queues come and go as that scheduler says.
        if tree.owner.semantics.is_native {
            let transient = tree.lineage(queue).take_while(is_transient);
            let paths: Vec<_> = transient.map(|id| tree.path(id).clone()).collect();
            self.remove_queues(&paths);
        }
    }
}

/// The queue that `rule` gives to `spec`, if it applies and has every value that it needs.
fn apply(rule: &PlacementRule, spec: &AppSpec) -> Option<QueuePath> {
    let has_tags = rule.tags.iter().all(|(key, value)| spec.tags.get(key) == Some(value));
    if !has_tags || !(rule.users.is_empty() || is_listed(&rule.users, &spec.user)) {
        return None;
    }
    let (mut path, mut rest) = (String::new(), rule.queue.as_str());
    while let Some((before, after)) = rest.split_once('{') {
        let (key, after) = after.split_once('}')?;
        let value = if key == "user" { &spec.user } else { spec.tags.get(key)? };
        if value.is_empty() {
            return None;
        }
        // A dot would start another level, as YARN and YuniKorn also find.
        path += &format!("{before}{}", value.replace('.', "_dot_"));
        rest = after;
    }
    QueuePath::lenient(&(path + rest)).ok()
}
