//! A manifest's application as YuniKorn would receive it: its tags, its task groups, and the
//! application that it would join.

use std::collections::BTreeMap;

use allot_core::{Cluster, Submission, groups_of, query, queues_to_make};
use allot_model::format::{exact_named_amount, excerpt};
use allot_model::query::Paging;
use allot_model::report::{AppState, ReasonCode};
use allot_model::spec::{AppSpec, Config, QueueSpec};
use allot_model::submission::{GROUPS_TAG, NAMESPACE_TAG, REQUESTED_QUEUE_TAG};
use allot_model::workload::Hold;
use allot_model::{Amount, Max, QueuePath, ResourceName, Resources};
use serde::Deserialize;
use serde_json::Value;

use super::pods::Batch;
use crate::objects::cluster::ClusterObjects;
use crate::objects::pods::Pod;
use crate::workloads::gang::hold_waiting;
use crate::workloads::yunikorn::{self, TASK_GROUPS, annotation};

const TASK_GROUP_NAME: &str = "yunikorn.apache.org/task-group-name";

/// Placeholders that must all have nodes before any pod of the application starts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TaskGroup {
    name: String,
    min_member: u32,
    min_resource: BTreeMap<String, Value>,
    /// Its selector, tolerations, affinity and the like.
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

impl TaskGroup {
    /// What one placeholder asks for.
    fn request(&self) -> Option<Resources> {
        let amounts = self.min_resource.iter().map(|(name, quantity)| match quantity {
            Value::String(text) => yunikorn::amount(name, text),
            number => yunikorn::amount(name, &number.to_string()),
        });
        let mut request: Resources = amounts.collect::<Option<_>>()?;
        request.set(ResourceName::pods(), 1);
        Some(request)
    }

    /// Whether its placeholders fit exactly where the pods of `batches` that name it do.
    fn mirrors(&self, batches: &[Batch]) -> bool {
        let is_member =
            |batch: &&Batch| annotation(&batch.pod, TASK_GROUP_NAME) == Some(&self.name);
        let members = || batches.iter().filter(is_member);
        let count: u64 =
            members().flat_map(|batch| &batch.groups).map(|group| u64::from(group.pending)).sum();
        let is_empty = |value: &Value| {
            value.is_null()
                || value.as_array().is_some_and(Vec::is_empty)
                || value.as_object().is_some_and(|map| map.is_empty())
        };
        let rules = ["nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"];
        let is_alike = |Batch { pod, follows, .. }: &Batch| {
            !follows
                && runs_anywhere(pod)
                && self.request().is_some_and(|own| own == pod.spec.request)
        };
        count == u64::from(self.min_member)
            && rules.iter().filter_map(|key| self.others.get(*key)).all(is_empty)
            && members().all(is_alike)
    }
}

/// Whether nothing but room and taints decides the pod's node.
fn runs_anywhere(pod: &Pod) -> bool {
    let (spec, constraints) = (&pod.spec, &pod.spec.constraints);
    let is_default = |key: &str| key.starts_with("node.kubernetes.io/");
    constraints.selector.is_empty()
        && constraints.any_of.is_empty()
        && constraints.tolerations.iter().all(|own| own.key.as_deref().is_some_and(is_default))
        && spec.affinity.is_empty()
        && spec.spread.is_empty()
        && spec.ports.is_empty()
        && pod.claims.is_empty()
}

/// Applies to `app`, which is made of `batches`, the rules that depend on its queue.
pub(super) fn complete(
    app: &mut AppSpec,
    batches: &[Batch],
    (cluster, config): (&Cluster, &Config),
    objects: &ClusterObjects,
) {
    let Some(Batch { pod: first, .. }) = batches.first() else { return };
    let queues = queues_on_path(app, cluster, config);
    let leaf = queues.first().map(|leaf| &leaf.path);
    let root = config.queues.first();
    let mut unknown =
        Vec::from_iter(leaf.and_then(|leaf| joined_application(first, leaf, cluster, root)));
    if app.tags.contains_key(REQUESTED_QUEUE_TAG)
        && yunikorn::queue_depends_on_admission(first, root)
    {
        unknown.push("whether the admission controller overrides its queue annotation".into());
    }
    if !yunikorn::takes(first, objects) {
        unknown.push(format!("its scheduler, {}", excerpt(&first.spec.scheduler_name)));
    }
    let groups = task_groups(first);
    if let Some(cause) = gang_refusal(&groups, &queues) {
        hold_waiting(app, &Hold::new(ReasonCode::Rejected, cause));
    } else if !groups.is_empty() {
        let is_member = |batch: &Batch| {
            groups.iter().any(|group| annotation(&batch.pod, TASK_GROUP_NAME) == Some(&group.name))
        };
        if batches.iter().all(is_member) && groups.iter().all(|group| group.mirrors(batches)) {
            app.gang = true;
        } else {
            unknown.push("its task groups".into());
        }
    }
    for group in &mut app.groups {
        group.constraints.unmodelled.extend_from_slice(&unknown);
    }
}

