//! Kubernetes objects in files: what `kubectl get -o json` or `-o yaml` saves.
//!
//! They are converted by the code that reads a live cluster, so both give the same figures.

mod broken_file;
mod kubectl_list;
mod kubectl_text;
mod object;

use std::collections::HashMap;
use std::io::Read;

use allot_core::Cluster;
use allot_formats::syntax::Fragment;
use allot_formats::{
    AllowedRepeats, DefinitionMap, Definitions, FileContext, FileId, PartialCluster, limits,
};
use allot_model::ResourceName;
use allot_model::format::count;
use allot_model::spec::QueueSpec;

pub use self::broken_file::diagnose_broken_file;
pub use self::kubectl_text::{KUBECTL_GET, refuse_kubectl_text};
use self::object::ParsedObject;
use crate::objects::workload::remove_pod_requests;
use crate::{ConvertedObject, Pod, PodPhase, Quota, group_pods};

/// A namespace, and a name within it.
type ObjectKey = (String, String);

/// The pods and quotas of the files read so far. Nodes go straight to the [`Definitions`].
pub struct KubernetesFiles {
    pods: DefinitionMap<ObjectKey, Pod>,
    quotas: DefinitionMap<ObjectKey, Quota>,
}

impl Default for KubernetesFiles {
    fn default() -> Self {
        Self {
            pods: DefinitionMap::new(AllowedRepeats::Anywhere, limits::PODS),
            quotas: DefinitionMap::new(AllowedRepeats::Anywhere, limits::QUOTAS),
        }
    }
}

impl KubernetesFiles {
    pub fn has_pods(&self) -> bool {
        !self.pods.is_empty()
    }

    pub fn has_quotas(&self) -> bool {
        !self.quotas.is_empty()
    }

    /// Adds a list from `kubectl -o json` without holding the file in memory. Returns false, with
    /// nothing added, if `input` is anything else, or has an object that `is_claimed` by another
    /// reader. `advance` is called with the size of each chunk read, to report progress.
    pub fn add_kubectl_list(
        &mut self,
        input: impl Read,
        advance: &mut dyn FnMut(usize),
        is_claimed: &dyn Fn(&str) -> bool,
        into: &mut FileContext,
    ) -> bool {
        let Some(objects) = kubectl_list::read(input, advance, is_claimed) else { return false };
        objects.into_iter().for_each(|object| self.add(object, into));
        true
    }

    /// Adds a document, or an item of a list of kind `list_kind`; false if it is not an object.
    pub fn add_object(&mut self, item: Fragment, list_kind: &str, into: &mut FileContext) -> bool {
        let Some(object) = ParsedObject::parse_item(item, list_kind) else { return false };
        self.add(object, into);
        true
    }

    fn add(&mut self, parsed: ParsedObject, FileContext { file, defs }: &mut FileContext) {
        let (object, at) = match parsed {
            ParsedObject::Read { object, line } => (object, file.line(line)),
            ParsedObject::OtherKind(kind) => return defs.skip_object(&kind),
            ParsedObject::Invalid(errors) => {
                for error in errors {
                    defs.error_hiding_node(error.location(*file), error);
                }
                return;
            }
        };
        match object {
            ConvertedObject::Node(node) => defs.add_node(node, None, at),
            ConvertedObject::Pod(pod) => {
                let key = (pod.namespace.clone(), pod.name.clone());
                let added = self.pods.add(key.clone(), pod, at, &defs.files);
                defs.object_conflicts.report(added, at, "pod", format_args!("{}/{}", key.0, key.1));
            }
            ConvertedObject::Quota(quota) => {
                let name = format!("{}/{}", quota.namespace, quota.name);
                let key = (quota.namespace.clone(), quota.name.clone());
                let added = self.quotas.add(key, quota, at, &defs.files);
                defs.errors.report(added, at, "resource quota", name);
            }
            ConvertedObject::Other => {}
        }
    }

    /// Takes the pods and drops the quotas, for a scheduler on Kubernetes that reports usage itself.
    pub fn take_pods(&mut self) -> Vec<Pod> {
        std::mem::take(self).pods.split().0
    }

    /// Adds a queue for each namespace, and the applications that the pods make up.
    pub fn add_queues_and_apps(&mut self, partial: &mut PartialCluster, defs: &mut Definitions) {
        let PartialCluster { spec, locations, source, .. } = partial;
        let Self { pods, quotas } = std::mem::take(self);
        let workload = match group_pods(&spec.config.queues, pods.values(), quotas.values()) {
            Ok(workload) => workload,
            Err(error) => return defs.error_hiding_config(FileId::ALL.whole(), error),
        };
        source.notes.extend(workload.notes);

        let quota_locations: HashMap<_, _> = quotas
            .locations()
            .map(|((namespace, _), location)| (namespace.as_str(), location))
            .collect();
        for (queue, namespace) in workload.queues {
            let location = quota_locations.get(namespace);
            locations.queues.extend(location.map(|&location| (queue.path.clone(), location)));
            spec.config.queues.push(queue);
        }
        // Nodes from a CSV inventory have no `pods` resource.
        let mut pod_limits =
            spec.nodes.iter().map(|node| node.resources.listed(&ResourceName::pods()));
        let lacks_pod_limits = !spec.nodes.is_empty() && pod_limits.all(|limit| limit.is_none());
        for (mut app, pod) in workload.apps {
            if lacks_pod_limits {
                remove_pod_requests(&mut app);
            }
            let location = pods.location(&(pod.namespace.clone(), pod.name.clone()));
            locations.apps.extend(location.map(|location| (app.id.clone(), location)));
            spec.apps.push(app);
        }

        let is_on_unlisted_node = |pod: &&Pod| match &pod.phase {
            PodPhase::Bound { node } => !locations.nodes.contains_key(node),
            _ => false,
        };
        if let stranded @ 1.. = pods.values().filter(is_on_unlisted_node).count() {
            let pods = count(stranded as u64, "running pod");
            let note = format!("No file lists the node of {pods}; such nodes count as down.");
            source.notes.push(note);
        }
    }

    /// The queues that the quotas of one file would give `cluster`. A quota that cannot be applied
    /// in full is an error.
    pub fn quota_queues(&self, cluster: &Cluster, from: &mut FileContext) -> Vec<QueueSpec> {
        if !self.has_quotas() {
            return Vec::new();
        }
        let mut configured = cluster.describe_config().queues;
        configured.retain(|queue| !queue.automatic);
        let FileContext { file, defs } = from;
        match group_pods(&configured, std::iter::empty(), self.quotas.values()) {
            Ok(workload) => {
                workload.notes.iter().for_each(|note| defs.errors.add(file.whole(), note));
                workload.queues.into_iter().map(|(queue, _)| queue).collect()
            }
            Err(error) => {
                defs.errors.add(file.whole(), error);
                Vec::new()
            }
        }
    }
}
