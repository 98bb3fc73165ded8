//! What a change to a cluster would do.

use std::collections::HashSet;

use super::wording::scope_phrase;
use super::{LostTasks, QueueRow, QuotaTermUse, ReasonCode, Verdict};
use crate::format::{self, excerpt, integer};
use crate::{Amount, PartitionName, QueuePath, ResourceName, Resources};

reports! {
    /// What some changes would do. Only what differs is listed.
    pub struct WhatIf {
        /// Whether another scheduler runs the cluster, so that this is Allot's estimate.
        pub estimate: bool,
        /// Whether the cluster's tasks are pods.
        pub has_pods: bool,
        /// Whether its queues are namespaces.
        pub has_namespaces: bool,
        /// The outcome in a few sentences, the worst first. It covers every page.
        pub summary: String,
        /// What was changed, a sentence each.
        pub changes: Vec<String>,
        /// What the comparison cannot take into account, a sentence each.
        pub notes: Vec<String>,
        /// How many rows of the queue tree differ in guarantee, max, headroom or usage.
        pub queue_count: u64,
        /// The requested page of those rows.
        pub queues: Vec<QueueChange>,
        /// How many applications differ in their verdict.
        pub app_count: u64,
        /// How many of those could never start after the change.
        pub never_count: u64,
        /// How many of those Allot could not judge after the change.
        pub unknown_count: u64,
        /// The requested page of the applications whose verdict differs.
        pub apps: Vec<VerdictChange>,
        /// How many applications would have tasks preempted that otherwise would not.
        pub preempted_count: u64,
        /// The requested page of the applications that would be preempted.
        pub preempted: Vec<LostTasks>,
        /// How many applications would have tasks stopped on drained nodes.
        pub displaced_count: u64,
        /// How many of those would have stranded tasks.
        pub stranded_count: u64,
        /// The requested page of the applications on drained nodes: first those whose new tasks
        /// would not start, and last those that would come back whole.
        pub displaced: Vec<DisplacedApp>,
        /// How many pairs of a budget and an application would block the drain.
        pub blocked_by_count: u64,
        /// The requested page of those pairs. The other lists take the held tasks as deleted.
        pub blocked_by: Vec<BlockingBudget>,
        /// How many queues would lose tasks that nothing makes again.
        pub lost_count: u64,
        /// The requested page of those queues.
        pub lost: Vec<LostInQueue>,
        /// How many limits would be exceeded that are not now, or by more than now.
        pub over_limit_count: u64,
        /// The requested page of those limits.
        pub over_limit: Vec<ExceededLimit>,
        /// How many applications would start more tasks, or be held by a limit no longer.
        pub unblocked_count: u64,
        /// The requested page of those applications.
        pub unblocked: Vec<UnblockedApp>,
    }

    /// The running tasks that one application would lose to a drain.
    pub struct DisplacedApp {
        /// Its id.
        pub app: String,
        /// Its queue.
        pub queue: QueuePath,
        /// How many tasks would be stopped.
        pub tasks: u64,
        /// What they hold.
        pub resources: Resources,
        /// How many of them would not start again. Tasks that already wait are not counted.
        pub stranded: u64,
        /// How many of the stranded ones nothing would make again.
        pub lost: u64,
        /// For how many Allot cannot tell. They are not counted as stranded.
        pub unknown: u64,
        /// Why they would not start again, or what Allot cannot check; `null` if all would start.
        pub reason: Option<String>,
        /// The kind of reason; `null` if all would start, or if they are only lost.
        pub code: Option<ReasonCode>,
    }

    /// A disruption budget that would refuse to evict some of an application's tasks.
    pub struct BlockingBudget {
        /// The budget, as `NAMESPACE/NAME`.
        pub budget: String,
        /// The application's id.
        pub app: String,
        /// The application's queue.
        pub queue: QueuePath,
        /// How many of its tasks would stay on the drained nodes.
        pub tasks: u64,
        /// Why the budget would refuse, in a sentence.
        pub reason: String,
    }

    /// The tasks of one queue that a drain would stop, and that nothing would make again.
    pub struct LostInQueue {
        /// The queue.
        pub queue: QueuePath,
        /// How many tasks.
        pub tasks: u64,
        /// How many applications they belong to.
        pub app_count: u64,
        /// The ids of the first 20 of those. `displaced` has them all.
        pub apps: Vec<String>,
    }

    /// A limit that a queue's work would exceed. The work runs on, but no more of it is let in.
    pub struct ExceededLimit {
        /// The queue.
        pub queue: QueuePath,
        /// The partition; `null` for a limit across the cluster.
        pub partition: Option<PartitionName>,
        /// What is limited: a resource that tasks request, `applications`, or else a quota's
        /// term, such as `limits.cpu`.
        pub resource: String,
        /// The name of the quota object; `null` for a queue's own setting.
        pub quota: Option<String>,
        /// The term as that quota spells it, such as `requests.cpu`.
        pub term: Option<String>,
        /// The resource in whose unit the amounts are.
        pub unit: ResourceName,
        /// What would count against the limit.
        pub used: Amount,
        /// The limit after the change.
        pub limit: Amount,
        /// The limit before the change; `null` if there was none.
        pub limit_before: Option<Amount>,
    }

    /// An application that the change would help.
    pub struct UnblockedApp {
        /// Its id.
        pub app: String,
        /// Its queue.
        pub queue: QueuePath,
        /// How many more of its tasks would start.
        pub tasks: u64,
        /// How many would still wait.
        pub waiting: u64,
        /// What those would wait for, in a few words; `null` if none would.
        pub reason: Option<String>,
    }

    /// One queue at one scope, before and after, with no waiting work started in either.
    pub struct QueueChange {
        /// The row before the change; `null` if the change adds it.
        pub before: Option<QueueRow>,
        /// The row after the change; `null` if the change removes it.
        pub after: Option<QueueRow>,
    }

    /// One application's verdict, before and after.
    pub struct VerdictChange {
        /// Its id.
        pub id: String,
        /// Its queue.
        pub queue: QueuePath,
        /// The verdict before the change.
        pub before: Verdict,
        /// The verdict after the change.
        pub after: Verdict,
        /// What would hold the application back after the change, in a few words; `null` if
        /// nothing.
        pub reason: Option<String>,
    }
}

