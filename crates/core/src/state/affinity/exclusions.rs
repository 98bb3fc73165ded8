//! The nodes from which affinity rules and host ports exclude a task. Every way of starting a task
//! asks here.

use std::rc::Rc;

use allot_model::affinity::{AffinityTerm, InterTaskRules};
use roaring::MultiOps;

use super::{TaskClass, anchors};
use crate::prelude::*;

/// Each rule that bears on one more task, with the nodes on which the task would break it.
#[derive(Default)]
pub(crate) struct Exclusions(pub Vec<(AffinityRule, RoaringBitmap)>);

impl Exclusions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn nodes(&self) -> RoaringBitmap {
        self.0.iter().map(|(_, nodes)| nodes).union()
    }

    /// The rule that excludes the last of `nodes` to remain, when the rules are applied in order.
    /// Never `OnePerNode`: such a task is kept off the nodes that are left by something else.
    pub fn blame(&self, nodes: impl IntoIterator<Item = u32>) -> Option<AffinityRule> {
        self.blame_among(&RoaringBitmap::from_iter(nodes), |_| true)
    }

    /// Like [`Self::blame`], for those of `nodes` that pass `counts`. It asks about few of them.
    pub fn blame_among(
        &self,
        nodes: &RoaringBitmap,
        mut counts: impl FnMut(NodeId) -> bool,
    ) -> Option<AffinityRule> {
        let mut last_first = self.0.iter().enumerate().rev();
        let (_, (rule, _)) = last_first.find(|&(index, (_, excluded))| {
            let earlier = self.0[..index].iter();
            let own = earlier.fold(nodes & excluded, |left, (_, gone)| left - gone);
            own.iter().any(|node| counts(NodeId(node)))
        })?;
        Some(*rule).filter(|&rule| rule != AffinityRule::OnePerNode)
    }
}

/// The exclusions last worked out in a round, which hold for each of a task's tiers until a task
/// with affinity rules starts or stops.
#[derive(Default)]
pub(crate) struct LastExclusions(Option<(Arc<TaskShape>, u64, Rc<Exclusions>)>);

impl LastExclusions {
    /// `cluster` must be the same in every call, and keep its nodes.
    pub fn of(&mut self, cluster: &Cluster, shape: &Arc<TaskShape>) -> Rc<Exclusions> {
        let changes = cluster.affinity.changes;
        self.0.take_if(|(known, at, _)| !Arc::ptr_eq(known, shape) || *at != changes);
        let work_out = || Rc::new(cluster.affinity.exclusions(&cluster.nodes, shape));
        self.0.get_or_insert_with(|| (shape.clone(), changes, work_out())).2.clone()
    }
}

impl AffinityIndex {
    /// Whether any rule, its own or a running task's, restricts a task of `shape`.
    pub fn restricts(&self, shape: &TaskShape) -> bool {
        let own = shape.affinity.as_deref();
        own.is_some_and(|own| own.has_rules() || !self.anti_affinity_against(own).is_empty())
    }

    pub fn exclusions(&self, nodes: &Nodes, shape: &TaskShape) -> Exclusions {
        let own = shape.affinity.as_deref();
        own.map(|own| self.exclusions_of(nodes, own, &shape.constraints)).unwrap_or_default()
    }

    /// Like [`Self::exclusions`]. A spread reads `constraints` to know which nodes count.
    pub fn exclusions_of(
        &self,
        nodes: &Nodes,
        own: &InterTaskRules,
        constraints: &Constraints,
    ) -> Exclusions {
        let hosts = |rule| self.hosts(&self.selected_by(rule, own));
        let mut exclusions = Vec::new();
        let on_node = [
            (AffinityRule::OnePerNode, own.one_per_node),
            (AffinityRule::Ports, !own.ports.is_empty()),
        ];
        for (rule, _) in on_node.into_iter().filter(|&(_, applies)| applies) {
            exclusions.push((rule, hosts(rule)));
        }
        if let Some(room) = &own.device_room {
            let sharing = self.selected_by(AffinityRule::Devices, own);
            let full = room.tasks.iter().filter_map(|(name, &most)| {
                let node = nodes.id(name)?;
                let tasks: u32 = self.each(&sharing).map(|class| class.tasks_on(node)).sum();
                (tasks >= most).then_some(node.0)
            });
            exclusions.push((AffinityRule::Devices, full.collect()));
        }
        for (index, term) in (0..).zip(&own.anti_affinity) {
            let rule = AffinityRule::AntiAffinity(index);
            exclusions.push((rule, nodes.in_domains_of(&term.domain, &hosts(rule))));
        }
        let against = self.anti_affinity_against(own).into_iter();
        let repelled =
            against.map(|(key, classes)| nodes.in_domains_of(key, &self.hosts(&classes))).union();
        if !repelled.is_empty() {
            exclusions.push((AffinityRule::ExistingAntiAffinity, repelled));
        }
        if !own.affinity.is_empty() {
            exclusions.push((AffinityRule::Affinity, self.without_affinity(nodes, own)));
        }
        for (index, spread) in (0..).zip(&own.spread) {
            let counts = self.spread_counts(nodes, (own, constraints), spread);
            let open = counts.map(|counts| counts.open(own, spread)).unwrap_or_default();
            exclusions.push((AffinityRule::Spread(index), nodes.all() - open));
        }
        Exclusions(exclusions)
    }