/// None if the annotation is invalid: YuniKorn then schedules each pod by itself.
fn task_groups(pod: &Pod) -> Vec<TaskGroup> {
    let groups = annotation(pod, TASK_GROUPS).map(serde_json::from_str::<Vec<TaskGroup>>);
    let is_valid = |group: &TaskGroup| !group.name.is_empty() && group.min_member > 0;
    groups.and_then(Result::ok).filter(|all| all.iter().all(is_valid)).unwrap_or_default()
}

/// The leaf that `app` would get, then its ancestors; none if it would be rejected.
fn queues_on_path(app: &AppSpec, cluster: &Cluster, config: &Config) -> Vec<QueueSpec> {
    let find = |path: &QueuePath| {
        let spec = config.queues.iter().find(|queue| queue.path == *path)?;
        Some((spec, cluster.is_leaf(path)))
    };
    let Some(root @ QueueSpec { rules, .. }) = config.queues.first() else {
        return Vec::new();
    };
    let tag = |key| app.tags.get(key).map(String::as_str);
    let namespace = tag(NAMESPACE_TAG).and_then(|name| rules.namespaces.as_ref()?.get(name));
    let mut tags = namespace.map(|settings| settings.tags.clone()).unwrap_or_default();
    tags.extend(app.tags.clone());
    let groups = tag(GROUPS_TAG).map(|list| groups_of(&app.user, list, root));
    let given = if app.queue.depth() > 0 { app.queue.as_str() } else { "" };
    let submission = Submission {
        queue: tag(REQUESTED_QUEUE_TAG).unwrap_or(given),
        user: Some(app.user.as_str()).filter(|user| !user.is_empty()),
        groups: groups.as_deref(),
        tags: &tags,
    };
    let leaf = match rules.queue_rules.is_empty() {
        true => Some(app.queue.clone()),
        false => submission.choose_queue(&find).queue,
    };
    let Some(leaf) = leaf else { return Vec::new() };
    let made = queues_to_make(&leaf, &find, namespace);
    let spec = |path: QueuePath| {
        made.iter().find(|queue| queue.path == path).or(find(&path).map(|(spec, _)| spec)).cloned()
    };
    leaf.lineage().filter_map(spec).collect()
}

/// Why YuniKorn rejects the task groups, if their sum is over the max of one of `queues`.
fn gang_refusal(groups: &[TaskGroup], queues: &[QueueSpec]) -> Option<String> {
    let mut total = Resources::default();
    for group in groups {
        let (each, members) = (group.request()?, Amount::from(group.min_member));
        total.add(
            &each.iter().map(|(name, one)| (name.clone(), one.saturating_mul(members))).collect(),
        );
    }
    queues.iter().find_map(|queue| {
        total.iter().find_map(|(name, needed)| match queue.quota.max.get(name)? {
            Max::Amount(max) if needed > max => Some(format!(
                "YuniKorn rejects it: its task groups need {} at once, but the max of {} is {}.",
                exact_named_amount(name, needed),
                queue.path,
                exact_named_amount(name, max)
            )),
            _ => None,
        })
    })
}

/// A pod joins the live application that has its id, in that application's queue. Names that
/// application if its queue is not `path`.
fn joined_application(
    pod: &Pod,
    path: &QueuePath,
    cluster: &Cluster,
    root: Option<&QueueSpec>,
) -> Option<String> {
    let id = yunikorn::application_id(pod, root)
        .map_or_else(|| yunikorn::generated_id(&pod.namespace), String::from);
    let ids = [format!("{}/{id}", pod.namespace), id];
    let mut found = ids.iter().filter_map(|id| query::app(cluster, id, Paging::first(0)).ok());
    let live =
        found.find(|found| matches!(found.app.state, AppState::Running | AppState::Waiting))?;
    (live.app.queue != *path).then(|| {
        format!("its joining the application `{}` in {}", excerpt(&live.app.id), live.app.queue)
    })
}
