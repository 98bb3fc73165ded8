//! `allot admin backup`. The file is either a whole backup or as it was before, and only its owner
//! may read it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use allot_model::format::printable;
use allot_server::Store;
use clap::{Args, ValueHint};

use super::Target;
use crate::error::Failure;
use crate::terminal;

#[derive(Args)]
pub struct Backup {
    /// Where to write it
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Read the server's --data folder on this machine, which needs no token
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    data: Option<PathBuf>,
}

impl Backup {
    pub fn run(self, target: &Target) -> Result<(), Failure> {
        let Self { file, data } = self;
        let unsaved = |cause| Failure::Save { path: file.clone(), cause };
        let folder = file.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        check_place(&file, folder, data.as_deref()).map_err(unsaved)?;
        let drafts = tempfile::tempdir_in(folder).map_err(unsaved)?;
        let draft = drafts.path().join("backup");
        match data {
            Some(_) if target.server.is_some() => {
                return Err(Failure::Usage("give --server or --data, not both".into()));
            }
            Some(data) => Store::back_up_folder(&data, &draft).map_err(|cause| {
                Failure::Input(format!("cannot back up {}: {cause}", data.display()))
            })?,
            None => {
                let mut backup = target.connect()?.backup()?;
                let copy = File::create(&draft).and_then(|mut to| io::copy(&mut backup, &mut to));
                copy.map_err(unsaved)?;
            }
        }
        keep(&draft, &file).map_err(unsaved)?;
        let name = printable(&file.display().to_string());
        terminal::answer(|out| Ok(writeln!(out, "The backup is in {name}.")?))
    }
}

/// The last step is a rename, which would replace a device, or the very store that is being read.
fn check_place(file: &Path, folder: &Path, data: Option<&Path>) -> io::Result<()> {
    let Ok(existing) = fs::metadata(file) else { return Ok(()) };
    if !existing.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    if data.and_then(|data| data.canonicalize().ok()) == Some(folder.canonicalize()?) {
        return Err(io::Error::other("it is a file of the store's own folder"));
    }
    Ok(())
}

fn keep(draft: &Path, file: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(draft, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    File::options().write(true).open(draft)?.sync_all()?;
    fs::rename(draft, file)
}
