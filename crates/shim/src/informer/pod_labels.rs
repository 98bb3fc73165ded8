//! Reads a pod's queue, application and gang from its labels and annotations.

use allot_kube::objects::{FieldErrors, InvalidValue, PodOwner, keys};

use super::schema::Pod;
use crate::SchedulingSpec;

pub(crate) fn read(
    pod: &Pod,
    owner: PodOwner,
    priority: i32,
    errors: &mut FieldErrors,
) -> SchedulingSpec {
    let (metadata, spec) = (&pod.metadata, &pod.spec);
    let label =
        |key: &str| metadata.labels.get(key).map(String::as_str).filter(|value| !value.is_empty());
    let annotation = |key: &str| metadata.annotations.get(key).map(|value| value.trim());
    let either =
        |key: &str| label(key).or_else(|| annotation(key).filter(|value| !value.is_empty()));

    let queue = either(keys::QUEUE).or(either("yunikorn.apache.org/queue")).or(label("queue"));
    let application = (either(keys::APPLICATION).or(either("yunikorn.apache.org/app-id")))
        .or(label("applicationId"))
        .or(label("spark-app-selector"));
    let gang_size = either(keys::GANG_SIZE).and_then(|text| {
        let size = text.parse().ok().filter(|&size: &u32| size > 0);
        let invalid = || InvalidValue::NotPodCount(text.into());
        errors.check(keys::GANG_SIZE, size.ok_or_else(invalid))
    });
    let within =
        either(keys::GANG_WITHIN).and_then(|key| errors.check(keys::GANG_WITHIN, key.parse()));
    let is_driver = match either(keys::DRIVER) {
        Some(text) => {
            let invalid = |_| InvalidValue::NotBoolean(text.into());
            errors.check(keys::DRIVER, text.parse::<bool>().map_err(invalid)).unwrap_or_default()
        }
        None => either("spark-role") == Some("driver"),
    };
    let partitions = either(keys::PARTITION).unwrap_or_default().split(',').map(str::trim);
    let account = Some(spec.service_account_name.as_str()).filter(|name| !name.is_empty());
    SchedulingSpec {
        application: application.map(Into::into),
        owner: (owner.kind, owner.name),
        queue: queue.map(Into::into),
        account: account.unwrap_or("default").into(),
        partitions: partitions.filter(|name| !name.is_empty()).map(Into::into).collect(),
        gang_size,
        within,
        is_driver,
        priority,
        never_preempts: spec.preemption_policy == "Never",
    }
}
