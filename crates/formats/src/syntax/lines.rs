//! Line numbers for parsers that give only offsets. The text is scanned once in all.

pub struct LineCounter<'a> {
    text: &'a str,
    terminator: u8,
    offset: usize,
    line: usize,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str) -> Self {
        // Excel for the Mac ends lines with a carriage return alone.
        let terminator = if text.contains('\n') { b'\n' } else { b'\r' };
        Self { text, terminator, offset: 0, line: 1 }
    }

    /// The line, from 1, of the byte at `offset`. Offsets must not decrease from call to call.
    pub fn at(&mut self, offset: usize) -> usize {
        if let Some(passed) = self.text.as_bytes().get(self.offset..offset) {
            self.line += memchr::memchr_iter(self.terminator, passed).count();
            self.offset = offset;
        }
        self.line
    }

    /// The line on which `part`, a slice of the text, starts.
    pub fn of(&mut self, part: &str) -> usize {
        self.at(part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr()))
    }
}
