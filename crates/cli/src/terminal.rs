//! Writes to standard output and standard error. A closed stream never causes a panic, and standard
//! error gets no control character but the line break.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use allot_model::format::printable;
use indicatif::ProgressStyle;

use crate::error::Result;

/// A table is fitted to this many columns when it goes to a pipe or a file.
const PIPED_WIDTH: usize = 160;
/// A narrower screen gets lines this long.
const MIN_WIDTH: usize = 40;

/// Where standard output is shown.
#[derive(Clone, Copy)]
pub struct Screen {
    pub width: usize,
    /// Whether a person reads it, and no program needs its names whole.
    pub is_terminal: bool,
}

impl Screen {
    pub const UNLIMITED: Self = Self { width: usize::MAX, is_terminal: false };

    /// The width is that of `COLUMNS`, else that of the terminal.
    pub fn of_stdout() -> Self {
        let given = std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok());
        let measured =
            || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
        let width =
            given.filter(|&width: &usize| width > 0).or_else(measured).unwrap_or(PIPED_WIDTH);
        Self { width: width.max(MIN_WIDTH), is_terminal: io::stdout().is_terminal() }
    }
}

/// Writes a command's answer to standard output.
pub fn write_stdout(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 * 1024, io::stdout().lock());
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Writes a short answer to standard output, with no line break added.
pub fn print(text: impl Display) -> Result<()> {
    write_stdout(|out| Ok(write!(out, "{text}")?))
}

pub fn print_stderr(message: impl Display) {
    let text = message.to_string();
    let lines: String = text.split_terminator('\n').map(|line| printable(line) + "\n").collect();
    // If this fails, there is nowhere left to say so.
    io::stderr().write_all(lines.as_bytes()).ok();
}

pub fn progress_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

pub fn note(message: impl Display) {
    print_stderr(format_args!("note: {message}"));
}

pub fn warn(message: impl Display) {
    print_stderr(format_args!("warning: {message}"));
}
