//! The queue in which the owner would put new work, which is made on the trial copy if need be.

use allot_model::access::is_listed;
use allot_model::policy::PlacementRule;
use allot_model::submission::{
    NAMESPACE_TAG, PARENT_QUEUE_TAG, REQUESTED_QUEUE_TAG, UNREAD_NAMESPACES_FIELD,
};
use allot_model::{Guarantee, PerResource, Quota};

use super::intake::{Intake, Submitter};
use crate::explain::funnel::listed;
use crate::prelude::*;

impl Cluster {
    /// The leaf for `spec`. `None` if the owner would reject it for want of one, as `intake` then
    /// says. An error is a question that names no queue that could take work.
    pub(super) fn choose_queue(
        &mut self,
        spec: &AppSpec,
        submitter: &Submitter,
        intake: &mut Intake,
    ) -> QueryResult<Option<QueueId>> {
        let before = self.tree.clone();
        let queue = match self.follows_queue_rules(spec, submitter, intake) {
            true => self.by_queue_rules(spec, submitter, intake)?,
            false => Some(self.by_name_or_placement(spec, submitter, intake)?),
        };
        let Some(path) = queue.map(|queue| self.tree.path(queue)) else { return Ok(None) };
        let owner = self.tree.owner.name.title();
        if before.id(path).is_none() {
            intake.notes.push(format!("{path} does not exist yet. {owner} would make it."));
        } else if *path != spec.queue && spec.queue != QueuePath::root() {
            intake.notes.push(format!("{owner} would put it in {path}, and it was tried there."));
        }
        Ok(queue)
    }

    /// Work that is given by flags has no namespace. If it gets as far as a rule that needs one, the
    /// queue that it names is taken to be the one that the rule gives.
    fn follows_queue_rules(
        &self,
        spec: &AppSpec,
        submitter: &Submitter,
        intake: &mut Intake,
    ) -> bool {
        if self.tree.root_rules().queue_rules.is_empty() {
            return false;
        }
        if spec.tags.contains_key(NAMESPACE_TAG) || spec.queue == QueuePath::root() {
            return true;
        }
        let submission = Submission { queue: requested_queue(spec), ..submitter.submission(spec) };
        let find = |path: &QueuePath| find_spec(&self.tree, path);
        let Some(choice) = submission.choose_before_tag(&find, |_| true) else { return true };
        if let (None, Some(path)) = (&choice.queue, &choice.denied)
            && submitter.doubt_of(true).is_none()
        {
            let denial = submitter.denial(path);
            intake.doubt(format!("{denial}, so its namespace decides its queue. Give a manifest"));
        }
        choice.queue.is_some()
    }

