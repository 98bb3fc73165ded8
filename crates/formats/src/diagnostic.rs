//! Errors and warnings with their file and line. However bad the input, their list stays short.

use std::fmt;

use allot_model::format::{count, printable};
use serde::Serialize;

/// The most diagnostics in a list, apart from the one that counts the rest.
const MAX_LISTED: usize = 100;

/// A problem in a file. It displays as `file:line: message`, safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// The file's path as it was given.
    pub file: String,
    /// The line, from 1; `None` if the problem is with the file as a whole.
    pub line: Option<u64>,
    pub message: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", printable(&self.file), printable(&self.message))
    }
}

/// Why some files do not make a cluster. It displays as one diagnostic a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
pub struct LoadError {
    /// The problems, by file and line. After 100, a last entry counts the rest.
    pub diagnostics: Vec<Diagnostic>,
}

impl LoadError {
    /// The error of a single input called `name`.
    pub fn single(name: &str, FileError { line, message }: FileError) -> Self {
        let line = line.map(|line| line as u64);
        Self { diagnostics: vec![Diagnostic { file: name.into(), line, message }] }
    }
}

/// A file's position among those that were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(usize);

impl FileId {
    /// Stands for all the input, in a problem that lies in no one file.
    pub const ALL: Self = Self(usize::MAX);

    pub fn line(self, line: usize) -> Location {
        Location { file: self, line: Some(line) }
    }

    pub fn whole(self) -> Location {
        Location { file: self, line: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub file: FileId,
    pub line: Option<usize>,
}

/// A diagnostic from code that does not know which file it reads. The caller adds the file.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct FileError {
    pub line: Option<usize>,
    pub message: String,
}

pub type FileResult<T = ()> = Result<T, FileError>;

impl FileError {
    pub fn at(line: usize, message: impl fmt::Display) -> Self {
        Self { line: Some(line), message: message.to_string() }
    }

    pub fn whole(message: impl fmt::Display) -> Self {
        Self { line: None, message: message.to_string() }
    }

    pub fn location(&self, file: FileId) -> Location {
        Location { file, line: self.line }
    }
}

#[derive(Default)]
pub struct FileNames(Vec<String>);

impl FileNames {
    pub fn add(&mut self, name: String) -> FileId {
        self.0.push(name);
        FileId(self.0.len() - 1)
    }

    pub fn name(&self, file: FileId) -> &str {
        match self.0.as_slice() {
            [only] => only,
            names => names.get(file.0).map_or("input", String::as_str),
        }
    }

    /// `file:line`, for one message to point at the place of another.
    pub fn cite(&self, location: Location) -> String {
        let name = self.name(location.file);
        location.line.map_or_else(|| name.into(), |line| format!("{name}:{line}"))
    }
}

/// Errors, or warnings: the first ones found, and a count of the rest.
#[derive(Default)]
pub struct DiagnosticList {
    listed: Vec<(Location, String)>,
    unlisted: u64,
}

impl DiagnosticList {
    pub fn add(&mut self, location: Location, message: impl fmt::Display) {
        if self.listed.len() == MAX_LISTED {
            self.unlisted += 1;
            return;
        }
        // An alias, or a `count`, can bring the same mistake up many times.
        let problem = (location, message.to_string());
        if !self.listed.contains(&problem) {
            self.listed.push(problem);
        }
    }

    pub fn append(&mut self, other: Self) {
        self.unlisted += other.unlisted;
        other.listed.into_iter().for_each(|(location, message)| self.add(location, message));
    }

    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn into_diagnostics(mut self, files: &FileNames) -> Vec<Diagnostic> {
        self.listed.sort_by_key(|&(location, _)| location);
        if self.unlisted > 0 {
            let rest = format!("and {}", count(self.unlisted, "more problem"));
            self.listed.push((FileId::ALL.whole(), rest));
        }
        let diagnostic = |(location, message): (Location, String)| Diagnostic {
            file: files.name(location.file).into(),
            line: location.line.map(|line| line as u64),
            message,
        };
        self.listed.into_iter().map(diagnostic).collect()
    }
}

/// `; did you mean …?` if one of `known` is much like `name`, else nothing.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let nearest = allot_core::nearest(name, known);
    nearest.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default()
}

/// Why a file was not read. An unrecognised file is skipped if it was found in a folder.
pub enum ReadError {
    /// It is of no kind that Allot knows.
    Unrecognized(FileError),
    /// It is meant for Allot, and cannot be read to its end.
    Invalid(FileError),
}

impl ReadError {
    pub fn unrecognized(reason: impl fmt::Display) -> Self {
        Self::Unrecognized(FileError::whole(reason))
    }
}