impl WhatIf {
    /// The words for a task, an application and a queue on this cluster.
    pub fn nouns(&self) -> [&'static str; 3] {
        let queue = if self.has_namespaces { "namespace" } else { "queue" };
        if self.has_pods { ["pod", "workload", queue] } else { ["task", "application", queue] }
    }

    /// A queue as its users know it: a namespace has no `root.` before it.
    pub fn queue_name<'a>(&self, queue: &'a QueuePath) -> &'a str {
        let path = queue.as_str();
        if self.has_namespaces { path.strip_prefix("root.").unwrap_or(path) } else { path }
    }

    /// The changed verdicts that no row of `displaced` or `unblocked` already tells of.
    pub fn other_verdicts(&self) -> Vec<&VerdictChange> {
        let displaced: HashSet<_> = self.displaced.iter().map(|row| &row.app).collect();
        let unblocked: HashSet<_> = self.unblocked.iter().map(|row| &row.app).collect();
        let is_told = |row: &VerdictChange| {
            unblocked.contains(&row.id)
                || ([row.before, row.after].contains(&Verdict::None) && displaced.contains(&row.id))
        };
        self.apps.iter().filter(|row| !is_told(row)).collect()
    }
}

impl QueueChange {
    /// A phrase such as `limits.cpu 120 → 10` for each quota term that is set, changed or removed.
    pub fn term_changes(&self) -> Vec<String> {
        let [before, after] = [&self.before, &self.after]
            .map(|row| row.as_ref().map_or(&[][..], |row| &row.quota_terms));
        let hard = |terms: &[QuotaTermUse], of: &QuotaTermUse| {
            let found =
                terms.iter().find(|term| (&term.quota, &term.term) == (&of.quota, &of.term));
            found.map(|term| term.hard)
        };
        let removed = before.iter().filter(|term| hard(after, term).is_none());
        let changed =
            after.iter().chain(removed).filter(|term| hard(before, term) != hard(after, term));
        let phrase = |term: &QuotaTermUse| {
            let [old, new] = [before, after].map(|terms| {
                hard(terms, term)
                    .map_or_else(|| "N/A".into(), |hard| format::exact_amount(&term.unit, hard))
            });
            format!("{} {old} → {new}", excerpt(&term.term))
        };
        changed.map(phrase).collect()
    }
}

impl DisplacedApp {
    /// How many new tasks would be made for it, and would not start.
    pub fn pending(&self) -> u64 {
        self.stranded.saturating_sub(self.lost)
    }

    pub fn comes_back(&self) -> bool {
        self.stranded == 0 && self.unknown == 0
    }

    /// `2 of 3`, for `part` of its displaced tasks.
    pub fn share(&self, part: u64) -> String {
        format!("{} of {}", integer(part.into()), integer(self.tasks.into()))
    }
}

impl LostInQueue {
    /// `and 3 more`, if `apps` is cut.
    pub fn rest(&self) -> Option<String> {
        let more = self.app_count.saturating_sub(self.apps.len() as u64);
        (more > 0).then(|| format!("and {} more", integer(more.into())))
    }
}

impl ExceededLimit {
    /// `limits.cpu of quota compute`, or `cpu on gpu`.
    pub fn title(&self) -> String {
        match self.term.as_ref().zip(self.quota.as_ref()) {
            Some((term, quota)) => format!("{} of quota {}", excerpt(term), excerpt(quota)),
            None => format!("{} {}", self.resource, scope_phrase(self.partition.as_ref())),
        }
    }

    pub fn used_text(&self) -> String {
        self.precision().amount(self.used)
    }

    fn precision(&self) -> format::Precision<'_> {
        let before = self.limit_before.unwrap_or(self.limit);
        format::Precision::comparing(&self.unit, &[self.used, self.limit, before])
    }

    /// `120 → 10`, or just the limit if the change leaves it as it is.
    pub fn limit_text(&self) -> String {
        let limit = self.precision().amount(self.limit);
        match self.limit_before {
            Some(before) if before == self.limit => limit,
            Some(before) => format!("{} → {limit}", self.precision().amount(before)),
            None => format!("N/A → {limit}"),
        }
    }
}
