//! Builds the Pod manifest for one attempt at one task.

use std::collections::BTreeMap;

use allot_model::body::TaskRequest;
use allot_model::selector::{Operator, Requirement};
use allot_model::{ResourceName, Selector, Toleration};
use serde_json::{Value, json};

use super::LaunchOptions;
use crate::objects::keys;

/// The label that identifies one launch's pods, by a random value.
pub(super) const RUN_LABEL: &str = "allot/run";
pub(super) const CONTAINER: &str = "task";

pub(super) struct PodTemplate {
    pub options: LaunchOptions,
    pub namespace: String,
    /// The value of [`RUN_LABEL`].
    pub run: String,
    tasks: TaskRequest,
}

impl PodTemplate {
    pub fn new(options: LaunchOptions, namespace: String) -> Self {
        let tasks = options.app.tasks.first().cloned().unwrap_or_default();
        Self { options, namespace, run: format!("{:016x}", fastrand::u64(..)), tasks }
    }

    pub fn count(&self) -> usize {
        self.tasks.count.unwrap_or(1) as usize
    }

    pub fn name(&self, index: usize, attempt: u32) -> String {
        let again = if attempt > 1 { format!("-{attempt}") } else { String::new() };
        format!("{}-{index}{again}", self.options.app.id)
    }

    pub fn pod(&self, index: usize, attempt: u32) -> Value {
        let (LaunchOptions { app, scheduler, grace, .. }, tasks) = (&self.options, &self.tasks);
        let partitions: Vec<_> = tasks.partition.iter().map(|name| name.as_str()).collect();
        // Annotations, since these values need not be valid label values.
        let annotations = [
            (keys::QUEUE, app.queue.as_ref().map(ToString::to_string)),
            (keys::PARTITION, Some(partitions.join(",")).filter(|list| !list.is_empty())),
            (keys::GANG_WITHIN, app.within.as_ref().map(ToString::to_string)),
        ];
        let labels = [
            (RUN_LABEL, Some(self.run.clone())),
            (keys::APPLICATION, Some(app.id.clone())),
            (keys::GANG_SIZE, app.gang.then(|| self.count().to_string())),
        ];
        let [labels, annotations] = [labels, annotations].map(|all| {
            BTreeMap::from_iter(all.into_iter().filter_map(|(key, value)| Some((key, value?))))
        });
        let required = (!tasks.selector.is_empty())
            .then(|| json!({"nodeSelectorTerms": [term(&tasks.selector)]}));
        let preferred = (tasks.preferred.iter())
            .map(|preference| json!({"weight": preference.weight, "preference": term(&preference.selector)}));
        let tolerations =
            tasks.tolerations.iter().filter_map(|text| text.parse().ok()).map(toleration);
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "namespace": self.namespace,
                "name": self.name(index, attempt),
                "labels": labels,
                "annotations": annotations,
            },
            "spec": {
                "schedulerName": scheduler,
                "restartPolicy": "Never",
                "terminationGracePeriodSeconds": grace.as_millis().div_ceil(1000) as u64,
                "containers": [self.container(index, attempt)],
                "tolerations": tolerations.collect::<Vec<_>>(),
                "affinity": {"nodeAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": required,
                    "preferredDuringSchedulingIgnoredDuringExecution": preferred.collect::<Vec<_>>(),
                }},
            },
        })
    }

    fn container(&self, index: usize, attempt: u32) -> Value {
        let LaunchOptions { app, image, command, .. } = &self.options;
        // Escaped, since the kubelet expands `$(NAME)` and turns `$$` into `$`.
        let command: Vec<_> = command.iter().map(|word| word.replace('$', "$$")).collect();
        let needs_limit = |name: &ResourceName| {
            name.as_str().contains('/') || name.as_str().starts_with("hugepages-")
        };
        let requests = &self.tasks.resources;
        let limits = BTreeMap::from_iter(requests.iter().filter(|(name, _)| needs_limit(name)));
        json!({
            "name": CONTAINER,
            "image": image,
            "command": command,
            "resources": {"requests": requests, "limits": limits},
            "env": [
                {"name": "ALLOT_NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
                {"name": "ALLOT_APP", "value": format!("{}/{}", self.namespace, app.id)},
                {"name": "ALLOT_TASK_INDEX", "value": index.to_string()},
                {"name": "ALLOT_TASK_COUNT", "value": self.count().to_string()},
                {"name": "ALLOT_ATTEMPT", "value": attempt.to_string()},
            ],
        })
    }
}

fn term(selector: &Selector) -> Value {
    let expressions = selector.requirements().iter().map(|Requirement { key, test }| {
        let (operator, values) = match test {
            Operator::Exists => ("Exists", Vec::new()),
            Operator::Absent => ("DoesNotExist", Vec::new()),
            Operator::In(values) => ("In", values.clone()),
            Operator::NotIn(values) => ("NotIn", values.clone()),
            Operator::Above(bound) => ("Gt", vec![bound.to_string()]),
            Operator::Below(bound) => ("Lt", vec![bound.to_string()]),
        };
        json!({"key": key, "operator": operator, "values": values})
    });
    json!({"matchExpressions": expressions.collect::<Vec<_>>()})
}

fn toleration(Toleration { key, value, effect }: Toleration) -> Value {
    let operator = if value.is_some() { "Equal" } else { "Exists" };
    json!({"key": key, "operator": operator, "value": value, "effect": effect})
}
