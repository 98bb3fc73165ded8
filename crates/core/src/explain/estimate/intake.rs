//! What the owner checks before it accepts new work: who submits it, and how large its tasks are.

use allot_model::policy::Ordering;
use allot_model::report::Explanation;
use allot_model::semantics::DriverLimitMode;
use allot_model::submission::{ASSUMED_USER_TAG, AclEnforcement, GROUPS_TAG};
use allot_model::workload::Hold;

use crate::explain::funnel::listed;
use crate::explain::owner_message;
use crate::prelude::*;

/// Stands among the unmodelled constraints for a doubt, so that the round starts none of the work.
const ACCEPTANCE: &str = "whether it is accepted";

/// What became of new work on its way in.
#[derive(Default)]
pub(in crate::explain) struct Intake {
    /// Why the owner would reject all of it.
    pub refusal: Option<Reason>,
    /// Whether no queue takes it.
    pub is_unplaced: bool,
    /// What Allot was not told, and on which it depends where and whether the work is accepted.
    doubt: Option<Reason>,
    /// Whether the doubt is about its queue, so that even a `never` may be wrong.
    is_queue_guessed: bool,
    pub(super) notes: Vec<String>,
}

impl Intake {
    pub(super) fn refuse(&mut self, reason: Reason) {
        self.refusal.get_or_insert(reason);
    }

    pub(super) fn doubt(&mut self, message: String) {
        self.doubt.get_or_insert(Reason::new(ReasonCode::NotModelled, message));
    }

    pub fn is_in_doubt(&self) -> bool {
        self.doubt.is_some()
    }

    /// Completes the answer for the application `id` of `trial`, on which no round has run.
    pub fn amend(self, trial: &Cluster, id: AppId, answer: &mut Explanation) {
        answer.notes.splice(..0, self.notes);
        let driver = || trial.apps.get(id).and_then(|app| trial.unstated_driver(app));
        let doubt = match (self.doubt, answer.verdict) {
            (None, Verdict::Starts) => driver(),
            (None, _) if answer.starts.tasks > 0 => return answer.reasons.extend(driver()),
            (doubt, _) => doubt,
        };
        if let Some(reason) = doubt {
            // A rejection may be one of a queue that would not get the work.
            answer.reasons.retain(|reason| {
                let is_guess = self.is_queue_guessed && reason.code == ReasonCode::Rejected;
                !is_guess && !reason.message.ends_with(ACCEPTANCE)
            });
            if answer.verdict == Verdict::Never && !self.is_queue_guessed {
                answer.reasons.push(reason);
            } else {
                owner_message::doubt(answer, reason);
            }
        }
    }
}

/// Who submits new work, as far as the question and the source tell.
pub(super) struct Submitter {
    user: String,
    /// Whether `user` is only whoever asks.
    is_assumed: bool,
    groups: Option<Vec<String>>,
    is_pod: bool,
}

impl Submitter {
    fn of(cluster: &Cluster, spec: &AppSpec) -> Self {
        let root = &cluster.tree.get(QueueId::ROOT).spec;
        let given = spec.tags.get(GROUPS_TAG).map(|list| groups_of(&spec.user, list, root));
        Self {
            user: spec.user.clone(),
            is_assumed: spec.tags.contains_key(ASSUMED_USER_TAG),
            is_pod: spec.workload.is_some(),
            groups: given.or_else(|| cluster.reported_usage.groups.get(&spec.user).cloned()),
        }
    }

    pub fn submission<'a>(&'a self, spec: &'a AppSpec) -> Submission<'a> {
        let user = Some(self.user.as_str()).filter(|user| !user.is_empty());
        Submission { queue: "", user, groups: self.groups.as_deref(), tags: &spec.tags }
    }

    /// A denial says nothing of the real submitter if the user was only assumed.
    pub fn doubt_of(&self, is_denied: bool) -> Option<Untold> {
        (is_denied && self.is_assumed).then_some(Untold::User)
    }

    /// Ends a sentence whose subject is some rules, and says what to give.
    pub fn wanted(&self, untold: Untold) -> String {
        let is_anonymous = untold == Untold::User || self.user.is_empty() || self.is_assumed;
        let (fact, flags) = match is_anonymous {
            true => ("who submits it".into(), "`--user`, and `--group` for each group"),
            false => (
                format!("the groups of user {}", excerpt(&self.user)),
                "`--group` for each, or `--group ''` for none",
            ),
        };
        match self.is_pod {
            true => format!("depend on {fact}. Give {flags}, or the pod's `user.info` annotation"),
            false => format!(
                "depend on {fact}. Give {flags}; in a file, groups go in the tag `{GROUPS_TAG}`"
            ),
        }
    }

    pub fn denial(&self, path: &QueuePath) -> String {
        let who = match self.user.as_str() {
            "" => "its user".into(),
            user => format!("user {}", excerpt(user)),
        };
        format!("No ACL of {path} or of a queue above it lets {who} submit")
    }
}

