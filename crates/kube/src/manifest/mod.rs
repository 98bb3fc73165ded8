//! A Kubernetes manifest as the pods that it would make.
//!
//! Invariant: they are converted, resolved and given their application and queue by the code that
//! does so for pods which exist.

mod builtin;
mod documents;
mod kinds;
mod operators;
mod order;
mod pods;
mod spark;
mod value;
mod yunikorn;

use std::collections::BTreeSet;
use std::sync::Arc;

use allot_core::{Cluster, explain, query, resolves_groups};
use allot_formats::syntax::{Fragment, Value};
use allot_formats::{FileError, LoadError};
use allot_model::change::WhatIfInput;
use allot_model::owner::SchedulerKind;
use allot_model::query::QueryError;
use allot_model::report::{Explanation, ReasonCode};
use allot_model::semantics::QuotaCharge;
use allot_model::spec::{AppSpec, Config};
use allot_model::submission::{GROUPS_TAG, WorkOverrides};
use allot_model::workload::{Hold, Workload};
use allot_model::{NameError, QueuePath, ResourceName};

use self::kinds::WorkloadManifest;
pub use self::kinds::kinds_phrase;
use self::pods::{Batch, BatchMaker};
use self::value::text_at;
use crate::admission::{self, Policy};
use crate::objects::cluster::ClusterObjects;
use crate::objects::convert::{Converted, ConvertedObject, convert};
use crate::objects::kind::ObjectKind;
use crate::objects::pods::{DEFAULT_SCHEDULER, Pod};
use crate::workloads::application::{finish, runs_to_completion};
use crate::workloads::gang::{SchedulingGroup, apply_gang_size};
use crate::workloads::intent::{has_own_queue_key, named_queue};
use crate::workloads::missing::suspension;
use crate::workloads::{
    Intent, QueueResolver, Rejection, Submission, service_account_user, top_owner, yunikorn as shim,
};

/// Applications to try, and the cluster to try them on.
#[derive(Debug)]
pub struct Work {
    /// A copy of the given cluster, with the queues that the applications' arrival would make.
    pub cluster: Cluster,
    pub apps: Vec<AppSpec>,
}

impl Work {
    /// What would happen if all were submitted now, in order.
    pub fn fit(self) -> Result<Explanation, QueryError> {
        explain::fit_together(&self.cluster, self.apps)
    }
}

/// The workloads in `bytes`, which are YAML or JSON. The claims, classes and the like beside them
/// count as created first; other objects are passed over.
pub fn read(bytes: &[u8], cluster: &Cluster, given: &WorkOverrides) -> Result<Work, LoadError> {
    let reader = ManifestReader::new(cluster, given);
    reader.read(bytes).map_err(|error| LoadError::single("manifest", error))
}

struct ManifestReader<'a> {
    cluster: Cluster,
    config: Config,
    objects: ClusterObjects,
    queues: QueueResolver,
    given: &'a WorkOverrides,
    new_claims: BTreeSet<(String, String)>,
}

/// The batches that have one application: those of one workload, or of several that name the same.
struct NewApp {
    id: String,
    kind: String,
    line: usize,
    batches: Vec<Batch>,
}

impl<'a> ManifestReader<'a> {
    fn new(cluster: &Cluster, given: &'a WorkOverrides) -> Self {
        let config = cluster.describe_config();
        let objects = cluster.source_state().objects.as_deref();
        let objects = objects.and_then(|objects| objects.downcast_ref::<ClusterObjects>());
        let mut objects = objects.cloned().unwrap_or_else(|| {
            let mut restored = ClusterObjects::default();
            admission::restore_limit_ranges(&config.queues, &mut restored);
            restored
        });
        let is_kubernetes = config.owner.name == SchedulerKind::Kubernetes;
        objects.set_scheduler(is_kubernetes.then_some(DEFAULT_SCHEDULER));
        let (cluster, queues) = (cluster.clone(), QueueResolver::new(&config));
        Self { cluster, config, objects, queues, given, new_claims: BTreeSet::new() }
    }

    fn read(mut self, bytes: &[u8]) -> Result<Work, FileError> {
        let contents = documents::read(bytes, self.default_namespace())?;
        contents.others.iter().try_for_each(|object| self.add_object(object))?;
        self.update_namespaces().map_err(FileError::whole)?;
        let mut new_apps = Vec::new();
        contents.workloads.iter().try_for_each(|workload| {
            self.add_workload(workload, &contents.workloads, &mut new_apps)
        })?;
        let mut apps = Vec::new();
        for new in new_apps {
            let (app, followers) = self.application(new)?;
            apps.push(app);
            order::hold_unreached(&self.cluster, &mut apps, &followers);
        }
        Ok(Work { cluster: self.cluster, apps })
    }