    /// The nodes that stay excluded when all tasks have ended but those of `lasting`, which must be
    /// a part of this index. Any task may yet arrive to satisfy an affinity.
    pub fn lasting_exclusions(
        &self,
        lasting: &Self,
        nodes: &Nodes,
        shape: &TaskShape,
    ) -> Exclusions {
        let Some(own) = shape.affinity.as_deref() else { return Exclusions::default() };
        let mut exclusions = lasting.exclusions(nodes, shape);
        for (rule, excluded) in &mut exclusions.0 {
            match *rule {
                AffinityRule::Devices => excluded.clear(),
                AffinityRule::Affinity => *excluded = nodes.all() - labelled(nodes, &own.affinity),
                AffinityRule::Spread(index) => {
                    // The best case: tasks end in the chosen domain, and none in the emptiest.
                    let spread = &own.spread[index as usize];
                    let counts = |index: &Self| {
                        index.spread_counts(nodes, (own, &shape.constraints), spread)
                    };
                    if let Some((mut best, now)) = counts(lasting).zip(counts(self)) {
                        best.least = now.least;
                        *excluded = nodes.all() - best.open(own, spread);
                    }
                }
                _ => {}
            }
        }
        exclusions
    }

    /// The running tasks that `rule` of `own` is about, as their rules and their nodes.
    pub fn tasks_under(
        &self,
        rule: AffinityRule,
        own: &InterTaskRules,
    ) -> impl Iterator<Item = (&Arc<InterTaskRules>, &RoaringBitmap)> + use<'_> {
        let classes = self.selected_by(rule, own).into_iter();
        let classes = classes.filter_map(|number| self.classes.get(&number));
        classes.map(|class| (&class.affinity, &class.nodes))
    }

    /// The classes that `rule` of `own` is about.
    fn selected_by(&self, rule: AffinityRule, own: &InterTaskRules) -> RoaringBitmap {
        match rule {
            AffinityRule::OnePerNode => self.numbers.get(own).into_iter().collect(),
            AffinityRule::Devices => {
                let shares = |class: &Arc<TaskClass>| {
                    let rooms = class.affinity.device_room.as_ref().zip(own.device_room.as_ref());
                    rooms.is_some_and(|(other, own)| other.tasks == own.tasks)
                };
                let all = self.with_device_room.iter();
                all.filter(|number| self.classes.get(number).is_some_and(shares)).collect()
            }
            AffinityRule::Ports => {
                let same = own.ports.iter().filter_map(|port| self.by_port.get(&port.number));
                let clashes = |class: &Arc<TaskClass>| {
                    let mut held = class.affinity.ports.iter();
                    held.any(|held| own.ports.iter().any(|port| port.clashes(held)))
                };
                let same = same.union().into_iter();
                same.filter(|number| self.classes.get(number).is_some_and(clashes)).collect()
            }
            AffinityRule::Affinity => self.matching(own.affinity.iter().map(|term| &term.tasks)),
            AffinityRule::AntiAffinity(index) => {
                self.matching(own.anti_affinity.get(index as usize).map(|term| &term.tasks))
            }
            AffinityRule::ExistingAntiAffinity => {
                self.anti_affinity_against(own).into_values().union()
            }
            AffinityRule::Spread(index) => {
                self.matching(own.spread.get(index as usize).map(|spread| &spread.of.tasks))
            }
        }
    }

    /// The classes with an anti-affinity term that matches `own`, by the term's topology key.
    fn anti_affinity_against(&self, own: &InterTaskRules) -> BTreeMap<&LabelKey, RoaringBitmap> {
        let mut found = BTreeMap::<_, RoaringBitmap>::new();
        if self.by_anchor.len() == 0 {
            return found;
        }
        let anchored = anchors::of_labels(&own.labels).filter_map(|key| self.by_anchor.get(&key));
        for number in anchored.union() {
            let terms = self.classes.get(&number).map(|class| &class.affinity.anti_affinity);
            for term in terms.into_iter().flatten().filter(|term| own.matches(&term.tasks)) {
                found.entry(&term.domain).or_default().insert(number);
            }
        }
        found
    }

    /// The nodes that lack the affinity targets which `own` needs.
    fn without_affinity(&self, nodes: &Nodes, own: &InterTaskRules) -> RoaringBitmap {
        let hosts = self.hosts(&self.selected_by(AffinityRule::Affinity, own));
        let near: Vec<_> =
            own.affinity.iter().map(|term| nodes.in_domains_of(&term.domain, &hosts)).collect();
        // A task on a node that has none of the labels is in no domain, and so satisfies no
        // affinity.
        let is_first = near.iter().all(RoaringBitmap::is_empty)
            && own.affinity.iter().all(|rule| own.matches(&rule.tasks));
        let open = if is_first { labelled(nodes, &own.affinity) } else { near.intersection() };
        nodes.all() - open
    }
}

/// The nodes that have the labels of all of `rules`.
pub(super) fn labelled<'a>(
    nodes: &Nodes,
    rules: impl IntoIterator<Item = &'a AffinityTerm>,
) -> RoaringBitmap {
    rules.into_iter().fold(nodes.all().clone(), |left, rule| {
        nodes.labels.key(&rule.domain).map(|index| left & &index.nodes).unwrap_or_default()
    })
}