impl Cluster {
    /// Whether new work passes [`Self::take_in`] before it is submitted. Where namespaces are the
    /// queues, admission takes the place of that.
    pub(in crate::explain) fn has_intake(&self) -> bool {
        let rules = self.enforced_rules();
        !rules.is_native && !rules.creates_namespace_queues
    }

    /// Chooses the queue of `spec`, unless it is `given`, checks the work as the owner would, and
    /// rounds its requests. There is no queue for work that none would take.
    pub(in crate::explain) fn take_in(
        &mut self,
        spec: &mut AppSpec,
        given: Option<QueueId>,
    ) -> QueryResult<(Option<QueueId>, Intake)> {
        let (submitter, mut intake) = (Submitter::of(self, spec), Intake::default());
        let queue = match given {
            Some(queue) => Some(queue),
            None => self.choose_queue(spec, &submitter, &mut intake)?,
        };
        (intake.is_unplaced, intake.is_queue_guessed) = (queue.is_none(), intake.is_in_doubt());
        if let Some(queue) = queue {
            spec.queue = self.tree.path(queue).clone();
            self.check_sizes(queue, spec, &mut intake);
            // The whole cluster, which a given queue stands for, has no ACL and no users' limits.
            if given.is_none() {
                self.check_driver_share(queue, spec);
                self.check_gang(queue, spec, &mut intake);
                self.check_acls(queue, spec, &submitter, &mut intake);
                self.check_named_limits(queue, spec, submitter);
            }
        }
        for group in &mut spec.groups {
            if let Some(refusal) = &intake.refusal {
                group.hold = Some(Hold::new(ReasonCode::Rejected, refusal.message.clone()));
            } else if intake.is_in_doubt() {
                group.constraints.unmodelled.push(ACCEPTANCE.into());
            }
        }
        Ok((queue, intake))
    }

    fn check_acls(
        &self,
        leaf: QueueId,
        spec: &AppSpec,
        submitter: &Submitter,
        intake: &mut Intake,
    ) {
        let enforcement = &self.tree.root_rules().acl_enforcement;
        // Work that is too large is rejected whoever submits it.
        if *enforcement == AclEnforcement::Off || intake.refusal.is_some() {
            return;
        }
        let (path, owner) = (self.tree.path(leaf), self.tree.owner.name.title());
        let acls = self.tree.lineage(leaf).map(|queue| &self.tree.get(queue).spec.rules.acl);
        let untold = match submitter.submission(spec).is_admitted(acls) {
            Ok(true) => return,
            Ok(false) => submitter.doubt_of(true),
            Err(untold) => Some(untold),
        };
        let start = "Allot cannot tell whether it is accepted";
        match (untold, enforcement) {
            (Some(untold), _) => intake.doubt(format!(
                "{start}, since the ACLs of {path} and the queues above it {}",
                submitter.wanted(untold)
            )),
            (None, AclEnforcement::Unknown(source)) => intake.doubt(format!(
                "{start}. {}, but the source does not say whether {owner} checks ACLs. Give {source}",
                submitter.denial(path)
            )),
            (None, _) => intake.refuse(Reason {
                queue: Some(path.clone()),
                user: Some(spec.user.clone()).filter(|user| !user.is_empty()),
                ..Reason::new(ReasonCode::Rejected, submitter.denial(path))
            }),
        }
    }

    /// Marks a driver that is not its queue's first, if the source does not give the limit on them.
    fn check_driver_share(&self, leaf: QueueId, spec: &mut AppSpec) {
        let (rules, policy) = (self.enforced_rules(), &self.tree.get(leaf).spec.policy);
        let mut settings = policy.sharing_on.values().chain([&policy.sharing]);
        let is_busy = !self.usages.usage(leaf, Scope::Cluster).used.is_zero();
        if rules.driver_limits == DriverLimitMode::PerQueueAndUser
            && is_busy
            && settings.all(|sharing| sharing.driver_share.is_none())
        {
            let rule =
                format!("the {}, which the source does not give", rules.terminology.driver_limit);
            let drivers = spec.groups.iter_mut().filter(|group| group.driver);
            drivers.for_each(|group| group.constraints.unmodelled.push(rule.clone()));
        }
    }

    fn check_gang(&self, leaf: QueueId, spec: &AppSpec, intake: &mut Intake) {
        let queue = self.tree.get(leaf);
        if spec.gang && self.enforced_rules().gangs_need_fifo && queue.ordering != Ordering::Fifo {
            let (path, owner) = (&queue.spec.path, self.tree.owner.name.title());
            let message = format!(
                "Queue {path} is ordered `fair`, and {owner} takes a gang only in a `fifo` queue"
            );
            intake.refuse(Reason {
                queue: Some(path.clone()),
                ..Reason::new(ReasonCode::Rejected, message)
            });
        }
    }

