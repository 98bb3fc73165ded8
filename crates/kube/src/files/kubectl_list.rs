//! Streams a list from `kubectl -o json`, so that it is never in memory whole.
//!
//! Invariant: the result is the one that reading the file whole would give. This reader takes only
//! a single valid list in UTF-8, and declines all else, so that the loader reads the file whole and
//! says what is wrong with it. A list with too many nodes is read only as far as the first one over
//! the limit, which the loader then reports.

use std::io::Read;

use allot_formats::limits::{FILE_BYTES, LimitCounter, NODES, OBJECTS};
use allot_formats::syntax::Fragment;
use serde_json::value::RawValue;

use super::object::{ParsedObject, item_kind};
use crate::cache::CachedObject;
use crate::objects::pods::PodInterner;

/// How much is read at once. Objects are far smaller, so few of them span two chunks.
const CHUNK_BYTES: usize = 1 << 20;
/// The API server stores nothing over 3 MiB, and indenting makes that several times longer.
const MAX_VALUE_BYTES: usize = 32 << 20;

/// The objects of the list in `input`; `None` if it is anything else. `advance` is called with the
/// size of each chunk read.
pub(super) fn read(
    input: impl Read,
    advance: &mut dyn FnMut(usize),
    is_claimed: &dyn Fn(&str) -> bool,
    interner: &mut PodInterner,
) -> Option<Vec<ParsedObject>> {
    let mut text = JsonStream::open(input.take(FILE_BYTES.max as u64 + 1), advance)?;
    let (mut kind, mut items, mut nodes) = (String::new(), None, LimitCounter::new(NODES));
    let list = text.sequence(b'{', b'}', |text| {
        let key: String = text.value(|key, _| serde_json::from_str(key).ok())?;
        text.skip(b':')?;
        match key.as_str() {
            "apiVersion" | "metadata" => text.value(|_, _| Some(()))?,
            "items" if items.is_none() => {
                read_items(text, &kind, items.insert(Vec::new()), &mut nodes, is_claimed, interner)?
            }
            "kind" => {
                let stated: String = text.value(|kind, _| serde_json::from_str(kind).ok())?;
                // Items before this key were read without it, so it must not change their kind.
                (items.is_none() || item_kind(&stated) == item_kind(&kind)).then_some(())?;
                kind = stated;
            }
            _ => return None,
        }
        Some(())
    });
    let is_done =
        nodes.is_exceeded() || (list.is_some() && text.peek().is_none() && text.is_whole());
    if is_done { items } else { None }
}

fn read_items(
    text: &mut JsonStream<impl Read>,
    list: &str,
    items: &mut Vec<ParsedObject>,
    nodes: &mut LimitCounter,
    is_claimed: &dyn Fn(&str) -> bool,
    interner: &mut PodInterner,
) -> Option<()> {
    text.sequence(b'[', b']', |text| {
        OBJECTS.check(items.len()).ok()?;
        text.value(|text, line| {
            let item = ParsedObject::parse_item(Fragment::Json { text, line }, list, interner)?;
            let is_node = match &item {
                ParsedObject::Read { object, .. } => matches!(object, CachedObject::Node(_)),
                ParsedObject::Ignored => return Some(()),
                ParsedObject::OtherKind(_) if !is_claimed(text) => false,
                _ => return None,
            };
            items.push(item);
            nodes.add(is_node.into()).ok()
        })
    })
}

/// A buffer of the JSON that has been read and not yet parsed.
struct JsonStream<'a, R> {
    input: std::io::Take<R>,
    advance: &'a mut dyn FnMut(usize),
    bytes: Vec<u8>,
    taken: usize,
    line: usize,
    has_ended: bool,
}

impl<'a, R: Read> JsonStream<'a, R> {
    fn open(input: std::io::Take<R>, advance: &'a mut dyn FnMut(usize)) -> Option<Self> {
        let mut stream =
            Self { input, advance, bytes: Vec::new(), taken: 0, line: 1, has_ended: false };
        stream.read_more();
        if stream.bytes.starts_with("\u{feff}".as_bytes()) {
            stream.taken = '\u{feff}'.len_utf8();
        }
        // Declines lines that end in a carriage return alone, which only `LineCounter` counts.
        (stream.bytes.contains(&b'\n') || !stream.bytes.contains(&b'\r')).then_some(stream)
    }

    fn is_whole(&self) -> bool {
        self.has_ended && self.input.limit() > 0
    }

    fn rest(&self) -> &[u8] {
        self.bytes.get(self.taken..).unwrap_or_default()
    }

    /// At least doubles the unparsed part of the buffer; `None` at the end of the input.
    fn read_more(&mut self) -> Option<()> {
        self.bytes.drain(..self.taken);
        self.taken = 0;
        let wanted = CHUNK_BYTES.max(self.bytes.len()) as u64;
        let count = self.input.by_ref().take(wanted).read_to_end(&mut self.bytes).ok()?;
        (self.advance)(count);
        self.has_ended = count == 0;
        (count > 0).then_some(())
    }

