//! Wraps sentences and shell commands for a terminal, and escapes their control characters.

use std::io::{self, Write};

use allot_model::format::{integer, printable};
use textwrap::{Options, WordSplitter};
use unicode_width::UnicodeWidthStr;

use crate::terminal::Screen;

/// Longer lines of text are hard to read, however wide the screen.
pub const MAX_WIDTH: usize = 80;

fn text_width() -> usize {
    Screen::of_stdout().width.min(MAX_WIDTH)
}

/// Writes `text` after `lead`, with a hanging indent as wide as `lead`. A word is never split.
pub fn paragraph(lead: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
    wrapped(text_width(), lead, text, out)
}

/// As [`paragraph`], with lines of up to `width` columns.
pub fn wrapped(width: usize, lead: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
    wrap(width, lead, &printable(text)).iter().try_for_each(|line| writeln!(out, "{line}"))
}

/// The lines of [`wrapped`], for `text` that is printable already.
pub fn wrap(width: usize, lead: &str, text: &str) -> Vec<String> {
    let hanging = " ".repeat(lead.width());
    let options = Options::new(width)
        .initial_indent(lead)
        .subsequent_indent(&hanging)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(Into::into).collect()
}

pub fn heading(title: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out)?;
    paragraph("", title, out)
}

/// `12 ready, 1 cordoned`: each count that is not 0, with its state.
pub fn tally(counts: impl IntoIterator<Item = (u64, &'static str)>) -> String {
    let counts = counts.into_iter().filter(|&(count, _)| count > 0);
    let parts = counts.map(|(count, state)| format!("{} {state}", integer(count.into())));
    parts.collect::<Vec<_>>().join(", ")
}

/// A flag and its value, quoted for a POSIX shell.
pub fn flag(name: &str, value: impl ToString) -> String {
    let value = value.to_string();
    // As a separate word, a value that starts with `-` would be taken for a flag.
    let joint = if value.starts_with('-') && value != "-" { '=' } else { ' ' };
    format!("{name}{joint}{}", word(&value))
}

/// `text` as one word of a POSIX shell.
pub fn word(text: &str) -> String {
    // Quoting fails only on NUL, which `printable` has escaped.
    shlex::try_quote(&printable(text)).unwrap_or_default().into()
}

/// Writes a command that can be pasted, breaking its lines only between `parts`.
pub fn command(indent: &str, parts: &[String], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", wrap_parts(parts, indent, &format!("{indent}  "), " ", " \\"))
}

/// Writes `items` after `lead` with commas between, breaking its lines only there.
pub fn list(lead: &str, items: &[String], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", wrap_parts(items, lead, &" ".repeat(lead.width()), ", ", ","))
}

/// Joins `parts` with `joint`, after `lead`. Where a line would be too long, ends it with `end` and
/// starts the next with `hanging`.
fn wrap_parts(parts: &[String], lead: &str, hanging: &str, joint: &str, end: &str) -> String {
    let (mut full_lines, mut line) = (String::new(), printable(lead));
    let width = text_width();
    for (index, part) in parts.iter().map(|part| printable(part)).enumerate() {
        let after = if index + 1 < parts.len() { end.len() } else { 0 };
        if index > 0 && line.width() + joint.len() + part.width() + after > width {
            full_lines += &format!("{line}{end}\n");
            line = hanging.into();
        } else if index > 0 {
            line += joint;
        }
        line += &part;
    }
    full_lines + &line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_a_wrapped_command_as_its_values() {
        let values = ["a in (b,c)", "it's $(id) `id` \\ !x", &"long ".repeat(14), "\"", ""];
        let mut out = Vec::new();
        command("  ", &values.map(|value| flag("-l", value)), &mut out).unwrap();
        let text = String::from_utf8(out).unwrap();
        assert!(text.lines().count() > 1);
        let words = shlex::split(&text.replace("\\\n", "")).unwrap();
        assert_eq!(words, values.map(|value| ["-l", value]).concat());
        assert_eq!(flag("--user", "-u\n"), r#"--user="-u\\n""#);
    }
}
