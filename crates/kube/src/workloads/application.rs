//! Makes applications of the pods and the controllers that have a top owner of one name.
//!
//! Owners of different kinds that share the name have their kinds in their ids. An application has
//! one queue, so an owner with pods in several is split, and each part has its queue in its id.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use allot_model::spec::AppSpec;
use allot_model::workload::{StalledTask, Workload};
use allot_model::{QueuePath, ResourceName};
use indexmap::IndexMap;

use super::event::Topic;
use super::gang::{SchedulingGroup, apply_gang_size};
use super::groups::Groups;
use super::intent::{label, named_queue};
use super::missing::{Controller, MissingPods};
use super::namespace::{Members, NamespaceIndex, is_owned_by};
use super::top_owner::{TopOwner, chain, labelled_names, stored};
use super::{AppKey, Context, Intent, Submission, service_account_user, yunikorn};
use crate::objects::pods::{Pod, PodPhase};

pub(super) struct Applications<'a> {
    pub key: &'a AppKey,
    pub index: &'a NamespaceIndex,
    pub members: &'a Members,
    pub context: &'a Context<'a>,
}

enum Member<'a> {
    Pod(&'a Pod),
    Missing(Box<MissingPods>),
}

#[derive(Default)]
struct Part<'a> {
    /// Oldest first.
    pods: Vec<&'a Pod>,
    missing: Vec<MissingPods>,
}

impl Member<'_> {
    fn pod(&self) -> Option<&Pod> {
        match self {
            Self::Pod(pod) => Some(pod),
            Self::Missing(missing) => missing.example.as_ref(),
        }
    }
}

impl<'a> Applications<'a> {
    /// The applications, and the notes about their pods.
    pub fn build(&self) -> (Vec<AppSpec>, Vec<String>) {
        let (by_kind, mut notes) = (self.by_kind(), BTreeSet::new());
        let AppKey { namespace, name } = self.key;
        let (mut apps, shares_name) = (Vec::new(), by_kind.len() > 1);
        for (kind, members) in by_kind {
            let id = if shares_name {
                format!("{namespace}/{}/{name}", kind.to_lowercase())
            } else {
                format!("{namespace}/{name}")
            };
            let by_queue = self.by_queue(members, &mut notes);
            let is_split = by_queue.len() > 1;
            for (queue, part) in by_queue {
                let id = if is_split { format!("{id}@{queue}") } else { id.clone() };
                let mut workload = self.workload(&kind, &part);
                workload.aliases.extend(is_split.then(|| name.to_string()));
                let app = AppSpec { workload: Some(Arc::new(workload)), ..AppSpec::new(id, queue) };
                apps.push(self.fill(app, part, &mut notes));
            }
        }
        (apps, notes.into_iter().collect())
    }