    fn by_queue_rules(
        &mut self,
        spec: &AppSpec,
        submitter: &Submitter,
        intake: &mut Intake,
    ) -> QueryResult<Option<QueueId>> {
        let tree = self.tree.clone();
        let namespaces = tree.root_rules().namespaces.as_ref();
        let namespace = spec.tags.get(NAMESPACE_TAG);
        let settings = namespace.and_then(|name| namespaces?.get(name));
        let mut tags = settings.map(|settings| settings.tags.clone()).unwrap_or_default();
        tags.extend(spec.tags.clone());
        let queue = requested_queue(spec);
        let find = |path: &QueuePath| find_spec(&tree, path);
        let submission = Submission { queue, tags: &tags, ..submitter.submission(spec) };
        let choice = submission.choose_queue(&find);
        let owner = tree.owner.name.title();
        if let Some(untold) = choice.untold.or(submitter.doubt_of(choice.denied.is_some())) {
            let subject = format!("{owner}'s placement rules and ACLs");
            intake.doubt(format!(
                "Allot cannot tell which queue takes it, since {subject} {}",
                submitter.wanted(untold)
            ));
        }
        let mut fields = tree.get(QueueId::ROOT).spec.owner.facts.iter();
        let is_unread = fields.any(|field| field.key == UNREAD_NAMESPACES_FIELD);
        if let (Some(name), None, true) = (namespace, settings, is_unread) {
            // A dynamic queue that is named for the namespace has its limits already.
            let takes_limits = choice.queue.as_ref().is_some_and(|path| {
                find(path).is_none_or(|(leaf, _)| leaf.automatic && path.name() != name)
            });
            let earlier = submission
                .choose_before_tag(&find, |key| key.eq_ignore_ascii_case(PARENT_QUEUE_TAG));
            if takes_limits || earlier.is_some_and(|earlier| earlier.queue.is_none()) {
                intake.doubt(format!(
                    "Allot cannot tell its queue or that queue's limits, which depend on the \
                     annotations of the namespace {}. Give `--kube`, or the Namespace in the manifest",
                    excerpt(name)
                ));
            }
        }
        let Some(path) = choice.queue else {
            let message = match &choice.denied {
                Some(path) => submitter.denial(path),
                None => format!("No placement rule of {owner} gives it a queue that takes work"),
            };
            // A stopped queue, a parent and a misspelt name each have a better answer of their own.
            if choice.denied.is_none() && choice.untold.is_none() && spec.workload.is_none() {
                let named = self.find_queue(&spec.queue)?;
                if !tree.get(named).is_leaf() {
                    return Err(self.submit_error(spec, self.not_a_leaf(spec.queue.clone())));
                }
                if self.state_refusal(named).is_some() {
                    return Ok(Some(named));
                }
            }
            intake.refuse(Reason {
                queue: choice.denied,
                ..Reason::new(ReasonCode::Rejected, message)
            });
            return Ok(None);
        };
        let made = queues_to_make(&path, &find, settings);
        if let (Some(name), None, false) = (namespace, namespaces, is_unread || made.is_empty()) {
            intake.notes.push(format!(
                "The source has no Namespace objects, so {} was taken to have no quota annotation.",
                excerpt(name)
            ));
        }
        self.put_queues(made)
            .map_err(|faults| self.submit_error(spec, SubmitError::InvalidTemplate(faults)))?;
        Ok(self.tree.id(&path))
    }

    fn by_name_or_placement(
        &mut self,
        spec: &AppSpec,
        submitter: &Submitter,
        intake: &mut Intake,
    ) -> QueryResult<QueueId> {
        let mut named = AppSpec { queue: self.by_short_name(&spec.queue)?, ..spec.clone() };
        // Where short names are accepted, `default` is what an application that names no queue has.
        let is_default = self.enforced_rules().accepts_short_queue_names
            && spec.queue.as_str() == "root.default";
        let is_open = is_default || spec.queue == QueuePath::root();
        if is_default && !self.tree.placement.is_empty() {
            named.queue = QueuePath::root();
        }
        let needs_user = |rule: &PlacementRule| {
            (is_open || rule.overrides) && (!rule.users.is_empty() || rule.queue.contains("{user}"))
        };
        if spec.user.is_empty() && self.tree.placement.iter().any(needs_user) {
            let wanted = submitter.wanted(Untold::User);
            intake.doubt(format!(
                "Allot cannot tell which queue takes it, since the placement rules {wanted}"
            ));
        }
        let unapplied = self.tree.root_rules().unapplied_placement.iter().find(|rule| {
            (is_open || rule.overrides)
                && (rule.users.is_empty()
                    || spec.user.is_empty()
                    || is_listed(&rule.users, &spec.user))
        });
        if let Some(rule) = unapplied {
            intake.doubt(format!(
                "Allot cannot tell which queue takes it, since it does not apply the placement rule `{}`",
                excerpt(&rule.queue)
            ));
        }
        let path = self.queue_of(&named);
        if self.tree.id(&path).is_none() {
            let made = self.missing_queues(&path).and_then(|made| self.make_queues(made));
            made.map_err(|fault| self.submit_error(spec, fault))?;
        }
        let leaf = self.tree.id(&path).filter(|&id| self.tree.get(id).is_leaf());
        leaf.ok_or_else(|| self.submit_error(spec, self.not_a_leaf(path)))
    }

