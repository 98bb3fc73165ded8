//! Recognises what kubectl prints for people, to say which command gives what Allot reads.

use allot_formats::{FileError, ReadError};

const COMMAND: &str = "kubectl get nodes,pods,resourcequotas,events -A -o json";

/// Why `text` cannot be read, if it is one of kubectl's forms of output that are not objects.
pub fn refuse_kubectl_text(text: &str) -> Option<ReadError> {
    let error = |what| FileError::whole(format!("this is {what}; save `{COMMAND}` instead"));
    // Such a dump has objects too, so a folder that holds one must not be read without it.
    if text.contains("\n==== START logs for container ") {
        let what = "the output of `kubectl cluster-info dump`, which mixes objects with logs";
        return Some(ReadError::Invalid(error(what)));
    }
    let mut lines = text.trim_start().lines();
    let (first, second) = (lines.next()?, lines.next()?);
    let what = if is_description(first, second) {
        "the output of `kubectl describe`"
    } else if is_table_header(first) {
        "a table that `kubectl get` prints"
    } else {
        return None;
    };
    Some(ReadError::Unrecognized(error(what)))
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
