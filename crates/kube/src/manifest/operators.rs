//! The pods that Kubeflow's training operators, KubeRay and JobSet make of their objects.

use allot_formats::FileError;
use allot_formats::syntax::Value;

use super::builtin::job_pods;
use super::kinds::{PodSet, Replicas, WorkloadManifest};
use super::value::{append, count_at, empty, flag_at, list_at, required, set, set_text, text_at};

type Outcome = Result<(), FileError>;

/// PyTorchJob, MPIJob and their like, which differ in the key of their replica specs.
pub(super) fn training_job<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    let key = match into.kind {
        "XGBoostJob" => "xgbReplicaSpecs".into(),
        kind => format!("{}ReplicaSpecs", kind.trim_end_matches("Job").to_lowercase()),
    };
    let spec = required(document, &["spec"])?;
    into.is_suspended = flag_at(spec, &["runPolicy", "suspend"])?;
    let is_mpi_operator =
        into.kind == "MPIJob" && text_at(document, &["apiVersion"]) != Some("kubeflow.org/v1");
    let launcher_follows =
        text_at(spec, &["launcherCreationPolicy"]) == Some("WaitForWorkersReady");
    let role_key = if is_mpi_operator { "job-role" } else { "replica-type" };
    for entry in required(spec, &[&key])?.entries().iter().filter(|entry| !entry.value.is_null()) {
        let role = entry.key.to_lowercase();
        let default = if is_mpi_operator && role == "worker" { 0 } else { 1 };
        let count = count_at(&entry.value, &["replicas"])?.unwrap_or(default);
        let set = PodSet::new(required(&entry.value, &["template"])?, Replicas::Count(count))
            .labelled("training.kubeflow.org/job-name", &into.name)
            .labelled(&format!("training.kubeflow.org/{role_key}"), &role);
        into.sets.push(PodSet { follows: launcher_follows && role == "launcher", ..set });
    }
    into.sets.sort_by_key(|set| set.follows);
    Ok(())
}

pub(super) fn ray_cluster<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    ray_nodes(required(document, &["spec"])?, into)
}

pub(super) fn ray_service<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    ray_nodes(required(document, &["spec", "rayClusterConfig"])?, into)
}

pub(super) fn ray_job<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    let spec = required(document, &["spec"])?;
    into.is_suspended = flag_at(spec, &["suspend"])?;
    // With a selector, the job runs on a RayCluster that exists already.
    if spec.find(&["clusterSelector"]).is_none_or(|selector| selector.entries().is_empty()) {
        ray_nodes(required(spec, &["rayClusterSpec"])?, into)?;
    }
    let submitter = container(spec.line, "ray-job-submitter", [["500m", "200Mi"], ["1", "1Gi"]]);
    match text_at(spec, &["submissionMode"]).unwrap_or("K8sJobMode") {
        "K8sJobMode" => {
            let mut default = empty(spec.line);
            append(&mut default, &["spec", "containers"], &[submitter])?;
            let template = spec.find(&["submitterPodTemplate"]).unwrap_or(&default);
            into.sets.push(PodSet { follows: true, ..PodSet::new(template, Replicas::Count(1)) });
        }
        "SidecarMode" => {
            if let Some(head) = into.sets.first_mut() {
                append(&mut head.template, &["spec", "containers"], &[submitter])?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// The head and the workers with which a Ray cluster starts.
fn ray_nodes<'a>(spec: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    into.is_suspended |= flag_at(spec, &["suspend"])?;
    let node = |template, count, node_type, group| {
        PodSet::new(template, Replicas::Count(count))
            .labelled("ray.io/cluster", &into.name)
            .labelled("ray.io/is-ray-node", "yes")
            .labelled("ray.io/node-type", node_type)
            .labelled("ray.io/group", group)
    };
    let mut head = node(required(spec, &["headGroupSpec", "template"])?, 1, "head", "headgroup");
    if flag_at(spec, &["enableInTreeAutoscaling"])? {
        let mut autoscaler = container(spec.line, "autoscaler", [["500m", "512Mi"]; 2]);
        if let Some(resources) = spec.find(&["autoscalerOptions", "resources"]) {
            set(&mut autoscaler, &["resources"], resources.clone());
        }
        append(&mut head.template, &["spec", "containers"], &[autoscaler])?;
    }
    into.sets.push(head);
    for group in list_at(spec, &["workerGroupSpecs"])? {
        let count = |key| count_at(group, &[key]);
        let replicas = count("replicas")?.max(count("minReplicas")?).unwrap_or(0);
        let replicas = replicas.min(count("maxReplicas")?.unwrap_or(u32::MAX));
        let pods = replicas.saturating_mul(count("numOfHosts")?.unwrap_or(1));
        let name = text_at(group, &["groupName"]).unwrap_or("worker");
        if !flag_at(group, &["suspend"])? {
            into.sets.push(node(required(group, &["template"])?, pods, "worker", name));
        }
    }
    Ok(())
}

/// A container that an operator adds. `amounts` has its requests and then its limits, each as CPU
/// and memory.
fn container(line: usize, name: &str, amounts: [[&str; 2]; 2]) -> Value<'static> {
    let mut container = empty(line);
    set_text(&mut container, &["name"], name);
    for (part, [cpu, memory]) in ["requests", "limits"].into_iter().zip(amounts) {
        set_text(&mut container, &["resources", part, "cpu"], cpu);
        set_text(&mut container, &["resources", part, "memory"], memory);
    }
    container
}

pub(super) fn job_set<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    const EXCLUSIVE: [&str; 3] =
        ["metadata", "annotations", "alpha.jobset.sigs.k8s.io/exclusive-topology"];
    let spec = required(document, &["spec"])?;
    into.is_suspended = flag_at(spec, &["suspend"])?;
    let is_in_order = text_at(spec, &["startupPolicy", "startupPolicyOrder"]) == Some("InOrder");
    required(spec, &["replicatedJobs"])?;
    for job in list_at(spec, &["replicatedJobs"])? {
        let (name, template) =
            (text_at(job, &["name"]).unwrap_or("job"), required(job, &["template"])?);
        let dependencies = list_at(job, &["dependsOn"])?;
        // It starts only when an earlier job has ended, and so is not among the first pods.
        if dependencies.iter().any(|other| text_at(other, &["status"]) == Some("Complete")) {
            continue;
        }
        let jobs = count_at(job, &["replicas"])?.unwrap_or(1);
        let job_name = format!("{}-{name}", into.name);
        let set = job_pods(required(template, &["spec"])?, &job_name, jobs)?
            .labelled("jobset.sigs.k8s.io/jobset-name", &into.name)
            .labelled("jobset.sigs.k8s.io/replicatedjob-name", name);
        let is_exclusive = document.find(&EXCLUSIVE).or(template.find(&EXCLUSIVE)).is_some();
        into.sets.push(PodSet {
            follows: is_in_order || !dependencies.is_empty(),
            unmodelled: is_exclusive.then_some("its jobs' exclusive topology"),
            ..set
        });
    }
    Ok(())
}
