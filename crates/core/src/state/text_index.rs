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
        let text = text.to_lowercase();
        let (finder, mut found) = (Finder::new(&text), Vec::new());
        self.0.values().for_each(|page| page.search(&finder, &mut found));
        found
    }
}

impl TextPage {
    fn search(&self, finder: &Finder<'_>, found: &mut Vec<u32>) {
        let (mut next, mut end) = (finder.find(&self.bytes), 0);
        for &(number, length) in &self.entries {
            let Some(position) = next else { return };
            end += length;
            if position < end {
                found.push(number);
                next = finder.find(&self.bytes[end..]).map(|offset| end + offset);
            }
        }
    }
}
