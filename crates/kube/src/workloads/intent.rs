//! What a pod's labels and annotations ask of Allot: its queue, application, partitions and gang.

use allot_model::{LabelKey, PartitionName};

use crate::objects::pods::Pod;
use crate::objects::{FieldErrors, InvalidValue, keys};

pub(super) const SPARK_ROLE: &str = "spark-role";
const YUNIKORN_QUEUE: &str = "yunikorn.apache.org/queue";
const YUNIKORN_APPLICATION: &str = "yunikorn.apache.org/app-id";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Intent {
    /// As written, and unchecked.
    pub queue: Option<String>,
    /// In order of preference.
    pub partitions: Vec<PartitionName>,
    /// How many pods of the application must start together.
    pub gang_size: Option<u32>,
    /// A node label: the whole gang must run on nodes that have the same value of it.
    pub within: Option<LabelKey>,
    pub is_driver: bool,
    /// Why the pod cannot be scheduled as it is labelled, in a sentence.
    pub error: Option<String>,
}

impl Intent {
    pub fn of(pod: &Pod) -> Self {
        let mut errors = FieldErrors::default();
        let gang_size = either(pod, keys::GANG_SIZE).and_then(|text| {
            let size = text.parse().ok().filter(|&size: &u32| size > 0);
            let invalid = || InvalidValue::NotPodCount(text.into());
            errors.check(keys::GANG_SIZE, size.ok_or_else(invalid))
        });
        let within = either(pod, keys::GANG_WITHIN);
        let within = within.and_then(|key| errors.check(keys::GANG_WITHIN, key.parse()));
        let is_driver = match either(pod, keys::DRIVER) {
            Some(text) => {
                let flag = text.parse::<bool>().map_err(|_| InvalidValue::NotBoolean(text.into()));
                errors.check(keys::DRIVER, flag).unwrap_or_default()
            }
            None => either(pod, SPARK_ROLE) == Some("driver"),
        };
        let names = either(pod, keys::PARTITION).unwrap_or_default().split(',').map(str::trim);
        let partitions: Result<Vec<PartitionName>, _> =
            names.filter(|name| !name.is_empty()).map(str::parse).collect();
        let misnamed = partitions.as_ref().err().map(|cause| format!("Its partition {cause}"));
        let malformed = errors.first_message().map(|error| format!("It is malformed: {error}."));
        Self {
            queue: named_queue(pod).map(Into::into),
            partitions: partitions.unwrap_or_default(),
            gang_size,
            within,
            is_driver,
            error: malformed.or(misnamed),
        }
    }
}

pub(crate) fn named_queue(pod: &Pod) -> Option<&str> {
    either(pod, keys::QUEUE).or_else(|| either(pod, YUNIKORN_QUEUE)).or_else(|| label(pod, "queue"))
}

/// Whether the pod names its queue by Allot's own key, which nothing else would read.
pub(crate) fn has_own_queue_key(pod: &Pod) -> bool {
    either(pod, keys::QUEUE).is_some()
}

pub(super) fn named_application(pod: &Pod) -> Option<&str> {
    (either(pod, keys::APPLICATION).or_else(|| either(pod, YUNIKORN_APPLICATION)))
        .or_else(|| label(pod, "applicationId"))
}

pub(super) fn label<'a>(pod: &'a Pod, key: &str) -> Option<&'a str> {
    pod.labels.get(key).filter(|value| !value.is_empty())
}

/// The label, else the annotation.
fn either<'a>(pod: &'a Pod, key: &str) -> Option<&'a str> {
    let annotation = || pod.annotations.get(key).map(|value| value.trim());
    label(pod, key).or_else(|| annotation().filter(|value| !value.is_empty()))
}
