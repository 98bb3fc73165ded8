//! Decides which pods make one application, and gives it an id.
//!
//! An application has one queue, so pods that name different queues make one application in each. A
//! pod that names none joins the first, as Spark's executors join their driver.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use allot_core::ClusterTime;
use allot_kube::workloads::{Submission, service_account_user};
use allot_model::QueuePath;

use super::gang::Gang;
use crate::{PodId, SchedulingSpec};

/// Applications are numbered in the order of their arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AppNumber(u64);

/// The namespace, the owner's kind and the name. The kind is empty if a label gives the name.
type AppKey = (Arc<str>, String, String);

#[derive(Default)]
pub(crate) struct App {
    pub id: Arc<str>,
    key: Arc<AppKey>,
    user: String,
    /// The queue that its pods name.
    pub(super) named_queue: Option<String>,
    /// The queue in which the core has it; `None` if it is rejected or not yet synced.
    pub(super) queue: Option<QueuePath>,
    /// Why its pending pods may not start.
    pub rejection: Option<String>,
    /// Its pods with their creation times, oldest first.
    pub pods: BTreeSet<(u64, PodId)>,
    pub pending_groups: Vec<PendingGroup>,
    pub gang: Option<Gang>,
    /// Whether its pods are exempt from preemption for now, since one could not be evicted.
    pub is_protected: bool,
    /// How often it has been protected. Each protection lasts twice as long as the last, up to a
    /// cap.
    pub protections: u32,
    /// The message about a refused eviction that keeps it from preempting, and when that expires.
    pub preemption_blocker: Option<(ClusterTime, String)>,
    /// When its pending pods' conditions were last computed, and the cache's generation then.
    pub explained_at: Option<(ClusterTime, u64)>,
}

/// The pending pods of one of the core's groups, oldest first.
#[derive(PartialEq)]
pub(crate) struct PendingGroup {
    pub group: u32,
    pub pods: VecDeque<PodId>,
}

impl App {
    /// The pending pods of all groups.
    pub fn pending_pods(&self) -> impl Iterator<Item = &PodId> {
        self.pending_groups.iter().flat_map(|group| &group.pods)
    }

    pub fn has_pending_pods(&self) -> bool {
        self.pending_pods().next().is_some()
    }

    pub(super) fn submission(&self) -> Submission<'_> {
        let named_queue = self.named_queue.as_deref();
        Submission { namespace: &self.key.0, user: &self.user, named_queue }
    }
}

#[derive(Default)]
pub(crate) struct Apps {
    /// Boxed, since ever-rising keys leave a B-tree's nodes half empty.
    pub all: BTreeMap<AppNumber, Box<App>>,
    by_key: HashMap<Arc<AppKey>, Vec<AppNumber>>,
    by_id: HashMap<Arc<str>, AppNumber>,
    next: u64,
}

impl Apps {
    /// The application of a pod in `namespace` with this `spec`.
    pub(super) fn find_or_create(
        &mut self,
        namespace: &Arc<str>,
        spec: &SchedulingSpec,
    ) -> AppNumber {
        let (kind, name) = match &spec.application {
            Some(name) => (String::new(), name.clone()),
            None => spec.owner.clone(),
        };
        let key = Arc::new((namespace.clone(), kind, name));
        let suits = |app: &App| spec.queue.is_none() || app.named_queue == spec.queue;
        let mut same_key = self.by_key.get(&key).into_iter().flatten();
        if let Some(&number) = same_key.find(|number| self.get(**number).is_some_and(suits)) {
            return number;
        }
        let (number, id) = (AppNumber(self.next), self.free_id(&key, spec.queue.as_deref()));
        self.next += 1;
        self.by_key.entry(key.clone()).or_default().push(number);
        self.by_id.insert(id.clone(), number);

        let app = App {
            id,
            key,
            user: service_account_user(namespace, &spec.account),
            named_queue: spec.queue.clone(),
            ..App::default()
        };
        self.all.insert(number, Box::new(app));
        number
    }

    /// An unused id: `namespace/name`, else that with the queue or the owner's kind, else numbered.
    fn free_id(&self, key: &AppKey, queue: Option<&str>) -> Arc<str> {
        /// An annotation may be far longer than an id.
        const MAX_NAME_CHARS: usize = 253;
        let cut = |text: &str| text.chars().take(MAX_NAME_CHARS).collect::<String>();
        let (namespace, kind, name) = (&key.0, key.1.to_lowercase(), cut(&key.2));
        let plain = format!("{namespace}/{name}");
        let exact = match queue {
            Some(queue) if self.by_key.contains_key(key) => Some(format!("{plain}@{}", cut(queue))),
            _ => (!kind.is_empty()).then(|| format!("{namespace}/{kind}/{name}")),
        };
        let numbered = (2..).map(|number| format!("{plain}#{number}"));
        let mut ids = [plain.clone()].into_iter().chain(exact).chain(numbered);
        ids.find(|id| !self.by_id.contains_key(id.as_str())).unwrap_or_default().into()
    }

    pub(super) fn remove(&mut self, number: AppNumber) -> Option<App> {
        let app = self.all.remove(&number)?;
        self.by_id.remove(&app.id);
        let mut same_key = self.by_key.remove(&app.key).unwrap_or_default();
        same_key.retain(|&other| other != number);
        if !same_key.is_empty() {
            self.by_key.insert(app.key.clone(), same_key);
        }
        Some(*app)
    }

    pub fn get(&self, number: AppNumber) -> Option<&App> {
        self.all.get(&number).map(|app| &**app)
    }

    pub fn get_mut(&mut self, number: AppNumber) -> Option<&mut App> {
        self.all.get_mut(&number).map(|app| &mut **app)
    }

    pub fn number(&self, id: &str) -> Option<AppNumber> {
        self.by_id.get(id).copied()
    }
}
