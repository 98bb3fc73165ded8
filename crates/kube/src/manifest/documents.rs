//! Sorts a manifest's documents into its workloads and the objects beside them.

use allot_formats::FileError;
use allot_formats::syntax::Value;
use allot_formats::syntax::yaml::Documents;
use allot_model::format::excerpt;

use super::builtin::apply_autoscaler;
use super::kinds::{WorkloadManifest, kinds_phrase};
use super::value::{set_text, text_at};

/// The most workloads that are tried at once.
const MAX_WORKLOADS: usize = 200;

pub(super) struct Contents<'a> {
    /// Never empty, and each makes some pod.
    pub workloads: Vec<WorkloadManifest<'a>>,
    pub others: Vec<Value<'a>>,
}

/// `namespace` is that of the objects which state none.
pub(super) fn read<'a>(bytes: &'a [u8], namespace: &str) -> Result<Contents<'a>, FileError> {
    let (mut workloads, mut others, mut hook) = (Vec::new(), Vec::new(), None);
    for mut object in objects(bytes)? {
        if is_skipped_hook(&object) {
            hook.get_or_insert(object.line);
            continue;
        }
        if !object.entries().is_empty() && text_at(&object, &["metadata", "namespace"]).is_none() {
            set_text(&mut object, &["metadata", "namespace"], namespace);
        }
        match WorkloadManifest::read(&object)? {
            Some(_) if workloads.len() == MAX_WORKLOADS => {
                let cause = format!("up to {MAX_WORKLOADS} workloads can be tried at once");
                return Err(FileError::at(object.line, cause));
            }
            Some(workload) => workloads.push(workload),
            None => others.push(object),
        }
    }
    for object in &others {
        match text_at(object, &["kind"]) {
            Some("HorizontalPodAutoscaler") => apply_autoscaler(object, &mut workloads)?,
            // To pass over one of these would make the answer wrong, and not only partial.
            None => return Err(not_a_workload(object)),
            _ if has_pod_template(object) => return Err(not_a_workload(object)),
            _ => {}
        }
    }
    let Some(first) = workloads.first() else {
        let only_hooks = |line| FileError::at(line, "it has only Helm hooks that no install runs");
        let error = others.first().map(not_a_workload).or(hook.map(only_hooks));
        return Err(error.unwrap_or_else(|| FileError::whole("it is empty")));
    };
    let no_pods = without_pods(&first.document);
    workloads.retain(WorkloadManifest::has_pods);
    if workloads.is_empty() { Err(no_pods) } else { Ok(Contents { workloads, others }) }
}

/// The documents, with each `List` replaced by its items.
fn objects(bytes: &[u8]) -> Result<Vec<Value<'_>>, FileError> {
    let (mut documents, mut objects) = (Documents::of_bytes(bytes)?, Vec::new());
    while let Some(document) = documents.next_whole()? {
        add_object(document, "", &mut objects);
    }
    Ok(objects)
}

/// `item_kind` is what the list's own kind says of its items, which the API leaves out of them.
fn add_object<'a>(mut object: Value<'a>, item_kind: &str, objects: &mut Vec<Value<'a>>) {
    let kind = text_at(&object, &["kind"]);
    let list_of = kind.and_then(|kind| kind.strip_suffix("List"));
    match list_of.zip(object.get("items").and_then(Value::list)) {
        Some((kind, items)) => {
            items.iter().for_each(|item| add_object(item.clone(), kind, objects))
        }
        None if object.is_null() => {}
        None => {
            if kind.is_none() && !item_kind.is_empty() {
                set_text(&mut object, &["kind"], item_kind);
            }
            objects.push(object);
        }
    }
}

/// Whether Helm creates it only for a test, a rollback or a deletion.
fn is_skipped_hook(object: &Value) -> bool {
    let is_run =
        |event: &str| event.trim().ends_with("-install") || event.trim().ends_with("-upgrade");
    let hook = text_at(object, &["metadata", "annotations", "helm.sh/hook"]);
    hook.is_some_and(|events| !events.split(',').any(is_run))
}

fn has_pod_template(object: &Value) -> bool {
    object.find(&["spec", "template", "spec", "containers"]).is_some()
}

fn not_a_workload(object: &Value) -> FileError {
    let what = match (text_at(object, &["kind"]), text_at(object, &["apiVersion"])) {
        (None, _) => "it has no `kind`".into(),
        (Some(kind), Some(version)) if version.contains('/') => {
            format!("its `kind` is `{}`, of `{}`", excerpt(kind), excerpt(version))
        }
        (Some(kind), _) => format!("its `kind` is `{}`", excerpt(kind)),
    };
    FileError::at(object.line, format!("{what}; give {}", kinds_phrase()))
}

fn without_pods(workload: &Value) -> FileError {
    let specs = [workload.find(&["spec"]), workload.find(&["spec", "jobTemplate", "spec"])];
    let mut entries = specs.into_iter().flatten().flat_map(Value::entries);
    let is_count = |key: &str| matches!(key, "replicas" | "parallelism" | "completions");
    match entries.find(|entry| is_count(&entry.key) && entry.value.text() == Some("0")) {
        Some(zero) => {
            FileError::at(zero.line, format!("{}: with 0 there is no pod to try", zero.key))
        }
        None => FileError::at(workload.line, "it makes no pod, so there is none to try"),
    }
}
