//! `allot admin backup`: copies the store, atomically, to a file that only its owner may read.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use allot_service::Store;

use super::ServerFlags;
use crate::prelude::*;

#[derive(Args)]
pub struct BackupCommand {
    /// Where to write it
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Read the server's --data folder on this machine, which needs no token
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    data: Option<PathBuf>,
}

impl BackupCommand {
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        let Self { file, data } = self;
        let save_error = |cause| CliError::Save { path: file.clone(), cause };
        let parent = file.parent().filter(|parent| *parent != Path::new(""));
        let folder = parent.unwrap_or(Path::new("."));
        check_destination(&file, folder, data.as_deref()).map_err(save_error)?;
        let temporary = tempfile::tempdir_in(folder).map_err(save_error)?;
        let copy_path = temporary.path().join("backup");
        match data {
            Some(_) if server.server.is_some() => {
                return Err(UsageError::BackupFromServerAndData.into());
            }
            Some(folder) => Store::back_up_folder(&folder, &copy_path)
                .map_err(|cause| CliError::Backup { folder, cause })?,
            None => {
                let mut backup = server.connect()?.backup()?;
                let mut copy = File::create(&copy_path).map_err(save_error)?;
                io::copy(&mut backup, &mut copy).map_err(save_error)?;
            }
        }
        install(&copy_path, &file).map_err(save_error)?;
        let name = printable(&file.display().to_string());
        terminal::print(format_args!("The backup is in {name}.\n"))
    }
}

/// Refuses a destination that the final rename must not replace: a device, or a store's own file.
fn check_destination(file: &Path, folder: &Path, data: Option<&Path>) -> io::Result<()> {
    let Ok(existing) = fs::metadata(file) else { return Ok(()) };
    if !existing.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    if data.and_then(|data| data.canonicalize().ok()) == Some(folder.canonicalize()?) {
        return Err(io::Error::other("it is a file of the store's own folder"));
    }
    Ok(())
}

fn install(copy_path: &Path, file: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(copy_path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    File::options().write(true).open(copy_path)?.sync_all()?;
    fs::rename(copy_path, file)
}
