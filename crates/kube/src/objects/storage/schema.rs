//! The fields of claims, volumes, storage classes and CSI objects that Allot reads.

use serde::de::IgnoredAny;

use crate::api_types;
use crate::objects::pods::schema::{EphemeralSource, ResourceRequirements};
use crate::objects::schema::{
    LabelSelector, NodeSelector, ObjectMeta, QuantityText, ResourceList, empty_if_null,
};

api_types! {
    /// A PersistentVolumeClaim, or a template for one.
    struct ClaimObject {
        metadata: ObjectMeta,
        spec: ClaimFields,
        status: PhaseStatus,
    }

    struct ClaimFields {
        volume_name: String,
        storage_class_name: Option<String>,
        volume_attributes_class_name: Option<String>,
        access_modes: Vec<String>,
        volume_mode: String,
        resources: ResourceRequirements,
        selector: Option<LabelSelector>,
    }

    struct PhaseStatus {
        phase: String,
    }

    struct VolumeObject {
        metadata: ObjectMeta,
        spec: VolumeSource,
        status: PhaseStatus,
    }

    /// A pod's volume, or a PersistentVolume's spec.
    struct VolumeSource {
        // Fields of a pod's volume.
        name: String,
        persistent_volume_claim: Option<ClaimSource>,
        ephemeral: Option<Box<EphemeralSource>>,
        // Fields of a PersistentVolume.
        capacity: ResourceList,
        storage_class_name: String,
        access_modes: Vec<String>,
        volume_mode: String,
        claim_ref: Option<ClaimReference>,
        node_affinity: VolumeAffinity,
        csi: Option<CsiSource>,
        // In-tree volume types, which both may have.
        aws_elastic_block_store: Option<IgnoredAny>,
        azure_disk: Option<IgnoredAny>,
        azure_file: Option<IgnoredAny>,
        cinder: Option<IgnoredAny>,
        gce_persistent_disk: Option<IgnoredAny>,
        iscsi: Option<IgnoredAny>,
        portworx_volume: Option<IgnoredAny>,
        rbd: Option<IgnoredAny>,
        vsphere_volume: Option<IgnoredAny>,
    }

    struct ClaimSource {
        claim_name: String,
    }

    struct ClaimReference {
        namespace: String,
        name: String,
        uid: String,
    }

    struct CsiSource {
        driver: String,
    }

    struct VolumeAffinity {
        required: Option<NodeSelector>,
    }

    struct ClassObject {
        metadata: ObjectMeta,
        provisioner: String,
        volume_binding_mode: String,
        allowed_topologies: Vec<TopologyTerm>,
    }

    struct TopologyTerm {
        match_label_expressions: Vec<TopologyRequirement>,
    }

    struct TopologyRequirement {
        key: String,
        values: Vec<String>,
    }

    /// A CSINode or a CSIDriver.
    struct CsiObject {
        spec: CsiFields,
    }

    struct CsiFields {
        drivers: Vec<CsiNodeDriver>,
        storage_capacity: bool,
    }

    struct CsiNodeDriver {
        name: String,
        allocatable: CsiLimit,
        topology_keys: Vec<IgnoredAny>,
    }

    struct CsiLimit {
        count: Option<u32>,
    }

    struct CapacityObject {
        storage_class_name: String,
        node_topology: Option<LabelSelector>,
        capacity: Option<QuantityText>,
        maximum_volume_size: Option<QuantityText>,
    }
}

/// The in-tree provisioners that have been migrated, each with its CSI driver.
pub(super) const MIGRATED: [(&str, &str); 7] = [
    ("kubernetes.io/aws-ebs", "ebs.csi.aws.com"),
    ("kubernetes.io/azure-disk", "disk.csi.azure.com"),
    ("kubernetes.io/azure-file", "file.csi.azure.com"),
    ("kubernetes.io/cinder", "cinder.csi.openstack.org"),
    ("kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    ("kubernetes.io/portworx-volume", "pxd.portworx.com"),
    ("kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com"),
];

impl VolumeSource {
    /// The CSI driver to which an in-tree volume type has been migrated.
    pub(crate) fn migrated_driver(&self) -> Option<&'static str> {
        // In the order of `MIGRATED`.
        let disks = [
            self.aws_elastic_block_store,
            self.azure_disk,
            self.azure_file,
            self.cinder,
            self.gce_persistent_disk,
            self.portworx_volume,
            self.vsphere_volume,
        ];
        disks.into_iter().zip(MIGRATED).find_map(|(disk, (_, driver))| disk.map(|_| driver))
    }
}
