//! The pods that Kubernetes' own controllers make of their objects.

use allot_formats::FileError;
use allot_formats::syntax::Value;

use super::kinds::{PodSet, Replicas, WorkloadManifest};
use super::value::{count_at, flag_at, list_at, required, set_text, text_at};
use crate::objects::pods::NEW_REVISION;

type Outcome = Result<(), FileError>;

pub(super) fn pod<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    let mut set = PodSet::new(document, Replicas::Count(1));
    // In a pod copied from a cluster, `nodeName` is where it was bound, and no constraint.
    if text_at(document, &["status", "phase"]).is_some() {
        set_text(&mut set.template, &["spec", "nodeName"], "");
    }
    into.sets.push(set);
    Ok(())
}

pub(super) fn job<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    let spec = required(document, &["spec"])?;
    into.is_suspended |= flag_at(spec, &["suspend"])?;
    into.sets.push(job_pods(spec, &into.name, 1)?);
    Ok(())
}

pub(super) fn cron_job<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    into.is_suspended = flag_at(document, &["spec", "suspend"])?;
    job(required(document, &["spec", "jobTemplate"])?, into)
}

/// The pods that `jobs` Jobs with this `spec` run at once.
pub(super) fn job_pods<'a>(
    spec: &Value<'a>,
    name: &str,
    jobs: u32,
) -> Result<PodSet<'a>, FileError> {
    let template = required(spec, &["template"])?;
    let parallelism = count_at(spec, &["parallelism"])?.unwrap_or(1);
    let each = count_at(spec, &["completions"])?.map_or(parallelism, |all| all.min(parallelism));
    let mut set = PodSet::new(template, Replicas::Count(each.saturating_mul(jobs)));
    for prefix in ["", "batch.kubernetes.io/"] {
        set = set.labelled(&format!("{prefix}job-name"), name);
        set = set.labelled(&format!("{prefix}controller-uid"), NEW_REVISION);
    }
    Ok(set)
}

pub(super) fn replica_set<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    let (template, count) = template_and_replicas(document)?;
    into.sets.push(PodSet::new(template, Replicas::Count(count)));
    Ok(())
}

pub(super) fn deployment<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    let (template, count) = template_and_replicas(document)?;
    // A Deployment that is created paused makes no ReplicaSet.
    into.is_suspended = flag_at(document, &["spec", "paused"])?;
    let set = PodSet::new(template, Replicas::Count(count));
    into.sets.push(set.labelled("pod-template-hash", NEW_REVISION));
    Ok(())
}

pub(super) fn stateful_set<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    let (template, count) = template_and_replicas(document)?;
    let replicas = Replicas::Numbered {
        first: count_at(document, &["spec", "ordinals", "start"])?.unwrap_or(0),
        count,
        claims: list_at(document, &["spec", "volumeClaimTemplates"])?.to_vec(),
        is_ordered: text_at(document, &["spec", "podManagementPolicy"]) != Some("Parallel"),
    };
    let set = PodSet::new(template, replicas);
    into.sets.push(set.labelled("controller-revision-hash", NEW_REVISION));
    Ok(())
}

pub(super) fn daemon_set<'a>(document: &Value<'a>, into: &mut WorkloadManifest<'a>) -> Outcome {
    let template = required(required(document, &["spec"])?, &["template"])?;
    let set = PodSet::new(template, Replicas::EachNode);
    into.sets.push(set.labelled("controller-revision-hash", NEW_REVISION));
    Ok(())
}

/// Keeps the replicas of the workload that a HorizontalPodAutoscaler targets within its bounds. A
/// chart that has one leaves `replicas` out.
pub(super) fn apply_autoscaler(autoscaler: &Value, workloads: &mut [WorkloadManifest]) -> Outcome {
    let target = |key| text_at(autoscaler, &["spec", "scaleTargetRef", key]);
    let namespace = text_at(autoscaler, &["metadata", "namespace"]).unwrap_or("default");
    let least = count_at(autoscaler, &["spec", "minReplicas"])?.unwrap_or(1);
    let most = count_at(autoscaler, &["spec", "maxReplicas"])?.unwrap_or(u32::MAX);
    let targets = workloads.iter_mut().filter(|workload| {
        (target("kind"), target("name")) == (Some(workload.kind), Some(&workload.name))
            && workload.namespace == namespace
    });
    for workload in targets {
        // The autoscaler leaves alone a workload that has been scaled to 0.
        if let [PodSet { replicas, .. }] = workload.sets.as_mut_slice()
            && let Replicas::Count(count @ 1..) | Replicas::Numbered { count: count @ 1.., .. } =
                replicas
        {
            *count = (*count).max(least).min(most);
        }
    }
    Ok(())
}

fn template_and_replicas<'v, 'a>(
    document: &'v Value<'a>,
) -> Result<(&'v Value<'a>, u32), FileError> {
    let spec = required(document, &["spec"])?;
    Ok((required(spec, &["template"])?, count_at(spec, &["replicas"])?.unwrap_or(1)))
}
