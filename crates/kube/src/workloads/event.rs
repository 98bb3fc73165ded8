//! The events that tell what no other object does: that the API server refused a pod, and what a
//! node autoscaler makes of a pending one.

use allot_formats::FileError;
use allot_formats::syntax::Fragment;
use allot_model::format::printable;

use crate::api_types;
use crate::objects::FieldErrors;
use crate::objects::schema::{ObjectMeta, empty_if_null, seconds};

/// The `reason` of both the event and an owner's condition.
pub(super) const FAILED_CREATE: &str = "FailedCreate";
/// Field selectors that together cover the events which [`convert_event`] keeps. Each costs the API
/// server a scan of all events, so the second takes in every autoscaler at once.
pub const EVENT_SELECTORS: [&str; 2] = [
    "reason=FailedCreate",
    "involvedObject.kind=Pod,source!=kubelet,source!=default-scheduler,reason!=Scheduled,\
     reason!=FailedCreate",
];
/// The reasons that the Cluster Autoscaler gives on pods.
const SCALE_UP_REASONS: [&str; 3] = ["TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp"];
/// The reasons that Karpenter gives on pending pods. Schedulers use the second too.
const KARPENTER_REASONS: [&str; 2] = ["Nominated", "FailedScheduling"];

#[derive(Debug, PartialEq)]
pub struct Event {
    pub namespace: String,
    pub name: String,
    pub(super) topic: Topic,
    /// The kind and the name of the object that it is about.
    pub(super) subject: (String, String),
    pub(super) message: String,
    /// When it was last seen, in seconds since 1970.
    pub(super) time: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Topic {
    /// Its subject is a controller that could not create a pod.
    RefusedPod,
    /// Its subject is a pending pod.
    Autoscaler,
}

api_types! {
    /// An event of the core group, or of `events.k8s.io`.
    struct EventObject {
        metadata: ObjectMeta,
        reason: String,
        message: String,
        note: String,
        involved_object: Subject,
        regarding: Subject,
        source: Source,
        reporting_component: String,
        reporting_controller: String,
        last_timestamp: String,
        deprecated_last_timestamp: String,
        event_time: String,
        series: Series,
    }

    struct Subject {
        kind: String,
        name: String,
    }

    struct Source {
        component: String,
    }

    struct Series {
        last_observed_time: String,
    }
}

/// `None` for an event of no use to Allot.
pub fn convert_event(
    fragment: Fragment,
    errors: &mut FieldErrors,
) -> Result<Option<Event>, FileError> {
    let event: EventObject = fragment.parse()?;
    let subject =
        if event.involved_object.name.is_empty() { event.regarding } else { event.involved_object };
    let reporters = [event.source.component, event.reporting_component, event.reporting_controller];
    let is_karpenter = reporters.iter().any(|reporter| reporter.contains("karpenter"));
    let topic = match (event.reason.as_str(), subject.kind.as_str()) {
        _ if subject.name.is_empty() => return Ok(None),
        // A CronJob's FailedCreate is about a Job, not a pod.
        (FAILED_CREATE, kind) if kind != "CronJob" => Topic::RefusedPod,
        (reason, "Pod") if SCALE_UP_REASONS.contains(&reason) => Topic::Autoscaler,
        (reason, "Pod") if is_karpenter && KARPENTER_REASONS.contains(&reason) => Topic::Autoscaler,
        _ => return Ok(None),
    };
    let times = [
        &event.series.last_observed_time,
        &event.last_timestamp,
        &event.deprecated_last_timestamp,
        &event.event_time,
        &event.metadata.creation_timestamp,
    ];
    let time = times.into_iter().filter_map(|time| seconds(time)).max();
    Ok(Some(Event {
        namespace: errors.namespace(event.metadata.namespace),
        name: event.metadata.name,
        topic,
        subject: (subject.kind, subject.name),
        message: printable(&(event.message + &event.note)),
        time,
    }))
}

impl Event {
    /// When it was last seen, in seconds since 1970.
    pub fn time(&self) -> Option<u64> {
        self.time
    }
}
