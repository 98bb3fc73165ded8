//! The pods that a controller lacks because it is suspended, or because the API server refuses them.
//!
//! A quota or a LimitRange that is read becomes no hold here. The core applies it to the group, so
//! that a what-if can lift it.

use std::collections::HashSet;
use std::sync::Arc;

use allot_model::format::excerpt;
use allot_model::report::ReasonCode;
use allot_model::spec::{Constraints, GroupSpec, NodeTerm};
use allot_model::workload::Hold;
use allot_model::{Quantity, ResourceName, Resources, Toleration};

use super::new_pods::{NewPods, PodMaker};
use super::owner::Shortfall;
use super::top_owner::{owner_kind, stored};
use super::{Event, Owner};
use crate::admission;
use crate::objects::cluster::ClusterObjects;
use crate::objects::kind::ObjectKind;
use crate::objects::pods::{Pod, PodPhase};

/// The most missing pods of one controller that are listed.
const MAX_MISSING: u32 = 10_000;

pub(super) struct Controller<'a> {
    pub objects: &'a ClusterObjects,
    pub namespace: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    /// Its pods, oldest first.
    pub pods: Vec<&'a Pod>,
    /// Its latest FailedCreate event.
    pub event: Option<&'a Event>,
}

pub(super) struct MissingPods {
    /// One of them, if a template or a sibling tells what they are like.
    pub example: Option<Pod>,
    pub groups: Vec<GroupSpec>,
    /// What the API server answered when it last refused one.
    pub message: Option<String>,
}

pub(crate) fn suspension(kind: &str, name: &str) -> Hold {
    let state = if kind == "Deployment" { "paused" } else { "suspended" };
    let message = format!("{kind} `{}` is {state}, so it makes no pods.", excerpt(name));
    Hold::new(ReasonCode::Suspended, message)
}

