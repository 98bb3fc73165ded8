//! Registers Kubernetes with the loader. The reading itself is in `allot_kube::files`.

use allot_core::Cluster;
use allot_formats::syntax::Fragment;
use allot_formats::{Definitions, FileContext, FileError, FileId, PartialCluster, ReadError};
use allot_kube::files::{KubernetesFiles, diagnose_broken_file, refuse_kubectl_text};
use allot_model::spec::QueueSpec;

use crate::loader::{FileReader, Input, Loader, OnBytesRead, ReadResult};
use crate::registry::{self, SourceAdapter};

pub(crate) const ADAPTER: SourceAdapter = SourceAdapter {
    owner: allot_kube::OWNER,
    reader: || Box::<KubernetesFiles>::default(),
    config_file: None,
    partition_by_refusal: None,
    pool_labels: allot_kube::POOL_LABELS,
    place_pods: None,
};

impl FileReader for KubernetesFiles {
    fn is_empty(&self) -> bool {
        KubernetesFiles::is_empty(self)
    }

    fn read_stream(
        &mut self,
        input: &Input,
        advance: OnBytesRead,
        file: FileId,
        Loader { defs, readers }: &mut Loader,
    ) -> bool {
        let is_claimed = |json: &str| readers.iter().any(|reader| reader.claims_object(json));
        let Some(opened) = input.open() else { return false };
        self.add_kubectl_list(opened, advance, &is_claimed, &mut FileContext { file, defs })
    }

    fn read_text(&mut self, text: &str, _: FileId, _: &mut Loader) -> Option<ReadResult> {
        refuse_kubectl_text(text).map(Err)
    }

    fn identifying_keys(&self) -> &'static [&'static str] {
        &["apiVersion", "resourceVersion", "allocatable"]
    }

    fn diagnose(&self, text: &str, fault: &FileError) -> Option<ReadError> {
        diagnose_broken_file(text, fault)
    }

    fn read_object(&mut self, item: Fragment, list_kind: &str, into: &mut FileContext) -> bool {
        self.add_object(item, list_kind, into)
    }

    fn add_work(&mut self, partial: &mut PartialCluster, defs: &mut Definitions) {
        let spec = &partial.spec;
        let is_alone = spec.config.queues.is_empty()
            && spec.apps.is_empty()
            && registry::find(spec.config.owner).is_none();
        let (first, owner) = (spec.apps.len(), registry::find(spec.config.owner));
        self.add_queues_and_apps(partial, defs);
        if let Some(place_pods) = owner.and_then(|adapter| adapter.place_pods) {
            place_pods(partial, first);
        }
        // With no other queues or work beside them, the objects describe a Kubernetes cluster.
        if is_alone && !partial.spec.config.queues.is_empty() {
            partial.spec.config.owner = ADAPTER.owner;
        }
    }

    fn has_work(&self) -> bool {
        self.pod_count() > 0
    }

    fn proposed_queues(&self, cluster: &Cluster, from: &mut FileContext) -> Vec<QueueSpec> {
        self.quota_queues(cluster, from)
    }

    fn skip_state_for_conversion(&mut self) -> bool {
        !self.is_empty()
    }
}
