//! Which pods make one application.
//!
//! An application has one queue, so pods that name different ones are an application in each. A pod
//! that names none joins the first, as Spark's executors join their driver.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use allot_core::Tick;
use allot_model::QueuePath;

use super::gang::Gang;
use crate::{PodId, Wish};

/// Applications are numbered in the order of their arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AppNumber(u64);

/// A namespace, the kind of an owner or nothing for an application that is named, and a name.
type Family = (Arc<str>, String, String);

pub(crate) struct App {
    pub id: Arc<str>,
    family: Arc<Family>,
    pub(super) user: String,
    /// The queue that its pods name.
    pub(super) named: Option<String>,
    /// The queue in which the core has it.
    pub(super) queue: Option<QueuePath>,
    /// Why none of its pods may start there, or anywhere.
    pub refusal: Option<String>,
    /// Its pods, each after the time of its making.
    pub pods: BTreeSet<(i64, PodId)>,
    /// Those that wait.
    pub lines: Vec<Line>,
    pub gang: Option<Gang>,
    /// Whether its pods are kept from preemption, since one could not be evicted.
    pub is_protected: bool,
    /// How often that has happened.
    pub protections: u32,
    /// What keeps it from preempting, and until when that is worth telling.
    pub hindrance: Option<(Tick, String)>,
    /// When its waiting pods were told why, and the books' serial then.
    pub told: Option<(Tick, u64)>,
}

/// The waiting pods of one of the core's groups, the oldest first.
#[derive(PartialEq)]
pub(crate) struct Line {
    pub group: u32,
    pub pods: VecDeque<PodId>,
}

impl App {
    pub(super) fn namespace(&self) -> &str {
        &self.family.0
    }
}

#[derive(Default)]
pub(crate) struct Apps {
    /// Boxed, since keys that only rise leave a tree's nodes half empty.
    pub all: BTreeMap<AppNumber, Box<App>>,
    by_family: HashMap<Arc<Family>, Vec<AppNumber>>,
    by_id: HashMap<Arc<str>, AppNumber>,
    next: u64,
}

impl Apps {
    /// The application of a pod that wishes this, made now if need be.
    pub(super) fn enter(&mut self, namespace: &Arc<str>, wish: &Wish) -> AppNumber {
        let (kind, name) = match &wish.application {
            Some(name) => (String::new(), name.clone()),
            None => wish.owner.clone(),
        };
        let family = Arc::new((namespace.clone(), kind, name));
        let suits = |app: &App| wish.queue.is_none() || app.named == wish.queue;
        let mut relatives = self.by_family.get(&family).into_iter().flatten();
        if let Some(&number) = relatives.find(|it| self.get(**it).is_some_and(suits)) {
            return number;
        }
        let (number, id) = (AppNumber(self.next), self.free_id(&family, wish.queue.as_deref()));
        self.next += 1;
        self.by_family.entry(family.clone()).or_default().push(number);
        self.by_id.insert(id.clone(), number);
        let (queue, refusal, pods, lines, gang, hindrance, told) = Default::default();
        let app = App {
            id,
            family,
            user: format!("system:serviceaccount:{namespace}:{}", wish.account),
            named: wish.queue.clone(),
            queue,
            refusal,
            pods,
            lines,
            gang,
            is_protected: false,
            protections: 0,
            hindrance,
            told,
        };
        self.all.insert(number, Box::new(app));
        number
    }

    fn free_id(&self, family: &Family, queue: Option<&str>) -> Arc<str> {
        /// An annotation may be far longer than an id.
        const LONGEST_PART: usize = 253;
        let cut = |text: &str| text.chars().take(LONGEST_PART).collect::<String>();
        let (namespace, kind, name) = (&family.0, family.1.to_lowercase(), cut(&family.2));
        let plain = format!("{namespace}/{name}");
        let exact = match queue.filter(|_| self.by_family.contains_key(family)) {
            Some(queue) => Some(format!("{plain}@{}", cut(queue))),
            None => (!kind.is_empty()).then(|| format!("{namespace}/{kind}/{name}")),
        };
        let numbered = (2..).map(|number| format!("{plain}#{number}"));
        let mut ids = [plain.clone()].into_iter().chain(exact).chain(numbered);
        ids.find(|id| !self.by_id.contains_key(id.as_str())).unwrap_or_default().into()
    }

    pub(super) fn remove(&mut self, number: AppNumber) -> Option<App> {
        let app = self.all.remove(&number)?;
        self.by_id.remove(&app.id);
        let mut relatives = self.by_family.remove(&app.family).unwrap_or_default();
        relatives.retain(|&other| other != number);
        if !relatives.is_empty() {
            self.by_family.insert(app.family.clone(), relatives);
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