impl Controller<'_> {
    pub fn missing_pods(&self) -> Option<MissingPods> {
        match stored(self.namespace, (self.kind, self.name), self.objects) {
            Some(owner) => self.by_own_account(owner, owner.shortfall.as_deref()?),
            // Its kind is read and it is not there, so it has been deleted.
            None if owner_kind(self.kind).is_some_and(|kind| !self.objects.is_missing(kind)) => {
                None
            }
            None => Some(self.without_template(self.current_refusal(None)?)),
        }
    }

    fn by_own_account(&self, owner: &Owner, shortfall: &Shortfall) -> Option<MissingPods> {
        let message = shortfall.failure.as_deref().or_else(|| self.current_refusal(owner.created));
        let Some(template) = &shortfall.template else {
            return Some(self.without_template(message?));
        };
        let Self { objects, namespace, kind, name, .. } = *self;
        let maker = PodMaker { objects, namespace, owner: (kind, name), template };
        let mut runs = match owner.kind {
            ObjectKind::StatefulSet => {
                maker.numbered(self.missing_ordinals(shortfall).into_iter(), &shortfall.claims)
            }
            _ => vec![maker.alike(self.missing_count(owner, shortfall))],
        };
        for run in runs.iter_mut().filter(|_| shortfall.lacks_replica_set) {
            run.preceded_by.push(admission::object("apps/v1", "ReplicaSet", name));
        }
        let first = runs.first().filter(|first| first.count > 0)?;
        let hold = match message {
            _ if shortfall.is_suspended => Some(suspension(kind, name)),
            _ if first.is_refused(objects) => None,
            Some(message) => self.unexplained(message),
            // Nothing refuses them, so their controller is about to make them.
            None => return None,
        };
        let mut groups: Vec<_> = runs.iter().flat_map(|run| run.groups(objects)).collect();
        for group in &mut groups {
            group.hold = hold.clone().or(group.hold.take());
            if owner.kind == ObjectKind::DaemonSet {
                self.exclude_own_nodes(&mut group.constraints);
            }
        }
        let message = message.filter(|_| !shortfall.is_suspended).map(Into::into);
        Some(MissingPods { example: Some(first.pod.clone()), groups, message })
    }

    /// The message of its event. An event outlives its cause, so a pod that was created later, or an
    /// owner of the same name that was, shows that the cause is gone.
    fn current_refusal(&self, owner_created: Option<u64>) -> Option<&str> {
        let newest = self.pods.iter().map(|pod| pod.created).chain([owner_created]).max().flatten();
        let event = self.event.filter(|event| event.time.is_none() || event.time >= newest)?;
        Some(&event.message)
    }

    /// An owner's status lags behind its pods, so the lesser of the two counts is right.
    fn missing_count(&self, owner: &Owner, shortfall: &Shortfall) -> u32 {
        let active = self.pods.iter().filter(|pod| !pod.has_ended() && !pod.is_terminating).count();
        let by_pods = shortfall.wanted.saturating_sub(active.try_into().unwrap_or(u32::MAX));
        let is_surge = owner.kind == ObjectKind::Deployment && shortfall.failure.is_some();
        shortfall.missing.min(by_pods).max(is_surge.into()).min(MAX_MISSING)
    }

    /// Empty if a StatefulSet that makes its pods in order still waits for an earlier one.
    fn missing_ordinals(&self, shortfall: &Shortfall) -> Vec<u64> {
        let ordinal =
            |pod: &Pod| pod.name.strip_prefix(self.name)?.strip_prefix('-')?.parse::<u64>().ok();
        let present: HashSet<_> = self.pods.iter().filter_map(|pod| ordinal(pod)).collect();
        let first = u64::from(shortfall.first_ordinal);
        let absent = (first..first + u64::from(shortfall.wanted)).filter(|n| !present.contains(n));
        let absent: Vec<_> = absent.take(shortfall.missing.min(MAX_MISSING) as usize).collect();
        let is_awaited = |pod: &&Pod| !pod.is_ready && ordinal(pod) < absent.first().copied();
        if shortfall.is_ordered && self.pods.iter().any(is_awaited) { Vec::new() } else { absent }
    }

    /// Keeps a DaemonSet's missing pods off the nodes that have one of its pods.
    fn exclude_own_nodes(&self, constraints: &mut Constraints) {
        let nodes = self.pods.iter().filter_map(|pod| pod.node().or(pod.only_node.as_ref()));
        let nodes: Vec<_> = nodes.map(ToString::to_string).collect();
        if nodes.is_empty() {
            return;
        }
        // An empty term matches no node, and must go on doing so.
        let terms = constraints.any_of.iter_mut().filter(|term| **term != NodeTerm::default());
        terms.for_each(|term| term.not_named.extend_from_slice(&nodes));
        if constraints.any_of.is_empty() {
            constraints.any_of.push(NodeTerm { not_named: nodes, ..NodeTerm::default() });
        }
    }

    /// The hold for a refusal that Allot's own rules do not bear out. There is none if it names a
    /// rule that is read: that has since let go, and the controller will try again.
    fn unexplained(&self, message: &str) -> Option<Hold> {
        let hold = refusal_hold(message);
        let kind = match hold.code {
            ReasonCode::QuotaTerm => ObjectKind::ResourceQuota,
            ReasonCode::LimitRange => ObjectKind::LimitRange,
            _ => return Some(hold),
        };
        self.objects.is_missing(kind).then_some(hold)
    }

    /// One pod, like its newest sibling, or else as far as a quota's message describes it.
    fn without_template(&self, message: &str) -> MissingPods {
        let has_one_template = matches!(self.kind, "ReplicaSet" | "Job" | "ReplicationController");
        // A pod that has been resized, or that got a LimitRange's older defaults, is no guide.
        let quoted = requested(message).unwrap_or_default();
        let agrees =
            |pod: &Pod| quoted.iter().all(|(name, amount)| pod.spec.request.get(name) == amount);
        let sibling =
            self.pods.last().filter(|pod| has_one_template && pod.claims.is_empty() && agrees(pod));
        let (example, groups) = match sibling {
            Some(&sibling) => {
                let phase = PodPhase::Waiting { message: None, nominated: None };
                let pod =
                    Pod { phase, uid: Arc::default(), is_terminating: false, ..sibling.clone() };
                let new = NewPods::new(pod, 1);
                let hold = self.unexplained(message).filter(|_| !new.is_refused(self.objects));
                let mut groups = new.groups(self.objects);
                groups.iter_mut().for_each(|group| group.hold = hold.clone().or(group.hold.take()));
                (Some(new.pod), groups)
            }
            None => (None, vec![self.quoted_pod(message)]),
        };
        MissingPods { example, groups, message: Some(message.into()) }
    }

    fn quoted_pod(&self, message: &str) -> GroupSpec {
        let resources = requested(message);
        let is_checked = resources.is_some() && admission::has_rules(self.namespace, self.objects);
        let kind = excerpt(self.kind);
        let unmodelled = vec![format!("its pod template, since {kind}s are not read")];
        // Its tolerations are not known, so no taint may be blamed.
        let tolerations = vec![Toleration::default()];
        GroupSpec {
            name: "not created".into(),
            resources: resources.unwrap_or_default(),
            constraints: Constraints { unmodelled, tolerations, ..Constraints::default() },
            hold: (!is_checked).then(|| refusal_hold(message)),
            uncreated: true,
            pending: 1,
            ..GroupSpec::default()
        }
    }
}

fn refusal_hold(message: &str) -> Hold {
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let code = if has_any(&["exceeded quota: ", "failed quota: "]) {
        ReasonCode::QuotaTerm
    } else if has_any(&[" usage per ", " limit to request ratio per "]) {
        ReasonCode::LimitRange
    } else {
        ReasonCode::AdmissionRefused
    };
    let answer = message.trim_start_matches("(combined from similar events): ");
    let answer = answer.trim_start_matches("Error creating: ").trim_end_matches('.');
    Hold::new(code, format!("The API server refuses to create its pods: {answer}."))
}

/// The amounts in `exceeded quota: q, requested: requests.cpu=2,pods=1, used: ...`. `None` if it has
/// a term that counts no request, such as `limits.cpu`.
fn requested(message: &str) -> Option<Resources> {
    let list = message.split_once(", requested: ")?.1.split(", ").next()?;
    let amounts = list.split(',').map(|term| {
        let (term, quantity) = term.split_once('=')?;
        let is_bare = matches!(term, "cpu" | "memory" | "pods" | "ephemeral-storage");
        let name = if is_bare { term } else { term.strip_prefix("requests.")? };
        let resource: ResourceName = name.parse().ok().filter(|_| name != "storage")?;
        let amount = Quantity::amount(quantity, &resource).ok()?;
        Some((resource, amount))
    });
    amounts.collect()
}
