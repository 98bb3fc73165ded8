//! The whole store as a download. It is first copied to a temporary file, so that a slow client
//! delays no write. That file is deleted when the download ends.

use std::fs::File;
use std::io::{self, Read};

use allot_service::Store;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::IntoResponse;
use tempfile::TempDir;

use crate::api::{HandlerResult, ServerRequest};
use crate::problem::Problem;

pub const BACKUP_TYPE: &str = "application/vnd.sqlite3";
const CHUNK_BYTES: u64 = 256 * 1024;

/// `file` is declared first, so that it is closed before its folder is removed.
struct BackupFile {
    file: File,
    _folder: TempDir,
}

pub(in crate::api) async fn backup(ServerRequest { api, .. }: ServerRequest) -> HandlerResult {
    let (store, query_pool) = (api.writers.store().clone(), api.query_pool);
    if !store.is_durable() {
        let detail = "this server has no --data folder, so it keeps nothing to back up";
        return Err(Problem::new(StatusCode::CONFLICT, detail));
    }
    let copy = query_pool.run(move || BackupFile::of(&store)).await?.map_err(|cause| {
        let detail = format!("cannot copy the store to the server's temporary folder: {cause}");
        Problem::new(StatusCode::INSUFFICIENT_STORAGE, detail)
    })?;
    let length = copy.file.metadata().map_err(Problem::internal)?.len().to_string();
    let headers = [
        (CONTENT_TYPE, BACKUP_TYPE),
        (CONTENT_LENGTH, &length),
        (CONTENT_DISPOSITION, "attachment; filename=\"allot.db\""),
        (CACHE_CONTROL, "no-store"),
    ];
    let chunks =
        std::iter::from_fn(move || copy.next_chunk().map_err(Problem::internal).transpose());
    Ok((headers, query_pool.stream(chunks)).into_response())
}

impl BackupFile {
    fn of(store: &Store) -> io::Result<Self> {
        let mut folder = tempfile::Builder::new();
        #[cfg(unix)]
        folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = folder.prefix("allot-backup-").tempdir()?;
        let path = folder.path().join("allot.db");
        store.backup(&path).map_err(io::Error::other)?;
        Ok(Self { file: File::open(path)?, _folder: folder })
    }

    fn next_chunk(&self) -> io::Result<Option<Vec<u8>>> {
        let mut chunk = Vec::new();
        (&self.file).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
        Ok((!chunk.is_empty()).then_some(chunk))
    }
}
