//! Expands paths to the files to read. Each counts once, in an order that depends only on its name.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use allot_formats::limits::{FILE_BYTES, FOLDER_ENTRIES, LimitExceeded};
use walkdir::WalkDir;

/// A file or standard input, or a folder entry that cannot be read.
pub(crate) struct Input {
    pub name: String,
    /// Whether it was found in a folder, where not everything is meant for Allot.
    pub in_folder: bool,
    kind: InputKind,
}

enum InputKind {
    Stdin,
    File(PathBuf),
    /// A pipe, a device or a broken link in a folder. Reading it could block for ever.
    Special,
    Unreadable(InputError),
}

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum InputError {
    #[error("cannot be read: {0}")]
    Io(Arc<io::Error>),
    #[error(transparent)]
    OverLimit(#[from] LimitExceeded),
}

impl Input {
    fn new(path: &Path, in_folder: bool, kind: InputKind) -> Self {
        Self { name: path.display().to_string(), in_folder, kind }
    }

    /// Its size, if it is a file that can be read more than once, and is within the limit.
    pub fn size(&self) -> Option<u64> {
        let InputKind::File(path) = &self.kind else { return None };
        let size = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        (size <= FILE_BYTES.max as u64).then_some(size)
    }

    /// Opens it, if it has a [`size`](Self::size).
    pub fn open(&self) -> Option<File> {
        let InputKind::File(path) = &self.kind else { return None };
        self.size().and_then(|_| File::open(path).ok())
    }

    /// The input's bytes; `None` if it is not a file.
    pub(super) fn read(&self) -> Result<Option<Vec<u8>>, InputError> {
        match &self.kind {
            InputKind::Stdin => read_bounded(io::stdin().lock(), 0).map(Some),
            InputKind::File(path) => {
                let file = File::open(path).map_err(unreadable)?;
                let size = file.metadata().map_err(unreadable)?.len();
                read_bounded(file, size.try_into().unwrap_or(usize::MAX)).map(Some)
            }
            InputKind::Special => Ok(None),
            InputKind::Unreadable(cause) => Err(cause.clone()),
        }
    }
}

fn read_bounded(reader: impl Read, expected: usize) -> Result<Vec<u8>, InputError> {
    FILE_BYTES.check(expected)?;
    let mut bytes = Vec::with_capacity(expected);
    let mut reader = reader.take(FILE_BYTES.max as u64);
    reader.read_to_end(&mut bytes).map_err(unreadable)?;
    // The byte that is one too many is not kept, since room for it would double the buffer.
    let beyond = io::copy(&mut reader.into_inner().take(1), &mut io::sink()).map_err(unreadable)?;
    if beyond == 0 { Ok(bytes) } else { Err(LimitExceeded(FILE_BYTES).into()) }
}

fn unreadable(error: io::Error) -> InputError {
    InputError::Io(error.into())
}

/// The inputs that `paths` stand for. A file that is reached twice is listed once.
pub(super) fn list(paths: &[PathBuf]) -> Vec<Input> {
    let mut inputs = Vec::new();
    let mut visited = HashSet::new();
    for path in paths {
        if path.as_os_str() == "-" {
            if !inputs.iter().any(|input: &Input| matches!(input.kind, InputKind::Stdin)) {
                inputs.push(Input::new(Path::new("standard input"), false, InputKind::Stdin));
            }
        } else if path.is_dir() {
            inputs.extend(walk(path, &mut visited));
        } else if visit(&mut visited, path) {
            inputs.push(Input::new(path, false, InputKind::File(path.clone())));
        }
    }
    inputs
}

fn walk(folder: &Path, visited: &mut HashSet<PathBuf>) -> Vec<Input> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        let hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        !hidden && visit(visited, entry.path())
    });
    let mut inputs = Vec::new();
    for (index, entry) in entries.enumerate() {
        if let Err(refusal) = FOLDER_ENTRIES.check(index) {
            return vec![Input::new(folder, false, InputKind::Unreadable(refusal.into()))];
        }
        let (path, kind) = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) if entry.file_type().is_file() => {
                (entry.path().to_owned(), InputKind::File(entry.into_path()))
            }
            Ok(entry) => (entry.into_path(), InputKind::Special),
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                match error.into_io_error() {
                    // A link to a folder that is being read already.
                    None => continue,
                    Some(_) if path.is_symlink() && !path.exists() => (path, InputKind::Special),
                    Some(error) => (path, InputKind::Unreadable(unreadable(error))),
                }
            }
        };
        inputs.push(Input::new(&path, true, kind));
    }
    inputs
}

/// Records `path`, with links resolved; false if it was visited before.
fn visit(visited: &mut HashSet<PathBuf>, path: &Path) -> bool {
    visited.insert(path.canonicalize().unwrap_or_else(|_| path.into()))
}
