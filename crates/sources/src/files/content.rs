//! What a file holds, told by its content alone.
//!
//! A file is either foreign, which a folder may hold, or meant for Allot, and then every fault in
//! it is an error. A broken file that shows any sign of being meant for Allot is never foreign.

use encoding_rs::{Encoding, UTF_8};

use super::diagnostic::{Fault, FileId};
use super::document::{self, Syntax};
use super::draft::Draft;
use super::inventory::Table;
use super::lines::Lines;
use super::{export, json, lists, yaml, yarn, yunikorn};

/// How much of a file's start is searched for signs of what it is.
const HEAD_BYTES: usize = 64 * 1024;

/// Why a file was not read.
pub(super) enum Unread {
    /// It is of no kind that Allot knows.
    Foreign(Fault),
    /// It is meant for Allot, and cannot be read to its end.
    Broken(Fault),
}

impl Unread {
    pub fn foreign(reason: impl Into<String>) -> Self {
        Self::Foreign(Fault::whole(reason))
    }
}

pub(super) const NO_KNOWN_KIND: &str =
    "not an allot.yaml, Kubernetes objects, or a CSV with a `cpu`, `memory` or `gpu` column";

/// Adds what the file holds to `draft`.
pub(super) fn read(bytes: &[u8], file: FileId, draft: &mut Draft) -> Result<(), Unread> {
    if Encoding::for_bom(bytes).is_none() && bytes.iter().take(HEAD_BYTES).any(|&byte| byte == 0) {
        return Err(Unread::foreign(
            "not text: it is binary, compressed, or UTF-16 with no byte-order mark",
        ));
    }
    let (text, encoding, malformed) = UTF_8.decode(bytes);
    let head = &text[..text.floor_char_boundary(HEAD_BYTES)];
    // An export's lists are as long as its cluster made them.
    if let Some(outcome) = export::read(&text, file, draft) {
        return outcome;
    }
    lists::check(&text).map_err(Unread::Broken)?;
    let readers = [yarn::read, yunikorn::read];
    if let Some(outcome) = readers.into_iter().find_map(|read| read(&text, file, draft)) {
        return outcome;
    }
    let has_our_keys = document::has_known_key(head);

    // A title such as `Inventory: March` makes a table start as YAML does, so keys decide.
    let syntax = if json::opens(&text) {
        Some(Syntax::Json)
    } else {
        yaml::opens(head).then_some(Syntax::Yaml)
    };
    let table = match syntax {
        Some(Syntax::Json) => None,
        Some(Syntax::Yaml) if has_our_keys => None,
        _ => Table::find(&text, head.len()),
    };
    let ours = table.is_some() || (syntax.is_some() && has_our_keys);

    if malformed && ours {
        let line = Lines::new(&text).at(text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        let message = format!(
            "not valid {}: it is cut off, or in another encoding such as Windows-1252; \
             save it as UTF-8",
            encoding.name()
        );
        return Err(Unread::Broken(Fault::at(line, message)));
    }
    match (table, syntax) {
        (Some(table), _) => table.read(file, draft),
        (None, Some(syntax)) => match document::read(&text, syntax, file, draft) {
            Err(Unread::Foreign(fault)) if ours && fault.line.is_some() => {
                Err(Unread::Broken(fault))
            }
            result => result,
        },
        (None, None) if has_our_keys => Err(Unread::foreign(
            "it does not start as JSON or YAML does; a message or a code fence may be in the way",
        )),
        (None, None) => Err(Unread::foreign(NO_KNOWN_KIND)),
    }
}
