//! Numbered texts, packed so that all of them can be searched in one pass, in any letter case.
//!
//! Invariant: a page is its entries' texts end to end, each closed by a byte that no text has.

use std::sync::Arc;

use imbl::OrdMap;
use memchr::memmem::Finder;

const NUMBERS_IN_A_PAGE: u32 = 256;
/// UTF-8 never has this byte, so no match spans two texts.
const END: u8 = 0xFF;

/// Copying one is O(1); a change after a copy duplicates only the page that it touches.
#[derive(Clone, Debug, Default)]
pub(crate) struct TextIndex(OrdMap<u32, Arc<TextPage>>);

#[derive(Clone, Debug, Default)]
struct TextPage {
    bytes: Vec<u8>,
    /// Each entry's number and its length in `bytes`.
    entries: Vec<(u32, usize)>,
}

impl TextIndex {
    /// Adds an entry of one or more texts. Its number must be above all others.
    pub fn push(&mut self, number: u32, texts: &[&str]) {
        let page = Arc::make_mut(self.0.entry(number / NUMBERS_IN_A_PAGE).or_default());
        let start = page.bytes.len();
        for text in texts {
            page.bytes.extend(text.to_lowercase().bytes().chain([END]));
        }
        page.entries.push((number, page.bytes.len() - start));
    }

    pub fn remove(&mut self, number: u32) {
        let key = number / NUMBERS_IN_A_PAGE;
        let Some(page) = self.0.get_mut(&key).map(Arc::make_mut) else { return };
        let Some(index) = page.entries.iter().position(|entry| entry.0 == number) else { return };
        let start: usize = page.entries[..index].iter().map(|&(_, length)| length).sum();
        let (_, length) = page.entries.remove(index);
        page.bytes.drain(start..start + length);
        if page.entries.is_empty() {
            self.0.remove(&key);
        }
    }

    /// The numbers of the entries that contain `text`, in order.
    pub fn containing(&self, text: &str) -> Vec<u32> {
        let mut numbers = Vec::new();
        self.visit_matches(&Needle::new(text), |number, _| numbers.push(number));
        numbers
    }

    /// Calls `visit` with the number of each entry that contains `needle`, in order.
    pub fn visit_matches(&self, needle: &Needle, mut visit: impl FnMut(u32, TextMatch)) {
        for page in self.0.values() {
            let (mut next, mut end) = (needle.0.find(&page.bytes), 0);
            for &(number, length) in &page.entries {
                let Some(position) = next else { break };
                let start = end;
                end += length;
                if position < end {
                    visit(number, needle.grade(&page.bytes[start..end], position - start));
                    next = needle.0.find(&page.bytes[end..]).map(|offset| end + offset);
                }
            }
        }
    }
}

/// A text to look for, in any letter case.
pub(crate) struct Needle(Finder<'static>);

/// How well a name matches a [`Needle`], closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Closeness {
    /// It is the whole name, or all that follows a slash.
    Whole,
    WordStart,
    Inside,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TextMatch {
    pub closeness: Closeness,
    /// Whether the name starts with it, or what follows a slash does.
    pub is_prefix: bool,
    /// The length of the entry in bytes.
    pub length: u32,
}

impl Needle {
    pub fn new(text: &str) -> Self {
        Self(Finder::new(&text.to_lowercase()).into_owned())
    }

    pub fn has(&self, byte: u8) -> bool {
        self.0.needle().contains(&byte)
    }

    /// Looks in one name that is in no index.
    pub fn find(&self, name: &str) -> Option<TextMatch> {
        let name = name.to_lowercase();
        Some(self.grade(name.as_bytes(), self.0.find(name.as_bytes())?))
    }

    /// Grades `entry`, in which the needle first occurs at `position`.
    fn grade(&self, entry: &[u8], position: usize) -> TextMatch {
        let needle = self.0.needle();
        let before = |at: usize| at.checked_sub(1).map_or(END, |at| entry[at]);
        let starts_name = |at| matches!(before(at), END | b'/');
        let is_whole = |at: usize| {
            starts_name(at) && entry.get(at + needle.len()).is_none_or(|&after| after == END)
        };
        // In `search/search`, the whole name is the second occurrence.
        let is_whole_later = || {
            let mut later = self.0.find_iter(&entry[position..]).map(|offset| position + offset);
            starts_name(position) && needle.len() > 1 && later.any(is_whole)
        };
        let closeness = if is_whole(position) || is_whole_later() {
            Closeness::Whole
        } else if before(position).is_ascii_alphanumeric() {
            Closeness::Inside
        } else {
            Closeness::WordStart
        };
        TextMatch { closeness, is_prefix: starts_name(position), length: entry.len() as u32 }
    }
}
