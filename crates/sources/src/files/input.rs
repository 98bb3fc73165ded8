//! From paths to bytes. Each file counts once, in an order that depends only on its name.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::limits::{FILE_BYTES, FOLDER_ENTRIES};

/// Something to read, or to say why not.
pub(super) struct Input {
    /// Its name in messages.
    pub name: String,
    /// Whether it was found in a folder, where not everything is meant for Allot.
    pub in_folder: bool,
    origin: Origin,
}

enum Origin {
    Stdin,
    File(PathBuf),
    /// A pipe, a device or a broken link in a folder. Reading it could block for ever.
    Special,
    Unreadable(String),
}

impl Input {
    fn new(path: &Path, in_folder: bool, origin: Origin) -> Self {
        Self { name: path.display().to_string(), in_folder, origin }
    }

    /// Its size, if it is a file that can be read more than once, and is within the limit.
    pub fn size(&self) -> Option<u64> {
        let Origin::File(path) = &self.origin else { return None };
        let size = path.metadata().ok().filter(|it| it.is_file())?.len();
        (size <= FILE_BYTES.most as u64).then_some(size)
    }

    /// Opens it, if it has a [`size`](Self::size).
    pub fn open(&self) -> Option<File> {
        let Origin::File(path) = &self.origin else { return None };
        self.size().and_then(|_| File::open(path).ok())
    }

    /// The input's bytes; `None` if it is not a file.
    pub fn read(&self) -> Result<Option<Vec<u8>>, String> {
        match &self.origin {
            Origin::Stdin => read_bounded(io::stdin().lock(), 0).map(Some),
            Origin::File(path) => {
                let file = File::open(path).map_err(unreadable)?;
                let size = file.metadata().map_err(unreadable)?.len();
                read_bounded(file, size.try_into().unwrap_or(usize::MAX)).map(Some)
            }
            Origin::Special => Ok(None),
            Origin::Unreadable(cause) => Err(cause.clone()),
        }
    }
}

fn read_bounded(reader: impl Read, expected: usize) -> Result<Vec<u8>, String> {
    FILE_BYTES.check(expected)?;
    let mut bytes = Vec::with_capacity(expected);
    let mut reader = reader.take(FILE_BYTES.most as u64);
    reader.read_to_end(&mut bytes).map_err(unreadable)?;
    // The byte that is one too many is not kept, since room for it would double the buffer.
    let beyond = io::copy(&mut reader.into_inner().take(1), &mut io::sink()).map_err(unreadable)?;
    if beyond == 0 { Ok(bytes) } else { Err(FILE_BYTES.refusal()) }
}

fn unreadable(error: io::Error) -> String {
    format!("cannot be read: {error}")
}

/// The inputs that `paths` stand for. A file that is reached twice is listed once.
pub(super) fn list(paths: &[PathBuf]) -> Vec<Input> {
    let mut inputs = Vec::new();
    let mut seen = Seen::default();
    for path in paths {
        if path.as_os_str() == "-" {
            if !inputs.iter().any(|input: &Input| matches!(input.origin, Origin::Stdin)) {
                inputs.push(Input::new(Path::new("standard input"), false, Origin::Stdin));
            }
        } else if path.is_dir() {
            inputs.extend(walk(path, &mut seen));
        } else if seen.is_new(path) {
            inputs.push(Input::new(path, false, Origin::File(path.clone())));
        }
    }
    inputs
}

fn walk(folder: &Path, seen: &mut Seen) -> Vec<Input> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        let hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        !hidden && seen.is_new(entry.path())
    });
    let mut inputs = Vec::new();
    for (index, entry) in entries.enumerate() {
        if let Err(refusal) = FOLDER_ENTRIES.check(index) {
            return vec![Input::new(folder, false, Origin::Unreadable(refusal))];
        }
        let (path, origin) = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) if entry.file_type().is_file() => {
                (entry.path().to_owned(), Origin::File(entry.into_path()))
            }
            Ok(entry) => (entry.into_path(), Origin::Special),
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                match error.into_io_error() {
                    // A link to a folder that is being read already.
                    None => continue,
                    Some(_) if path.is_symlink() && !path.exists() => (path, Origin::Special),
                    Some(error) => (path, Origin::Unreadable(unreadable(error))),
                }
            }
        };
        inputs.push(Input::new(&path, true, origin));
    }
    inputs
}

#[derive(Default)]
struct Seen(HashSet<PathBuf>);

impl Seen {
    fn is_new(&mut self, path: &Path) -> bool {
        self.0.insert(path.canonicalize().unwrap_or_else(|_| path.into()))
    }
}
