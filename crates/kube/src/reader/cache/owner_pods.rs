//! The pods of one namespace whose owners have one name: the least that can be arranged into
//! applications on its own, since an application's id depends on its namesakes.
//!
//! Invariant: `apps` lists just the applications that the family has in the cluster.

use std::sync::Arc;

use allot_core::{Cluster, Finding};
use allot_model::{NameError, ResourceName};

use crate::arrange;
use crate::watcher::compact_pod::CompactPod;

/// Why some of an owner's pods are left out of the cluster.
#[derive(Debug, thiserror::Error)]
pub(super) enum SyncError {
    #[error(transparent)]
    QueueName(#[from] NameError),
    #[error(transparent)]
    InvalidApp(Finding),
}

#[derive(Default)]
pub(super) struct OwnerPods {
    /// In the order of their names, as the API server lists them.
    pods: Vec<Arc<CompactPod>>,
    apps: Vec<String>,
}

impl OwnerPods {
    pub fn insert(&mut self, pod: Arc<CompactPod>) {
        match self.find(&pod.name) {
            Ok(index) => self.pods[index] = pod,
            Err(index) => self.pods.insert(index, pod),
        }
    }

    pub fn remove(&mut self, name: &str) {
        if let Ok(index) = self.find(name) {
            self.pods.remove(index);
        }
    }

    fn find(&self, name: &str) -> Result<usize, usize> {
        self.pods.binary_search_by(|pod| (*pod.name).cmp(name))
    }

    pub fn is_empty(&self) -> bool {
        self.pods.is_empty()
    }

    /// When its oldest pod was created.
    pub fn created(&self) -> Option<&str> {
        self.pods.iter().map(|pod| &*pod.created).min()
    }

    /// Forgets its applications, for a cluster that starts empty.
    pub fn forget_apps(&mut self) {
        self.apps.clear();
    }

    /// Makes its applications in `cluster` those of its pods, less any that the core refuses.
    pub fn sync_apps(
        &mut self,
        cluster: &mut Cluster,
        namespace: &str,
        lacks_pod_limits: bool,
    ) -> Result<(), SyncError> {
        let pods: Vec<_> = self.pods.iter().map(|pod| pod.expand(namespace)).collect();
        let workload = arrange(&[], pods.iter(), std::iter::empty())?;
        let (mut apps, mut outcome) = (Vec::with_capacity(workload.apps.len()), Ok(()));
        for (mut app, _) in workload.apps {
            if lacks_pod_limits {
                let slot = ResourceName::pods();
                app.groups.iter_mut().for_each(|group| group.resources.remove(&slot));
            }
            let id = app.id.clone();
            // Submitting refuses an id that another family has, which replacing would take.
            match if self.apps.contains(&id) {
                cluster.update_app(app).map(drop)
            } else {
                cluster.submit(app)
            } {
                Ok(()) => apps.push(id),
                Err(finding) => outcome = Err(SyncError::InvalidApp(finding)),
            }
        }
        for gone in self.apps.iter().filter(|id| !apps.contains(id)) {
            cluster.remove_app(gone);
        }
        self.apps = apps;
        outcome
    }
}
