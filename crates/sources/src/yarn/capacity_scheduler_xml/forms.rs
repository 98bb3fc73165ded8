//! Hadoop's properties in forms other than XML: `key=value` lines, as Ambari shows them, and JSON.
//!
//! The JSON of the ResourceManager, Ambari and EMR differs in what is around the properties, so
//! they are looked for at any depth.

use allot_formats::syntax::{Value, json, yaml};
use allot_formats::{FileError, FileResult};
use allot_model::format::excerpt;

use super::properties::{PREFIX, Properties};
use super::site::ACL_SWITCH;

/// A larger file is a cluster's state, which is not worth searching for properties.
const MAX_BYTES: usize = 16 << 20;

/// What the keys that Allot looks for start with.
const KNOWN_KEYS: [&str; 4] =
    [PREFIX, "yarn.scheduler.minimum-allocation", "yarn.scheduler.maximum-allocation", ACL_SWITCH];

/// `None` if `text` is in neither form, or has none of the keys that Allot looks for.
pub(crate) fn parse(text: &str) -> Option<FileResult<Properties>> {
    if text.len() > MAX_BYTES {
        return None;
    }
    let mut properties = Properties::default();
    let result = if text.trim_start().starts_with(['{', '[']) {
        let has_key = KNOWN_KEYS.iter().any(|key| text.contains(&format!("\"{key}")));
        // A Kubernetes object may carry Hadoop's properties for its own pods.
        if !has_key || text.contains("\"apiVersion\"") {
            return None;
        }
        read_json(text, &mut properties)
    } else {
        let is_known = |(key, _): (&str, &str)| KNOWN_KEYS.iter().any(|it| key.starts_with(it));
        assignment(settings(text).next()?.1)?;
        settings(text).find(|(_, line)| assignment(line).is_some_and(is_known))?;
        read_lines(text, None, &mut properties)
    };
    Some(result.map(|()| properties))
}

/// The lines that are neither blank nor comments, with their numbers.
fn settings(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines().map(str::trim_start));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', '!']))
}

/// The value keeps a space that follows `=` alone, since an ACL that starts with one lists groups.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (written, value) = line.split_once('=')?;
    let key = written.trim_end();
    let is_key = !key.is_empty() && !key.contains([' ', ',', ':', '"', '<']);
    is_key.then(|| (key, if key == written { value } else { value.trim_start() }))
}

/// `fixed_line` is the line of the JSON string that holds `text`, if one does.
fn read_lines(text: &str, fixed_line: Option<usize>, properties: &mut Properties) -> FileResult {
    for (number, line) in settings(text) {
        let number = fixed_line.unwrap_or(number);
        let malformed = || FileError::at(number, format!("`{}` is not `key=value`", excerpt(line)));
        let (key, value) = assignment(line).ok_or_else(malformed)?;
        properties.set(key, value, number);
    }
    Ok(())
}

fn read_json(text: &str, properties: &mut Properties) -> FileResult {
    json::documents(text).try_for_each(|document| document.map(drop))?;
    // JSON is YAML too, and that parser keeps the line of each value.
    match yaml::Documents::new(text, 1).next_whole()? {
        Some(document) => collect(&document, properties),
        None => Ok(()),
    }
}

fn collect(value: &Value, properties: &mut Properties) -> FileResult {
    // The ResourceManager's `scheduler-conf` has `name`, and its `conf` has `key`.
    if let Some(name) = value.get("name").or_else(|| value.get("key"))
        && let Some((key, text)) = name.text().zip(value.get("value").and_then(Value::text))
    {
        properties.set(key, text, name.line);
        return Ok(());
    }
    value.list().into_iter().flatten().try_for_each(|item| collect(item, properties))?;
    for entry in value.entries() {
        match (&*entry.key, entry.value.text()) {
            // Ambari lists the same keys here, with whether each is final.
            ("properties_attributes", _) => {}
            ("capacity-scheduler" | "content", Some(lines)) if lines.starts_with(PREFIX) => {
                read_lines(lines, Some(entry.line), properties)?
            }
            (key, Some(text)) if key.starts_with("yarn.") => {
                if let Some(earlier) = key.strip_prefix(PREFIX).map(|key| properties.written(key))
                    && !earlier.is_empty()
                    && earlier != text
                {
                    let message = format!(
                        "`{}` has another value further up; keep one version of the configuration",
                        excerpt(key)
                    );
                    return Err(FileError::at(entry.line, message));
                }
                properties.set(key, text, entry.line);
            }
            _ => collect(&entry.value, properties)?,
        }
    }
    Ok(())
}
