//! Tells what a JSON or YAML file holds when it cannot be parsed.
//!
//! A support bundle has files of every kind, and redacting them often breaks their syntax. Only
//! those of a kind that Allot reads may stop it from reading the folder.

use allot_formats::syntax::json::looks_like_json;
use allot_formats::{FileError, ReadError};

use super::kubectl_text::wrong_form;
use crate::objects::kind::ObjectKind;

/// What to report in place of `fault`; `None` if the file may hold objects that Allot reads.
pub fn diagnose_broken_file(text: &str, fault: &FileError) -> Option<ReadError> {
    // Such a dump has objects too, so a folder that holds one must not be read without it.
    if text.contains("\n==== START logs for container ") {
        let what = "the output of `kubectl cluster-info dump`, which mixes objects with logs";
        return Some(ReadError::Invalid(wrong_form(what)));
    }
    has_only_other_kinds(text).then(|| ReadError::Unrecognized(fault.clone()))
}

/// A `kind` or an `apiVersion`.
struct TypeField<'a> {
    /// How deeply it is nested: in brackets for JSON, in columns for YAML.
    depth: usize,
    is_kind: bool,
    value: &'a str,
}

fn has_only_other_kinds(text: &str) -> bool {
    let fields = if looks_like_json(text) { json_fields(text) } else { yaml_fields(text) };
    let kinds = || fields.iter().enumerate().filter(|(_, field)| field.is_kind);
    // A deeper `kind` refers to another object, such as an owner.
    let of_objects = kinds().filter(|(_, kind)| kind.value != "List");
    let Some(outermost) = of_objects.map(|(_, kind)| kind.depth).min() else { return false };
    let has_plain_list = kinds().any(|(_, kind)| kind.value == "List" && kind.depth == outermost);
    let is_read = |(index, kind): (usize, &TypeField)| {
        let name = kind.value.strip_suffix("List").unwrap_or(kind.value);
        // Whether `apiVersion` comes before or after `kind` depends on what wrote the file.
        let is_sibling = |field: &&TypeField| field.depth == kind.depth;
        let before = fields[..index].iter().rev().find(is_sibling);
        let after = fields[index + 1..].iter().find(is_sibling);
        let mut versions =
            before.into_iter().chain(after).filter(|field| !field.is_kind).peekable();
        match versions.peek() {
            Some(_) => versions.any(|version| ObjectKind::named(version.value, name).is_some()),
            None => ObjectKind::named("", name).is_some(),
        }
    };
    !kinds().filter(|(_, kind)| has_plain_list || kind.depth == outermost).any(is_read)
}

fn yaml_fields(text: &str) -> Vec<TypeField<'_>> {
    let fields = text.lines().filter_map(|line| {
        let entry = line.trim_start_matches([' ', '-']);
        type_field(entry, line.len() - entry.len())
    });
    fields.collect()
}

fn json_fields(text: &str) -> Vec<TypeField<'_>> {
    let (mut fields, mut depth, mut is_in_string) = (Vec::new(), 0_usize, false);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, is_in_string) {
            (b'\\', true) => _ = bytes.next(),
            // No string spans lines, so a lost quote spoils only its own line.
            (b'"' | b'\n', true) => is_in_string = false,
            (b'"', false) => {
                is_in_string = true;
                fields.extend(type_field(&text[at..], depth));
            }
            (b'{', false) => depth += 1,
            (b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    fields
}

/// The field with which `entry` starts, if that is a `kind` or an `apiVersion`.
fn type_field(entry: &str, depth: usize) -> Option<TypeField<'_>> {
    const PADDING: [char; 3] = ['"', '\'', ' '];
    let entry = entry.trim_start_matches(PADDING);
    let is_kind = entry.starts_with("kind");
    let rest = entry.strip_prefix(if is_kind { "kind" } else { "apiVersion" })?;
    let rest = rest.trim_start_matches(PADDING).strip_prefix(':')?.trim_start_matches(PADDING);
    let value = rest.split(|c: char| !c.is_ascii_alphanumeric() && !"./-".contains(c)).next()?;
    (!value.is_empty()).then_some(TypeField { depth, is_kind, value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outermost_kinds_say_what_a_broken_file_holds() {
        let owned = "kind: Volume\nmetadata:\n  ownerReferences:\n  - kind: Pod\nip: ***";
        for (text, expected) in [
            (owned, true),
            ("- apiVersion: longhorn.io/v1\n  kind: Node\n  ip: ***", true),
            (r#"{"kind": "SecretList", "items": [{"a": {"kind": "Pod"}, "b": ***"#, true),
            (r#"{"items": [{"kind": "Service", "a": "\"kind\": \"Pod\" {", ***"#, true),
            ("- apiVersion: v1\n  kind: Node\n  ip: ***", false),
            ("kind: Service\nip: ***\n---\nkind: Pod\n", false),
            ("kind: Service\nip: ***\n---\nitems:\n- kind: Pod\nkind: List\n", false),
            (r#"{"kind": "PodList", "apiVersion": "v1", "items": [{"a": ***"#, false),
            (r#"{"items": [{"kind": "Service", "a": ***}, {"kind": "Pod"}]}"#, false),
            (r#"{"apiVersion": "v1", "kind": "List", "items": [{"#, false),
        ] {
            assert_eq!(has_only_other_kinds(text), expected, "{text}");
        }
    }
}
