//! The pods of one namespace whose owners have the same name. They are regrouped together when
//! one changes: a Job and a StatefulSet that are both called `web` get their kinds in their
//! application ids, so each id depends on whether the other owner has pods.
//!
//! Invariant: `apps` lists exactly the applications that these pods have in the cluster.

use std::sync::Arc;

use allot_core::{Cluster, SpecIssue};
use allot_model::NameError;

use crate::objects::workload::{group_pods, remove_pod_requests};
use crate::watcher::compact_pod::CompactPod;

/// Why some of an owner's pods are left out of the cluster.
#[derive(Debug, thiserror::Error)]
pub(super) enum SyncError {
    #[error(transparent)]
    QueueName(#[from] NameError),
    #[error(transparent)]
    InvalidApp(SpecIssue),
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

    /// For use after the cluster has been replaced with an empty one.
    pub fn forget_apps(&mut self) {
        self.apps.clear();
    }

    /// Updates the applications of these pods in `cluster`, leaving out any that the core rejects.
    pub fn sync_apps(
        &mut self,
        cluster: &mut Cluster,
        namespace: &str,
        lacks_pod_limits: bool,
    ) -> Result<(), SyncError> {
        let pods: Vec<_> = self.pods.iter().map(|pod| pod.expand(namespace)).collect();
        let workload = group_pods(&[], pods.iter(), std::iter::empty())?;
        let (mut apps, mut outcome) = (Vec::with_capacity(workload.apps.len()), Ok(()));
        for (mut app, _) in workload.apps {
            if lacks_pod_limits {
                remove_pod_requests(&mut app);
            }
            let id = app.id.clone();
            // `submit` refuses an id that another owner has, where an update would overwrite it.
            let is_own = self.apps.contains(&id);
            match if is_own { cluster.update_app(app).map(drop) } else { cluster.submit(app) } {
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
