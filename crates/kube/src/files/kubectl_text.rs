//! Recognises what kubectl prints for people, to say which command gives what Allot reads.

use allot_formats::{FileError, ReadError};

/// Saves every kind that Allot reads and that every cluster has. kubectl would refuse the whole
/// command for one kind that the server lacks, so those of DRA and OpenShift are not in it.
pub const KUBECTL_GET: &str = "kubectl get nodes,pods,namespaces,resourcequotas,limitranges,pvc,pv,\
    storageclasses,csinodes,csidrivers,csistoragecapacities,priorityclasses,runtimeclasses,pdb,\
    deployments,replicasets,statefulsets,daemonsets,jobs,cronjobs,rc,events -A -o json";

/// Enough for the first line of a table with many columns, and the start of the second.
const HEAD_BYTES: usize = 16 * 1024;

/// Why `text` cannot be read, if it starts as one of kubectl's forms of output that are not objects.
pub fn refuse_kubectl_text(text: &str) -> Option<ReadError> {
    let mut lines = text[..text.floor_char_boundary(HEAD_BYTES)].trim_start().lines();
    let (first, second) = (lines.next()?, lines.next()?);
    let what = if is_description(first, second) {
        "the output of `kubectl describe`"
    } else if is_table_header(first) {
        "a table that `kubectl get` prints"
    } else {
        return None;
    };
    Some(ReadError::Unrecognized(wrong_form(what)))
}

pub(super) fn wrong_form(what: &str) -> FileError {
    FileError::whole(format!("this is {what}; save `{KUBECTL_GET}` instead"))
}

fn is_description(first: &str, second: &str) -> bool {
    first.starts_with("Name:  ")
        && ["Roles:", "Namespace:", "Labels:"].iter().any(|field| second.starts_with(field))
}

/// kubectl pads columns with at least three spaces, and uses none of a CSV's separators.
fn is_table_header(line: &str) -> bool {
    (line.starts_with("NAME   ") || line.starts_with("NAMESPACE   "))
        && !line.contains([',', ';', '\t', '|'])
}
