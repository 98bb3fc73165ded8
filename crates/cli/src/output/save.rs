//! Writes a file atomically: it ends up either complete or unchanged.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Writes a temporary file beside `path`, then renames it over `path`.
pub fn save(path: &Path, write: impl Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out).and_then(|()| out.flush())
    };
    let existing = fs::metadata(path).ok();
    // Renaming would replace a pipe or a device, where the user means to write to it.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fill(&File::create(path)?);
    }
    // Resolves a symbolic link, so that the rename replaces its target and not the link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let temporary = path.with_added_extension(format!("{}.tmp", std::process::id()));
    let file = File::create_new(&temporary)?;
    let saved = (existing.map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions())))
        .and_then(|()| fill(&file))
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&temporary, &path));
    saved.inspect_err(|_| drop(fs::remove_file(&temporary)))
}