    /// Applies the limits of the submitter's groups, or marks the work if the limit of some group or
    /// user could bind it and Allot was not told whose work it is.
    fn check_named_limits(&mut self, leaf: QueueId, spec: &mut AppSpec, submitter: Submitter) {
        let mut demand = Resources::default();
        for group in &spec.groups {
            let all = |(name, each): (&ResourceName, Amount)| {
                (name.clone(), each.saturating_mul(group.pending.into()))
            };
            demand.add(&group.resources.iter().map(all).collect());
        }
        let is_untold =
            |is_group| if is_group { submitter.groups.is_none() } else { spec.user.is_empty() };
        let limits =
            self.named_limits_in_reach(leaf, &demand).filter(|limit| is_untold(limit.group));
        let names: BTreeSet<_> = limits
            .map(|limit| {
                format!("{} {}", if limit.group { "group" } else { "user" }, excerpt(&limit.name))
            })
            .collect();
        if !names.is_empty() {
            let names = listed(names.iter(), "or");
            let rule =
                format!("whether the limit of {names} binds it (give `--user` and `--group`)");
            spec.groups
                .iter_mut()
                .for_each(|group| group.constraints.unmodelled.push(rule.clone()));
        }
        if let Some(groups) = submitter.groups {
            Arc::make_mut(&mut self.reported_usage).groups.insert(submitter.user, groups);
        }
    }

    /// The owner checks each request as it is written, and rounds it afterwards. A driver that
    /// starts may still be refused the other tasks.
    fn check_sizes(&self, leaf: QueueId, spec: &mut AppSpec, intake: &mut Intake) {
        let has_driver = spec.groups.iter().any(|group| group.driver && group.pending > 0);
        for group in spec.groups.iter_mut().filter(|group| group.pending > 0) {
            let too_large =
                group.resources.iter().find_map(|(name, asked)| self.oversize(leaf, name, asked));
            match too_large {
                Some(reason) if group.driver || !has_driver => intake.refuse(reason),
                Some(reason) => group.hold = Some(Hold::new(reason.code, reason.message)),
                None => {
                    group.constraints.unmodelled.extend(self.unknown_max(leaf, &group.resources));
                    let note = self.round_up(leaf, &mut group.resources);
                    let note = note.filter(|note| !intake.notes.contains(note));
                    intake.notes.extend(note);
                }
            }
        }
    }

    fn oversize(&self, leaf: QueueId, name: &ResourceName, asked: Amount) -> Option<Reason> {
        // The funnel shows a task that is larger than every node, but only in what the owner counts.
        let node = self.largest_node(name).filter(|_| !self.counts(name));
        let configured = self.max_allocation(leaf, name).map(|(queue, max)| (Some(queue), max));
        let bounds = configured.into_iter().chain(node.map(|max| (None, max)));
        let (queue, max) = bounds.min_by_key(|&(_, max)| max).filter(|&(_, max)| asked > max)?;
        let whose = match queue {
            Some(QueueId::ROOT) => "the cluster's maximum allocation".into(),
            Some(queue) => format!("the maximum allocation of {}", self.tree.path(queue)),
            None => "the maximum allocation, which the largest node bounds,".to_owned(),
        };
        let shown = Precision::comparing(name, &[asked, max]);
        let (needs, most) = (shown.named(asked), shown.named(max));
        let message = format!("The task asks for {needs}, but {whose} is {most}");
        Some(Reason {
            queue: queue.map(|queue| self.tree.path(queue).clone()),
            resource: Some(name.clone()),
            limit: Some(max),
            needed: Some(asked),
            short_by: Some(asked - max),
            ..Reason::new(ReasonCode::Rejected, message)
        })
    }

    /// The rule, if `request` is over the owner's default maximum and the source gives no other.
    fn unknown_max(&self, leaf: QueueId, request: &Resources) -> Option<String> {
        let (name, max) = request.iter().find_map(|(name, asked)| {
            let max = self.default_max_allocation(name).filter(|&max| asked > max)?;
            self.max_allocation(leaf, name).is_none().then_some((name, max))
        })?;
        Some(format!(
            "the maximum allocation, which is {} by default and which the source does not give",
            named_amount(name, max)
        ))
    }

    /// Rounds `request` as the owner does, and returns a note if that changes what it states.
    fn round_up(&self, leaf: QueueId, request: &mut Resources) -> Option<String> {
        let mut changes = Vec::new();
        for (_, name) in self.catalog.iter().filter(|(_, name)| self.counts(name)) {
            let asked = request.get(name);
            let given = self.allocated(leaf, name, asked);
            if given != asked {
                request.set(name.clone(), given);
                let shown = Precision::comparing(name, &[asked, given]);
                let [from, to] = [asked, given].map(|amount| shown.named(amount));
                changes.extend((asked > 0).then(|| format!("{from} to {to}")));
            }
        }
        let owner = self.tree.owner.name.title();
        let step = match self.tree.root_rules().min_allocation.is_zero() {
            true => "its default minimum allocation, since the source gives none",
            false => "its minimum allocation",
        };
        (!changes.is_empty())
            .then(|| format!("{owner} rounds {}, by {step}.", changes.join(" and ")))
    }
}