    fn by_kind(&self) -> IndexMap<String, Vec<Member<'a>>> {
        let objects = self.context.objects;
        let mut pods: Vec<&Pod> = self.members.pods.iter().map(|pod| &**pod).collect();
        pods.sort_by_key(|pod| pod.created);
        let mut all: Vec<(TopOwner, Member)> = pods
            .iter()
            .map(|&pod| (self.index.top_of_pod(pod, objects), Member::Pod(pod)))
            .collect();
        for controller in self.controllers(&pods) {
            if let Some(missing) = controller.missing_pods() {
                let key = (controller.kind, controller.name);
                let top = self.index.top_of_controller(&self.key.namespace, key, objects);
                all.push((top, Member::Missing(Box::new(missing))));
            }
        }
        // Pods that a label names join the first owner of that name, else the first of them.
        let tops = || all.iter().map(|(top, _)| top);
        let first = tops().find(|top| !top.is_labelled).or(tops().next());
        let first_kind = first.map(|top| top.kind.clone()).unwrap_or_default();
        let mut by_kind = IndexMap::<_, Vec<_>>::new();
        for (top, member) in all {
            let kind = if top.is_labelled { first_kind.clone() } else { top.kind };
            by_kind.entry(kind).or_default().push(member);
        }
        by_kind
    }

    /// Those that may lack pods. A Deployment speaks for its ReplicaSets only if none is read, or
    /// if it cannot create one.
    fn controllers(&self, pods: &[&'a Pod]) -> Vec<Controller<'a>> {
        let (namespace, objects) = (&*self.key.namespace, self.context.objects);
        let owner = |key| stored(namespace, key, objects);
        let keys = || self.members.controllers.iter().map(|(kind, name)| (&**kind, &**name));
        let sets = || keys().filter(|(kind, _)| *kind == "ReplicaSet");
        let has_sets = sets().any(|key| owner(key).is_some());
        let has_deployment = keys().any(|key| key.0 == "Deployment" && owner(key).is_some());
        let refusal = |key| self.index.latest_event(Topic::RefusedPod, key);
        let each = keys().filter_map(|key @ (kind, name)| {
            let (pods, event) = match kind {
                _ if owner(key).is_some_and(|owner| owner.shortfall.is_none()) => return None,
                "Deployment"
                    if has_sets && !owner(key).is_some_and(|own| own.lacks_replica_set()) =>
                {
                    return None;
                }
                "ReplicaSet" if has_deployment && !has_sets => return None,
                "Deployment" => {
                    let events = sets().chain([key]).filter_map(refusal);
                    (pods.to_vec(), events.max_by_key(|event| event.time))
                }
                _ => (
                    pods.iter().copied().filter(|pod| is_owned_by(pod, key)).collect(),
                    refusal(key),
                ),
            };
            Some(Controller { objects, namespace, kind, name, pods, event })
        });
        each.collect()
    }

    /// A pod that names no queue joins the oldest, as Spark's executors join their driver.
    fn by_queue(
        &self,
        members: Vec<Member<'a>>,
        notes: &mut BTreeSet<String>,
    ) -> IndexMap<QueuePath, Part<'a>> {
        let namespace = &*self.key.namespace;
        let first = members.iter().find_map(Member::pod);
        // YuniKorn keeps an application whole, and its adapter then gives each a queue.
        let stays_open = self.context.queues.is_for_yunikorn();
        let user =
            service_account_user(namespace, first.map_or("", |pod| &pod.spec.service_account));
        let first_named = first.and_then(named_queue).map(str::to_owned);
        let (mut parts, mut queues) = (IndexMap::<_, Part>::new(), HashMap::new());
        for member in members {
            let named = member.pod().and_then(named_queue).map(str::to_owned);
            let queue =
                queues.entry(named.or_else(|| first_named.clone())).or_insert_with_key(|named| {
                    let work = Submission { namespace, user: &user, named_queue: named.as_deref() };
                    if stays_open {
                        Ok(QueuePath::root())
                    } else {
                        self.context.queues.of_existing(&work)
                    }
                });
            match (queue, member) {
                (Ok(queue), Member::Pod(pod)) => {
                    parts.entry(queue.clone()).or_default().pods.push(pod)
                }
                (Ok(queue), Member::Missing(pods)) => {
                    parts.entry(queue.clone()).or_default().missing.push(*pods)
                }
                (Err(error), _) => {
                    notes.insert(format!("Left out the pods of namespace `{namespace}`: {error}."));
                }
            }
        }
        parts
    }

    fn fill(&self, mut app: AppSpec, part: Part, notes: &mut BTreeSet<String>) -> AppSpec {
        let mut groups = Groups::of(&part.pods, self.context.objects);
        for (group, pod, resolved) in groups.entries_mut() {
            notes.extend(resolved.note.clone());
            if let Some(min_count) = resolved.gang.filter(|_| group.pending > 0) {
                let name = &*pod.spec.scheduling_group;
                let all = || self.index.pods.values().map(|(pod, _)| &**pod);
                let bound = count_members(all().filter(|pod| pod.node().is_some()), name);
                let waiting = count_members(all().filter(|pod| pod.is_waiting()), name);
                let own =
                    count_members(part.pods.iter().copied().filter(|pod| pod.is_waiting()), name);
                app.gang |= SchedulingGroup { name, min_count, bound, waiting }.apply(group, own);
            }
        }
        app.groups = groups.into_specs();
        app.user = part.examples().find_map(|pod| self.user(pod)).unwrap_or_default().into();
        if self.context.queues.is_for_yunikorn() {
            describe_for_yunikorn(&mut app, &part);
        }
        let priorities = part.examples().map(|pod| (!pod.has_ended(), pod.spec.priority));
        app.priority = priorities.max().map_or(0, |(_, priority)| priority);
        let pending = part.pods.iter().find_map(|pod| match &pod.phase {
            PodPhase::Waiting { message, .. } => message.as_deref(),
            _ => None,
        });
        let refusals = part.missing.iter().filter_map(|missing| missing.message.as_deref());
        let messages: Vec<_> = pending.into_iter().chain(refusals).collect();
        app.message = (!messages.is_empty()).then(|| messages.join(" "));

        app.groups.extend(part.missing.iter().flat_map(|missing| missing.groups.iter().cloned()));
        // Refused pods count toward a gang, so that it waits for the quota and not for its own pods.
        let refused = part.missing.iter().filter_map(|missing| {
            let count = missing.groups.iter().map(|group| group.pending).sum();
            Some((Intent::of(missing.example.as_ref()?), count))
        });
        let counted =
            part.pods.iter().filter(|pod| !pod.is_terminating && pod.phase != PodPhase::Failed);
        apply_gang_size(&mut app, counted.map(|pod| (Intent::of(pod), 1)).chain(refused));
        finish(&mut app, self.context.has_pod_slots);
        app
    }

    fn user<'p>(&'p self, pod: &'p Pod) -> Option<&'p str> {
        let key = self.context.user_label?.as_str();
        let of_namespace = || self.context.objects.namespace(&pod.namespace)?.labels.get(key);
        label(pod, key).or_else(|| of_namespace().map(String::as_str))
    }

    fn workload(&self, kind: &str, part: &Part) -> Workload {
        let AppKey { namespace, name } = self.key;
        let owner = stored(namespace, (kind, name), self.context.objects);
        let oldest_pod = || part.pods.iter().filter_map(|pod| pod.created).min();
        let stalled = part.pods.iter().filter_map(|pod| {
            let (cause, node) = (pod.stall.as_deref()?.clone(), pod.node()?.to_string());
            Some(StalledTask { name: pod.name.to_string(), node, cause })
        });
        let unready = part.pods.iter().filter(|pod| {
            pod.node().is_some() && !pod.is_ready && !pod.is_terminating && pod.stall.is_none()
        });
        let waiting = part.pods.iter().filter(|pod| pod.is_waiting());
        let events = waiting
            .filter_map(|pod| self.index.latest_event(Topic::Autoscaler, ("Pod", &pod.name)));
        Workload {
            kind: kind.into(),
            created: owner.and_then(|owner| owner.created).or_else(oldest_pod),
            aliases: self.aliases(kind, part),
            stalled: stalled.collect(),
            unready: unready.map(|pod| pod.name.to_string()).collect(),
            autoscaler_message: events
                .max_by_key(|event| event.time)
                .map(|event| event.message.clone()),
            runs_to_completion: runs_to_completion(kind, part.examples()),
        }
    }

    fn aliases(&self, kind: &str, part: &Part) -> Vec<String> {
        let (namespace, objects) = (&*self.key.namespace, self.context.objects);
        let owners = part.examples().filter_map(|pod| pod.owner.as_deref());
        let mut owners: BTreeSet<_> = owners.map(|owner| (&*owner.kind, &*owner.name)).collect();
        // These include the ReplicaSets of earlier revisions, which have no pod to name them.
        let listed = self.members.controllers.iter().map(|(kind, name)| (&**kind, &**name));
        owners.extend(
            listed
                .filter(|&key| self.index.top_of_controller(namespace, key, objects).kind == kind),
        );
        let above = owners.into_iter().flat_map(|start| chain(namespace, start, objects));
        let mut names: BTreeSet<_> =
            above.filter(|(kind, _)| *kind != "Pod").map(|(_, name)| name).collect();
        names.extend(part.examples().flat_map(labelled_names));
        names.extend(part.pods.iter().filter(|pod| pod.has_ended()).map(|pod| &*pod.name));
        names.remove(&*self.key.name);
        names.into_iter().map(Into::into).collect()
    }
}