    /// `path`, with its first name read as that of the only queue so called, at any depth, if the
    /// root has no such child.
    fn by_short_name(&self, path: &QueuePath) -> QueryResult<QueuePath> {
        let top = path.lineage().find(|path| path.depth() == 1);
        let Some(top) = top.filter(|top| self.tree.id(top).is_none()) else {
            return Ok(path.clone());
        };
        if !self.enforced_rules().accepts_short_queue_names {
            return Ok(path.clone());
        }
        let paths = self.tree.iter().map(|(_, queue)| &queue.spec.path);
        let namesakes: Vec<_> =
            paths.filter(|other| other.depth() > 1 && other.name() == top.name()).collect();
        match namesakes[..] {
            [] => Ok(path.clone()),
            [only] => {
                let rest = path.as_str().strip_prefix(top.as_str()).unwrap_or_default();
                format!("{only}{rest}").parse().map_err(|error| QueryError::bad("queue", error))
            }
            _ => {
                let (name, owner) = (excerpt(top.name()), self.tree.owner.name.title());
                let paths = listed(namesakes.iter(), "or");
                let cause = format!(
                    "several queues are called `{name}`, so {owner} rejects that name; give {paths}"
                );
                Err(QueryError::bad("queue", cause))
            }
        }
    }

    /// Adds `made`, which is parents first. The siblings of the first then share with it by their
    /// configured percentages and weights, and no longer have the amounts that were reported.
    fn make_queues(&mut self, mut made: Vec<QueueSpec>) -> Result<(), SubmitError> {
        let Some(first) = made.first_mut() else { return Ok(()) };
        let parent = self.tree.nearest(&first.path);
        for (name, quota) in &mut first.partitions {
            let Some(partition) = self.partitions.id(name) else { continue };
            if self.is_oversubscribed(parent, Scope::Partition(partition), quota) {
                quota.guaranteed = PerResource::All(Guarantee::Amount(0));
            } else {
                let share =
                    |quota: &mut Quota, share: &Quota| quota.guaranteed = share.guaranteed.clone();
                self.apply_percent_quotas(parent, name, share);
            }
        }
        self.put_queues(made).map_err(SubmitError::InvalidTemplate)
    }

    /// Whether a new child with `quota` would be guaranteed more than its siblings leave. The owner
    /// then guarantees it nothing.
    fn is_oversubscribed(&self, parent: QueueId, scope: Scope, quota: &Quota) -> bool {
        let whole = match parent {
            QueueId::ROOT => self.nodes.capacity(scope).clone(),
            _ => self.guaranteed(parent, scope),
        };
        let mut taken = Amounts::default();
        let siblings = &self.tree.get(parent).children;
        siblings.iter().for_each(|&child| taken.add(&self.guaranteed(child, scope)));
        whole.iter().any(|(resource, all)| {
            let name = self.catalog.name(resource);
            let wanted = match quota.guaranteed.get(name) {
                Some(Guarantee::Amount(amount)) => amount,
                Some(Guarantee::Percent(percent)) => {
                    all.saturating_mul(percent.millionths().into())
                        / Amount::from(100 * Factor::ONE)
                }
                _ => 0,
            };
            // Each share was rounded down to a whole unit, so one unit is no excess.
            self.counts(name) && wanted > all.saturating_sub(taken.get(resource)) + whole_unit(name)
        })
    }

    pub(in crate::explain) fn submit_error(
        &self,
        spec: &AppSpec,
        fault: SubmitError,
    ) -> QueryError {
        match (&fault, self.find_queue(&spec.queue)) {
            (SubmitError::UnknownQueue { .. }, Err(unknown)) => unknown,
            _ => QueryError::bad("queue", format!("the work {fault}")),
        }
    }
}

/// A queue's settings, and whether it is a leaf.
fn find_spec<'a>(tree: &'a QueueTree, path: &QueuePath) -> Option<(&'a QueueSpec, bool)> {
    tree.id(path).map(|id| (&tree.get(id).spec, tree.get(id).is_leaf()))
}

/// The queue that `spec` asks for as it was written, unless the question has named another since.
fn requested_queue(spec: &AppSpec) -> &str {
    let is_open = spec.queue == QueuePath::root();
    let is_same = |text: &&String| {
        let lower = QueuePath::lenient(&text.to_lowercase());
        is_open || lower.is_ok_and(|path| path.as_str().eq_ignore_ascii_case(spec.queue.as_str()))
    };
    match spec.tags.get(REQUESTED_QUEUE_TAG).filter(is_same) {
        Some(text) => text,
        None if is_open => "",
        None => spec.queue.as_str(),
    }
}