    /// A namespace's queue, if that is given, stands for the namespace, as `kubectl -n` would.
    fn default_namespace(&self) -> &'a str {
        let is_namespace = |path: &&QueuePath| {
            self.config.queues.iter().any(|queue| queue.automatic && queue.path == **path)
        };
        self.given.queue.as_ref().filter(is_namespace).map_or("default", QueuePath::name)
    }

    fn add_object(&mut self, object: &Value) -> Result<(), FileError> {
        let text = |key| text_at(object, &[key]).unwrap_or_default();
        let kind = ObjectKind::named(text("apiVersion"), text("kind"));
        let is_needed = |kind: &ObjectKind| {
            kind.is_optional()
                && !matches!(kind, ObjectKind::Event | ObjectKind::PodDisruptionBudget)
        };
        let Some(kind) = kind.filter(is_needed) else { return Ok(()) };
        let Converted { id, object: converted, errors, .. } =
            convert(kind, Fragment::Yaml(object))?;
        if !errors.is_empty() {
            let causes: Vec<_> = errors.iter().map(ToString::to_string).collect();
            return Err(FileError::at(object.line, causes.join("; ")));
        }
        if kind == ObjectKind::PersistentVolumeClaim
            && self.objects.claim(&id.namespace, &id.name).is_none()
        {
            self.new_claims.insert((id.namespace.to_string(), id.name.to_string()));
        }
        let ConvertedObject::Stored(stored) = converted else { return Ok(()) };
        if let Some(policy) = stored.policy() {
            self.apply_policy(policy).map_err(|cause| FileError::at(object.line, cause))?;
        }
        self.objects.put_new(id, stored);
        Ok(())
    }

    /// Puts a quota or a LimitRange on its namespace's queue, as a what-if would. The limits of a
    /// configured queue are left alone, as they are for the cluster's own quotas.
    fn apply_policy(&mut self, policy: &Policy) -> Result<(), QueryError> {
        let is_enforced = self.config.owner.semantics.quota_charge == QuotaCharge::AtCreation;
        let path = self.queues.of_namespace(policy.namespace()).ok().filter(|_| is_enforced);
        let Some(mut queue) = path.and_then(|path| self.queues.automatic(&path)) else {
            return Ok(());
        };
        admission::propose(&[policy], &mut queue);
        self.cluster.apply(WhatIfInput { queues: vec![queue], ..WhatIfInput::default() }).map(drop)
    }

    fn add_workload(
        &self,
        workload: &WorkloadManifest,
        all: &[WorkloadManifest],
        apps: &mut Vec<NewApp>,
    ) -> Result<(), FileError> {
        let Self { cluster, objects, new_claims, .. } = self;
        let mut batches = BatchMaker { workload, all, cluster, objects, new_claims }.batches()?;
        let Some(first) = batches.first() else { return Ok(()) };
        let top = top_owner(&first.pod, objects);
        let id = format!("{}/{}", workload.namespace, top.name);
        if workload.is_suspended {
            let groups = batches.iter_mut().flat_map(|batch| &mut batch.groups);
            groups.for_each(|group| group.hold = Some(suspension(workload.kind, &workload.name)));
        }
        let queue = batches.first().and_then(|batch| named_queue(&batch.pod));
        let is_same = |app: &&mut NewApp| {
            let own = app.batches.first().and_then(|batch| named_queue(&batch.pod));
            top.is_labelled && app.id == id && (queue.is_none() || queue == own)
        };
        match apps.iter_mut().find(is_same) {
            Some(app) => app.batches.append(&mut batches),
            None => {
                let (kind, line) = (workload.kind.into(), workload.document.line);
                apps.push(NewApp { id, kind, line, batches });
            }
        }
        Ok(())
    }

    /// The application, and the indexes of its groups that follow those before them.
    fn application(&mut self, new: NewApp) -> Result<(AppSpec, Vec<usize>), FileError> {
        let NewApp { id, kind, line, batches } = new;
        let pods = || batches.iter().map(|batch| &batch.pod);
        let first = pods().next().ok_or_else(|| FileError::at(line, "it makes no pod"))?;
        // YuniKorn's user is whoever applies the manifest, unless the pod states one.
        let (user, named_queue) = match self.queues.is_for_yunikorn() {
            true => (String::new(), shim::requested_queue(first, self.config.queues.first())),
            false => (
                service_account_user(&first.namespace, &first.spec.service_account),
                named_queue(first),
            ),
        };
        let user = self.given.user.clone().unwrap_or(user);
        let named_queue = named_queue.map(String::from);
        let work = Submission {
            namespace: &first.namespace,
            user: &user,
            named_queue: named_queue.as_deref(),
        };
        let queue = self.queue(&work, first).map_err(|error| FileError::at(line, error))?;
        let rejection =
            queue.as_ref().err().map(|cause| Hold::new(ReasonCode::Rejected, cause.to_string()));
        let mut app =
            work.app_spec(id, queue.unwrap_or_else(|_| self.queue_of_rejected(work.namespace)));
        if self.queues.is_for_yunikorn() {
            shim::describe(
                &mut app,
                first,
                work.named_queue.filter(|_| self.given.queue.is_none()),
            );
            if shim::states_user(first) && !self.config.queues.first().is_some_and(resolves_groups)
            {
                app.tags.entry(GROUPS_TAG.into()).or_default();
            }
        }
        self.given.set_submitter(&mut app);
        app.priority = pods().map(|pod| pod.spec.priority).max().unwrap_or_default();
        let runs_to_completion = runs_to_completion(&kind, pods());
        app.workload = Some(Arc::new(Workload { kind, runs_to_completion, ..Workload::default() }));

        let count = |batch: &Batch| batch.groups.iter().map(|group| group.pending).sum::<u32>();
        let mut followers = Vec::new();
        for batch in &batches {
            followers.extend(batch.follows.then_some(app.groups.len()));
            let resolved = self.objects.resolve(&batch.pod);
            let name = &*batch.pod.spec.scheduling_group;
            let members = batches.iter().filter(|other| other.pod.spec.scheduling_group == name);
            for mut group in batch.groups.iter().cloned() {
                if let Some(min_count) = resolved.gang {
                    let waiting = members.clone().map(count).sum();
                    app.gang |= SchedulingGroup { name, min_count, bound: 0, waiting }
                        .apply(&mut group, waiting);
                }
                let has_task_groups = !self.queues.is_for_yunikorn()
                    && batch.pod.annotations.contains_key(shim::TASK_GROUPS);
                group
                    .constraints
                    .unmodelled
                    .extend(has_task_groups.then(|| "its task groups".into()));
                group.hold = rejection.clone().or(group.hold);
                app.groups.push(group);
            }
        }
        apply_gang_size(
            &mut app,
            batches.iter().map(|batch| (Intent::of(&batch.pod), count(batch))),
        );
        if self.queues.is_for_yunikorn() {
            yunikorn::complete(&mut app, &batches, (&self.cluster, &self.config), &self.objects);
        }
        let root = query::queue(&self.cluster, &QueuePath::root(), None);
        finish(&mut app, root.is_ok_and(|root| root.row.capacity.get(&ResourceName::pods()) > 0));
        Ok((app, followers))
    }

    /// Gives the root queue what the annotations of all namespaces say, the manifest's included.
    fn update_namespaces(&mut self) -> Result<(), QueryError> {
        let is_read = self.queues.is_for_yunikorn();
        let Some(root) = self.config.queues.first_mut().filter(|_| is_read) else { return Ok(()) };
        let namespaces = shim::namespaces(&self.objects);
        let Some(all) = namespaces.filter(|all| root.rules.namespaces.as_ref() != Some(all)) else {
            return Ok(());
        };
        root.rules.namespaces.get_or_insert_default().extend(all);
        let queues = vec![root.clone()];
        self.cluster.apply(WhatIfInput { queues, ..WhatIfInput::default() }).map(drop)
    }

    /// A trial needs a leaf queue even for work that is rejected, and so starts nothing there.
    fn queue_of_rejected(&mut self, namespace: &str) -> QueuePath {
        let Ok(path) = self.queues.of_namespace(namespace) else { return QueuePath::root() };
        let missing = self.queues.automatic(&path).filter(|_| !self.cluster.is_leaf(&path));
        let made = missing.map_or(Ok(()), |queue| self.cluster.put_queues(vec![queue]));
        made.map_or(QueuePath::root(), |()| path)
    }

    /// The inner error is what the scheduler would tell the pods.
    fn queue(
        &mut self,
        work: &Submission,
        pod: &Pod,
    ) -> Result<Result<QueuePath, Rejection>, NameError> {
        if let Some(queue) = &self.given.queue {
            return Ok(Ok(queue.clone()));
        }
        if self.queues.is_for_yunikorn() {
            // Where the placement rules are known the core applies them, and the root names none.
            let root = self.config.queues.first();
            let has_rules = root.is_some_and(|root| !root.rules.queue_rules.is_empty());
            return match work.named_queue.map(|name| QueuePath::lenient(&name.to_lowercase())) {
                None | Some(Err(_)) if has_rules => Ok(Ok(QueuePath::root())),
                Some(path) => path.map(Ok),
                None => self.queues.of_namespace(work.namespace).map(Ok),
            };
        }
        // kube-scheduler ignores queue labels, but Allot's own key says that the pod is for Allot.
        if !self.config.owner.semantics.is_native && !has_own_queue_key(pod) {
            return self.queues.of_existing(work).map(Ok);
        }
        let queue = self.queues.place(&mut self.cluster, work);
        Ok(queue.and_then(|queue| work.check_acl(&self.cluster, &queue).map(|()| queue)))
    }
}