impl Part<'_> {
    /// Its pods, and one of each set that is missing.
    fn examples(&self) -> impl Iterator<Item = &Pod> {
        let missing = self.missing.iter().filter_map(|missing| missing.example.as_ref());
        self.pods.iter().copied().chain(missing)
    }
}

/// An application's oldest live pod decides all that YuniKorn's placement rules see.
fn describe_for_yunikorn(app: &mut AppSpec, part: &Part) {
    let Some(first) = part.examples().min_by_key(|pod| pod.has_ended()) else { return };
    yunikorn::describe(app, first, yunikorn::requested_queue(first, None));
    // A template does not show the scheduler that the admission controller gives its pods.
    let scheduler =
        if part.pods.is_empty() { yunikorn::SCHEDULER } else { &first.spec.scheduler_name };
    app.tags.insert(yunikorn::SCHEDULER_TAG.into(), scheduler.into());
    if yunikorn::application_id(first, None).is_none() {
        app.tags.insert(yunikorn::UNNAMED_TAG.into(), String::new());
    }
    if yunikorn::annotation(first, yunikorn::TASK_GROUPS).is_some() {
        let waiting = app.groups.iter_mut().filter(|group| group.pending > 0);
        waiting.for_each(|group| group.constraints.unmodelled.push("its task groups".into()));
    }
}

fn count_members<'p>(pods: impl Iterator<Item = &'p Pod>, group: &str) -> u32 {
    let members = pods.filter(|pod| pod.spec.scheduling_group == group && !pod.is_terminating);
    members.count().try_into().unwrap_or(u32::MAX)
}

pub(crate) fn runs_to_completion<'p>(kind: &str, mut pods: impl Iterator<Item = &'p Pod>) -> bool {
    // An operator sets its pods' restart policy itself, so a manifest's template may not show it.
    kind.ends_with("Job")
        || kind.contains("Spark")
        || kind == "JobSet"
        || pods.any(|pod| !pod.spec.restarts_always)
}

/// Leaves out of the groups what their application or the cluster makes needless.
pub(crate) fn finish(app: &mut AppSpec, has_pod_slots: bool) {
    for group in &mut app.groups {
        group.priority.take_if(|priority| *priority == app.priority);
        if !has_pod_slots {
            group.resources.remove(&ResourceName::pods());
        }
    }
}
