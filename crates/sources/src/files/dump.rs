//! A list from `kubectl -o json`, read through a small window, so that it is never in memory whole.
//!
//! Invariant: the result is the one that `content` would give. This reader takes only a single
//! sound list in UTF-8. It declines all else before the draft is touched, and `content` then reads
//! the file whole and says what is wrong with it. A list with too many nodes is read only as far
//! as the first of those, which the draft refuses.

use std::io::Read;

use serde_json::value::RawValue;

use super::limits::{Budget, FILE_BYTES, NODES, PODS};
use super::object::{Found, Part, item_kind};
use super::yunikorn;
use crate::kubernetes::Converted;

/// How much is read at once. It is far more than most objects, of which few are then cut in two.
const STEP_BYTES: usize = 1 << 20;
/// The API server stores nothing over 3 MiB, and indenting makes that some times longer.
const LARGEST_VALUE: usize = 32 << 20;

/// The objects of the list in `input`; `None` if it is anything else. `advance` is told of each
/// further count of bytes.
pub(super) fn read(input: impl Read, advance: &mut dyn FnMut(usize)) -> Option<Vec<Found>> {
    let mut text = Window::open(input.take(FILE_BYTES.most as u64 + 1), advance)?;
    let (mut kind, mut items, mut nodes) = (String::new(), None, Budget::new(NODES));
    let list = text.sequence(b'{', b'}', |text| {
        let key: String = text.value(|key, _| serde_json::from_str(key).ok())?;
        text.skip(b':')?;
        match key.as_str() {
            "apiVersion" | "metadata" => text.value(|_, _| Some(()))?,
            "items" if items.is_none() => {
                read_items(text, &kind, items.insert(Vec::new()), &mut nodes)?
            }
            "kind" => {
                let stated: String = text.value(|kind, _| serde_json::from_str(kind).ok())?;
                // Items that came before it were read without what it says of them.
                (items.is_none() || item_kind(&stated) == item_kind(&kind)).then_some(())?;
                kind = stated;
            }
            _ => return None,
        }
        Some(())
    });
    items.filter(|_| {
        nodes.is_overdrawn() || (list.is_some() && text.peek().is_none() && text.is_whole())
    })
}

fn read_items(
    text: &mut Window<impl Read>,
    list: &str,
    items: &mut Vec<Found>,
    nodes: &mut Budget,
) -> Option<()> {
    text.sequence(b'[', b']', |text| {
        PODS.check(items.len()).ok()?;
        text.value(|text, line| {
            let found = Found::in_part(Part::Json { text, line }, list)?;
            let is_node = matches!(found, Found::Read { object: Converted::Node(_), .. });
            let is_plain = match found {
                Found::Read { .. } => true,
                Found::OfOtherKind(_) => !yunikorn::may_be_wrapped(text),
                Found::Faulty(_) => false,
            };
            is_plain.then(|| items.push(found))?;
            nodes.spend(is_node.into()).ok()
        })
    })
}

/// The part of a text that has been read and not yet taken.
struct Window<'a, R> {
    input: std::io::Take<R>,
    advance: &'a mut dyn FnMut(usize),
    bytes: Vec<u8>,
    taken: usize,
    line: usize,
    has_ended: bool,
}

impl<'a, R: Read> Window<'a, R> {
    fn open(input: std::io::Take<R>, advance: &'a mut dyn FnMut(usize)) -> Option<Self> {
        let mut window =
            Self { input, advance, bytes: Vec::new(), taken: 0, line: 1, has_ended: false };
        window.widen();
        if window.bytes.starts_with("\u{feff}".as_bytes()) {
            window.taken = '\u{feff}'.len_utf8();
        }
        // Lines that end in a carriage return alone are counted otherwise.
        (window.bytes.contains(&b'\n') || !window.bytes.contains(&b'\r')).then_some(window)
    }

    /// Whether the input was read to its end, with no error and within the limit.
    fn is_whole(&self) -> bool {
        self.has_ended && self.input.limit() > 0
    }

    fn rest(&self) -> &[u8] {
        self.bytes.get(self.taken..).unwrap_or_default()
    }

    /// Reads on, and at least doubles what is in view; `None` if nothing more comes.
    fn widen(&mut self) -> Option<()> {
        self.bytes.drain(..self.taken);
        self.taken = 0;
        let wanted = STEP_BYTES.max(self.bytes.len()) as u64;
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

    /// The next byte after any white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            let space = self.rest().iter().take_while(|byte| b" \t\r\n".contains(byte)).count();
            self.take(space);
            match self.rest().first() {
                Some(&byte) => return Some(byte),
                None => self.widen()?,
            }
        }
    }

    fn skip(&mut self, mark: u8) -> Option<()> {
        (self.peek()? == mark).then(|| self.take(1))
    }

    /// Takes a pair of brackets, and has `member` take each thing that is between their commas.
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
            match serde_json::Deserializer::from_slice(self.rest())
                .into_iter::<&RawValue>()
                .next()?
            {
                Ok(value) => {
                    let (length, outcome) = (value.get().len(), read(value.get(), self.line));
                    self.take(length);
                    return outcome;
                }
                // A number that is cut in two is not reported as an early end.
                Err(_) if self.rest().len() < LARGEST_VALUE => self.widen()?,
                Err(_) => return None,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(name: &str) -> String {
        format!(r#"{{"kind": "Node", "metadata": {{"name": "{name}"}}, "x": [-1.5e3, "é"]}}"#)
    }

    /// The line of each object that was read.
    fn lines(text: impl AsRef<[u8]>) -> Option<Vec<usize>> {
        let line = |found| if let Found::Read { line, .. } = found { Some(line) } else { None };
        Some(read(text.as_ref(), &mut |_| {})?.into_iter().filter_map(line).collect())
    }

    #[test]
    fn an_object_may_be_cut_by_the_window_at_any_byte() {
        let (first, second) = (node("a"), node("b"));
        let rest = format!("\n{first},\r\n\n{second}], \"kind\": \"List\"}}\n");
        for cut in 0..rest.len() {
            let padding = " ".repeat(STEP_BYTES - cut - r#"{"items": ["#.len());
            assert_eq!(lines(format!(r#"{{"items": [{padding}{rest}"#)), Some(vec![2, 4]), "{cut}");
        }
    }

    #[test]
    fn every_byte_is_told_of_and_an_object_may_be_larger_than_a_step() {
        let text = format!("\u{feff}{{\"items\": [{}]}}", node(&"n".repeat(3 * STEP_BYTES)));
        let mut told = 0;
        assert_eq!(read(text.as_bytes(), &mut |count| told += count).map(|it| it.len()), Some(1));
        assert_eq!(told, text.len());
    }

    #[test]
    fn reading_stops_at_the_first_node_too_many() {
        let node = r#"{"kind":"Node","metadata":{"name":"a"}},"#;
        let text = format!(r#"{{"items": [{} never read"#, node.repeat(NODES.most + 2));
        assert_eq!(lines(text).map(|lines| lines.len()), Some(NODES.most + 1));
    }

    #[test]
    fn all_but_one_sound_list_is_declined() {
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
