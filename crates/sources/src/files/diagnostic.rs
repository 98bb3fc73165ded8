//! Problems and their places. However bad the input, the list that comes out is short.

use std::fmt;

use allot_model::format::{count, printable};
use serde::Serialize;

/// The most diagnostics in a list, apart from the one that counts the rest.
const MOST_LISTED: usize = 100;

/// A problem in a file. It displays as `file:line: message`, safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// The file's path as it was given.
    pub file: String,
    /// The line, from 1; `None` if the problem is with the file as a whole.
    pub line: Option<u64>,
    /// What is wrong.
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

/// A file's position among those that were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FileId(usize);

impl FileId {
    /// Stands for all the input, in a problem that lies in no one file.
    pub const ALL: Self = Self(usize::MAX);

    pub fn line(self, line: usize) -> Place {
        Place { file: self, line: Some(line) }
    }

    pub fn whole(self) -> Place {
        Place { file: self, line: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub file: FileId,
    pub line: Option<usize>,
}

/// A problem found by code that does not know which file it reads.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Fault {
    pub line: Option<usize>,
    pub message: String,
}

impl Fault {
    pub fn at(line: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line), message: message.into() }
    }

    pub fn whole(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into() }
    }

    pub fn place(&self, file: FileId) -> Place {
        Place { file, line: self.line }
    }
}

/// The names of the files that were read.
#[derive(Default)]
pub(super) struct FileNames(Vec<String>);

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
    pub fn cite(&self, place: Place) -> String {
        let name = self.name(place.file);
        place.line.map_or_else(|| name.into(), |line| format!("{name}:{line}"))
    }
}

/// Errors, or warnings: the first ones found, and a count of the rest.
#[derive(Default)]
pub(super) struct Problems {
    listed: Vec<(Place, String)>,
    unlisted: u64,
}

impl Problems {
    pub fn add(&mut self, place: Place, message: impl fmt::Display) {
        if self.listed.len() == MOST_LISTED {
            self.unlisted += 1;
            return;
        }
        // An alias, or a `count`, can bring the same mistake up many times.
        let problem = (place, message.to_string());
        if !self.listed.contains(&problem) {
            self.listed.push(problem);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.unlisted += other.unlisted;
        other.listed.into_iter().for_each(|(place, message)| self.add(place, message));
    }

    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn into_diagnostics(mut self, files: &FileNames) -> Vec<Diagnostic> {
        self.listed.sort_by_key(|&(place, _)| place);
        if self.unlisted > 0 {
            let rest = format!("and {}", count(self.unlisted, "more problem"));
            self.listed.push((FileId::ALL.whole(), rest));
        }
        let diagnostic = |(place, message): (Place, String)| Diagnostic {
            file: files.name(place.file).into(),
            line: place.line.map(|line| line as u64),
            message,
        };
        self.listed.into_iter().map(diagnostic).collect()
    }
}

/// `; did you mean …?` if one of `known` is much like `name`, else nothing.
pub(super) fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let nearest = allot_core::nearest(name, known);
    nearest.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default()
}
