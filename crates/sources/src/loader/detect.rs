//! Detects a file's format from its content, never its name, and hands it to that format's reader.
//!
//! An unrecognised file in a folder is skipped. A broken file that shows any sign of being meant
//! for Allot is an error instead, unless it is seen to hold only objects that no reader takes.

use allot_formats::csv_inventory::CsvInventory;
use allot_formats::syntax::{LineCounter, json, list_length, yaml};
use allot_formats::{FileError, FileId, ReadError, allot_yaml};
use encoding_rs::{Encoding, UTF_8};

use super::document::{self, Syntax};
use super::{Loader, ReadResult};
use crate::registry::OBJECT_NOUN;

/// How much of a file's start is searched for signs of what it is.
const HEAD_BYTES: usize = 64 * 1024;

pub(super) fn unknown_format(hint: &str, loader: &Loader) -> ReadError {
    ReadError::unrecognized(format!("not {}{hint}", known_formats(loader)))
}

/// All that Allot reads, as a list in a sentence.
fn known_formats(loader: &Loader) -> String {
    let of_readers = loader.readers.iter().filter_map(|reader| reader.forms());
    let of_readers: String = of_readers.map(|forms| format!("{forms}, ")).collect();
    format!(
        "an allot.yaml or export, {OBJECT_NOUN}s, {of_readers}or a CSV with a `cpu`, `memory` or \
         `gpu` column"
    )
}

/// Adds what the file holds to `loader`.
pub(super) fn read(bytes: &[u8], file: FileId, loader: &mut Loader) -> ReadResult {
    if Encoding::for_bom(bytes).is_none() && bytes.iter().take(HEAD_BYTES).any(|&byte| byte == 0) {
        let why = "not text: it is binary, compressed, or UTF-16 with no byte-order mark";
        return Err(ReadError::unrecognized(why));
    }
    let (text, encoding, malformed) = UTF_8.decode(bytes);
    let head = &text[..text.floor_char_boundary(HEAD_BYTES)];
    let mut offer = |allows_long_lists: bool| {
        loader.offer(|reader, loader| {
            (reader.allows_long_lists() == allows_long_lists)
                .then(|| reader.read_text(&text, file, loader))?
        })
    };
    if let Some(result) = offer(true) {
        return result;
    }
    if let Err(fault) = list_length::check(&text) {
        return Err(diagnose(&text, fault, loader));
    }
    if let Some(result) = offer(false) {
        return result;
    }
    let has_our_keys = has_known_key(head, loader);

    // A title such as `Inventory: March` makes a table start as YAML does, so keys decide.
    let syntax = if json::looks_like_json(&text) {
        Some(Syntax::Json)
    } else {
        yaml::looks_like_yaml(head).then_some(Syntax::Yaml)
    };
    let table = match syntax {
        Some(Syntax::Json) => None,
        Some(Syntax::Yaml) if has_our_keys => None,
        _ => CsvInventory::find(&text, head.len()),
    };
    let is_for_allot = table.is_some() || (syntax.is_some() && has_our_keys);

    if malformed && is_for_allot {
        let line = LineCounter::new(&text).at(text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        let message = format!(
            "not valid {}: it is cut off, or in another encoding such as Windows-1252; \
             save it as UTF-8",
            encoding.name()
        );
        return Err(diagnose(&text, FileError::at(line, message), loader));
    }
    match (table, syntax) {
        (Some(table), _) => table.read(file, &mut loader.defs),
        (None, Some(syntax)) => match document::read(&text, syntax, file, loader) {
            Err(ReadError::Unrecognized(fault)) if is_for_allot && fault.line.is_some() => {
                Err(diagnose(&text, fault, loader))
            }
            // Prose with a colon in it starts as YAML does, so the syntax may not be the trouble.
            Err(ReadError::Unrecognized(FileError { line: line @ Some(_), message }))
                if matches!(syntax, Syntax::Yaml) =>
            {
                let message = format!("{message}; Allot reads {}", known_formats(loader));
                Err(ReadError::Unrecognized(FileError { line, message }))
            }
            Err(ReadError::Invalid(fault)) => Err(diagnose(&text, fault, loader)),
            result => result,
        },
        (None, None) if has_our_keys => Err(ReadError::unrecognized(
            "it does not start as JSON or YAML does; a message or a code fence may be in the way",
        )),
        (None, None) => Err(unknown_format("", loader)),
    }
}

/// The error for a file that has `fault`, and shows some sign of being meant for Allot.
fn diagnose(text: &str, fault: FileError, loader: &Loader) -> ReadError {
    let starts_with_own_key = |line: &str| {
        let key = line.trim_start_matches(['{', '"']).split(['"', ':']).next();
        key.is_some_and(|key| allot_yaml::KEYS.contains(&key))
    };
    let is_claimed = loader.readers.iter().any(|reader| reader.claims_object(text))
        || text.lines().any(starts_with_own_key);
    match loader.readers.iter().find_map(|reader| reader.diagnose(text, &fault)) {
        Some(ReadError::Unrecognized(_)) if is_claimed => ReadError::Invalid(fault),
        diagnosis => diagnosis.unwrap_or(ReadError::Invalid(fault)),
    }
}

/// Whether `text`, which need not be well formed, has a key that only a file for Allot would.
fn has_known_key(text: &str, loader: &Loader) -> bool {
    let is_key = |key: &&str| {
        text.match_indices(key).any(|(start, _)| {
            !text[..start].ends_with(char::is_alphanumeric)
                && text[start + key.len()..].trim_start_matches(['"', '\'', ' ']).starts_with(':')
        })
    };
    let of_readers = loader.readers.iter().flat_map(|reader| reader.identifying_keys());
    allot_yaml::KEYS.iter().chain(of_readers).any(is_key)
}