    fn take(&mut self, count: usize) {
        let taken = self.rest().get(..count).unwrap_or_default();
        self.line += memchr::memchr_iter(b'\n', taken).count();
        self.taken += count;
    }

    fn peek(&mut self) -> Option<u8> {
        loop {
            let space = self.rest().iter().take_while(|byte| b" \t\r\n".contains(byte)).count();
            self.take(space);
            match self.rest().first() {
                Some(&byte) => return Some(byte),
                None => self.read_more()?,
            }
        }
    }

    fn skip(&mut self, mark: u8) -> Option<()> {
        (self.peek()? == mark).then(|| self.take(1))
    }

    /// Parses an object or an array, calling `member` to parse each of its members.
    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut member: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.skip(open)?;
        if self.peek()? != close {
            member(self)?;
            while self.skip(b',').is_some() {
                member(self)?;
            }
        }
        self.skip(close)
    }

    /// Takes one JSON value, and gives `read` its text and its first line.
    fn value<T>(&mut self, read: impl FnOnce(&str, usize) -> Option<T>) -> Option<T> {
        self.peek()?;
        loop {
            let values = serde_json::Deserializer::from_slice(self.rest());
            match values.into_iter::<&RawValue>().next()? {
                Ok(value) => {
                    let (length, result) = (value.get().len(), read(value.get(), self.line));
                    self.take(length);
                    return result;
                }
                // Read on after any error: a number cut off by the buffer's end is a syntax error.
                Err(_) if self.rest().len() < MAX_VALUE_BYTES => self.read_more()?,
                Err(_) => return None,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(input: &[u8], advance: &mut dyn FnMut(usize)) -> Option<Vec<ParsedObject>> {
        super::read(
            input,
            advance,
            &|object| object.contains("queues.yaml"),
            &mut PodInterner::default(),
        )
    }

    fn node(name: &str) -> String {
        format!(r#"{{"kind": "Node", "metadata": {{"name": "{name}"}}, "x": [-1.5e3, "é"]}}"#)
    }

    /// The line of each object that was read.
    fn lines(text: impl AsRef<[u8]>) -> Option<Vec<usize>> {
        let line = |parsed_object| {
            if let ParsedObject::Read { line, .. } = parsed_object { Some(line) } else { None }
        };
        Some(read(text.as_ref(), &mut |_| {})?.into_iter().filter_map(line).collect())
    }

    #[test]
    fn an_object_may_be_cut_by_a_chunk_boundary_at_any_byte() {
        let (first, second) = (node("a"), node("b"));
        let rest = format!("\n{first},\r\n\n{second}], \"kind\": \"List\"}}\n");
        for cut in 0..rest.len() {
            let padding = " ".repeat(CHUNK_BYTES - cut - r#"{"items": ["#.len());
            assert_eq!(lines(format!(r#"{{"items": [{padding}{rest}"#)), Some(vec![2, 4]), "{cut}");
        }
    }

    #[test]
    fn progress_counts_every_byte_and_an_object_may_exceed_a_chunk() {
        let text = format!("\u{feff}{{\"items\": [{}]}}", node(&"n".repeat(3 * CHUNK_BYTES)));
        let mut reported = 0;
        assert_eq!(
            read(text.as_bytes(), &mut |count| reported += count).map(|items| items.len()),
            Some(1)
        );
        assert_eq!(reported, text.len());
    }

    #[test]
    fn reading_stops_at_the_first_node_too_many() {
        let node = r#"{"kind":"Node","metadata":{"name":"a"}},"#;
        let text = format!(r#"{{"items": [{} never read"#, node.repeat(NODES.max + 2));
        assert_eq!(lines(text).map(|lines| lines.len()), Some(NODES.max + 1));
    }

    #[test]
    fn all_but_one_valid_list_is_declined() {
        let (node, bare) = (node("a"), r#"{"metadata": {"name": "a"}}"#);
        assert_eq!(lines(format!(r#"{{"kind": "NodeList", "items": [{bare}]}}"#)), Some(vec![1]));
        for text in [
            format!(r#"{{"items": [{node}], "kind": "PodList"}}"#),
            format!(r#"{{"items": [{bare}]}}"#),
            format!(r#"{{"items": [{node}]}} {{"items": []}}"#),
            format!(r#"{{"items": [{node}], "items": []}}"#),
            format!(r#"{{"items": [{node},]}}"#),
            format!(r#"{{"items": [{node}]"#),
            format!(r#"{{"items": [{node}], "format": "allot-export"}}"#),
            r#"{"items": [{"kind": "ConfigMap", "data": {"queues.yaml": ""}}]}"#.into(),
            r#"{"items": [{"kind": "Pod"}]}"#.into(),
            node.clone(),
        ] {
            assert_eq!(lines(&text), None, "{text}");
        }
        assert_eq!(lines(b"{\"items\": [{\"kind\": \"K\xf6ln\"}]}"), None);
    }
}
