//! Reads a manifest's fields with located errors, and edits a pod template as its controller would.

use allot_formats::FileError;
use allot_formats::syntax::{Entry, Value, ValueKind};

pub(super) fn required<'v, 'a>(
    value: &'v Value<'a>,
    path: &[&str],
) -> Result<&'v Value<'a>, FileError> {
    let missing = || FileError::at(value.line, format!("`{}` is missing", path.join(".")));
    value.find(path).ok_or_else(missing)
}

pub(super) fn text_at<'v>(value: &'v Value, path: &[&str]) -> Option<&'v str> {
    value.find(path)?.text().filter(|text| !text.is_empty())
}

pub(super) fn count_at(value: &Value, path: &[&str]) -> Result<Option<u32>, FileError> {
    let read = |found: &Value| {
        let count = found.integer("a whole number, from 0 up");
        count.map_err(|cause| FileError::at(found.line, format!("{}: {cause}", path.join("."))))
    };
    value.find(path).map(read).transpose()
}

/// False if the field is absent.
pub(super) fn flag_at(value: &Value, path: &[&str]) -> Result<bool, FileError> {
    let Some(found) = value.find(path) else { return Ok(false) };
    found.flag().map_err(|cause| FileError::at(found.line, format!("{}: {cause}", path.join("."))))
}

/// Empty if the field is absent.
pub(super) fn list_at<'v, 'a>(
    value: &'v Value<'a>,
    path: &[&str],
) -> Result<&'v [Value<'a>], FileError> {
    let Some(found) = value.find(path) else { return Ok(&[]) };
    let mismatch = || format!("{}: {}", path.join("."), found.mismatch("a list"));
    found.list().ok_or_else(|| FileError::at(found.line, mismatch()))
}

/// A value that stands for no line of its own, and so has that of what it was made for.
pub(super) fn text(line: usize, text: impl Into<String>) -> Value<'static> {
    Value { line, data: ValueKind::Text(text.into().into()) }
}

pub(super) fn empty(line: usize) -> Value<'static> {
    Value { line, data: ValueKind::Map([].into()) }
}

/// Puts `new` under the nested keys of `path`, making the maps on the way.
pub(super) fn set<'a>(value: &mut Value<'a>, path: &[&str], new: Value<'a>) {
    let Some((key, rest)) = path.split_first() else { return *value = new };
    let mut inner = value.get(key).cloned().unwrap_or_else(|| empty(value.line));
    set(&mut inner, rest, new);
    let others = value.entries().iter().filter(|entry| entry.key != *key).cloned();
    let entry = Entry { key: key.to_string().into(), line: inner.line, value: inner };
    value.data = ValueKind::Map(others.chain([entry]).collect());
}

pub(super) fn set_text(value: &mut Value, path: &[&str], new: impl Into<String>) {
    set(value, path, text(value.line, new));
}

pub(super) fn set_list<'a>(value: &mut Value<'a>, path: &[&str], items: Vec<Value<'a>>) {
    set(value, path, Value { line: value.line, data: ValueKind::List(items.into()) });
}

/// Adds `items` to the list at `path`.
pub(super) fn append<'a>(
    value: &mut Value<'a>,
    path: &[&str],
    items: &[Value<'a>],
) -> Result<(), FileError> {
    let all = [list_at(value, path)?, items].concat();
    set_list(value, path, all);
    Ok(())
}

/// Adds the entries of the map `from` to the map at `path`. They replace those of the same key.
pub(super) fn merge<'a>(value: &mut Value<'a>, path: &[&str], from: &Value<'a>) {
    let is_kept = |entry: &&Entry| from.get(&entry.key).is_none();
    let kept = value.find(path).map(Value::entries).unwrap_or_default().iter().filter(is_kept);
    let data = ValueKind::Map(kept.chain(from.entries()).cloned().collect());
    set(value, path, Value { line: from.line, data });
}
