//! Which queue an application goes in, and the queues that are made for it on demand.

use allot_model::QueuePath;
use allot_model::access::{Acl, is_listed};
use allot_model::format::integer;
use allot_model::owner::QueueState;
use allot_model::policy::PlacementRule;
use allot_model::report::{Reason, ReasonCode};
use allot_model::spec::{AppSpec, QueueSpec};

use super::Cluster;
use crate::state::finding::hint;
use crate::state::ids::QueueId;

/// The most children that one queue's template may make.
const MOST_ON_DEMAND: usize = 1000;

impl Cluster {
    /// The leaf for `spec`, made now if need be. The error ends a sentence about the application.
    pub(super) fn queue_for(&mut self, spec: &AppSpec) -> Result<QueueId, String> {
        if spec.observed.is_some() {
            let mut lineage = std::iter::successors(Some(spec.queue.clone()), QueuePath::parent);
            return Ok(lineage.find_map(|path| self.tree.id(&path)).unwrap_or(QueueId::ROOT));
        }
        let path = self.queue_of(spec);
        if self.tree.id(&path).is_none() {
            let missing = self
                .missing_queues(&path)
                .map_err(|why| format!("names queue `{path}`, which {why}"))?;
            let refused = |faults: Vec<crate::Finding>| {
                let cause = faults.into_iter().next().map(|fault| fault.message);
                format!("needs a queue that cannot be made: {}", cause.unwrap_or_default())
            };
            self.put_queues(missing).map_err(refused)?;
        }
        match self.tree.id(&path).filter(|&id| self.tree.get(id).is_leaf()) {
            Some(id) => Ok(id),
            None if path == QueuePath::root() && !self.tree.placement.is_empty() => {
                Err("names no queue, and no placement rule gives it one".into())
            }
            None => Err(format!("names queue `{path}`, which has children; work goes in a leaf")),
        }
    }

    /// The queue of the first rule that applies and gives a usable one, else the one asked for.
    pub fn queue_of(&self, spec: &AppSpec) -> QueuePath {
        let open = spec.queue == QueuePath::root();
        let rules = self.tree.placement.iter().filter(|rule| open || rule.overrides);
        let mut placed =
            rules.filter_map(|rule| apply(rule, spec)).filter(|path| self.is_leaf(path));
        let takes_work = |path: &QueuePath| {
            let mut lineage = std::iter::successors(Some(path.clone()), QueuePath::parent);
            lineage
                .find_map(|path| self.tree.id(&path))
                .and_then(|id| self.state_refusal(id))
                .is_none()
        };
        // If none of them takes work, the first says why.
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
        let lineage = std::iter::successors(Some(path.clone()), QueuePath::parent);
        let (missing, id) =
            lineage.enumerate().find_map(|(n, path)| Some((n, self.tree.id(&path)?)))?;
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
    fn missing_queues(&self, path: &QueuePath) -> Result<Vec<QueueSpec>, String> {
        let unknown = || {
            let known = self.tree.iter().map(|(_, queue)| queue.spec.path.as_str());
            format!("does not exist{}", hint(path.as_str(), known))
        };
        let lineage = || std::iter::successors(Some(path.clone()), QueuePath::parent);
        let above =
            self.tree.get(lineage().find_map(|path| self.tree.id(&path)).ok_or_else(unknown)?);
        let missing: Vec<_> = lineage().take_while(|path| self.tree.id(path).is_none()).collect();
        let (mut template, mut specs) = (&above.spec.policy.template, Vec::new());
        for path in missing.into_iter().rev() {
            let settings = template.as_deref().ok_or_else(unknown)?;
            specs.push(QueueSpec { path, automatic: true, ..settings.clone() });
            template = &settings.policy.template;
        }
        if template.is_some() {
            return Err("would have children; work goes in a leaf".into());
        }
        let made = above.children.iter().filter(|&&child| self.tree.get(child).spec.automatic);
        if made.count() >= MOST_ON_DEMAND {
            let (parent, most) = (&above.spec.path, integer(MOST_ON_DEMAND as u128));
            return Err(format!(
                "cannot be made: {parent} already has {most} queues made on demand"
            ));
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
    pub(super) fn retire_queue(&mut self, queue: QueueId) {
        let (tree, is_steered) = (self.tree.clone(), self.mode.has_external_runtime());
        let is_transient = |&id: &QueueId| {
            let queue = tree.get(id);
            let parent = queue.parent.map(|parent| &tree.get(parent).spec);
            let has_maker = is_steered || parent.is_some_and(|spec| spec.policy.template.is_some());
            (queue.spec.automatic && has_maker) || queue.spec.state == QueueState::Draining
        };
        // Another scheduler's queues come and go as that scheduler says.
        if tree.semantics.is_native {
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
