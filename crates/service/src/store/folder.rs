//! Creating, checking, locking and copying the store's files.
//!
//! A new database is written under a temporary name and renamed when complete. A database that
//! fails a check is left as it was found.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::Error::SqliteFailure;
use rusqlite::backup::{Backup, StepResult};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, ffi};

use super::error::{Corruption, OpenError};
use super::{APPLICATION_ID, DatabaseFile, MIGRATIONS, StoreError, format_version, migrated, wal};

const FILE: &str = "allot.db";
/// How long a connection waits for another that is recovering or checkpointing the WAL.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// The write-ahead log (WAL) is truncated to this size after a large change.
const MAX_WAL_BYTES: u32 = 16 << 20;

fn unusable<E: Into<StoreError>>(path: &Path) -> impl Fn(E) -> OpenError {
    move |cause| OpenError::Unusable(path.into(), cause.into())
}

/// Locks and checks the store in `folder`. The write connection is `None` if the disk is read-only,
/// or if the file is a freshly restored backup.
pub(super) fn open(folder: &Path) -> Result<(Option<Connection>, DatabaseFile), OpenError> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(unusable(folder))?;
    let (lock, file) = (lock(folder)?, folder.join(FILE));
    let is_new = !file.try_exists().map_err(unusable(&file))?;
    if is_new {
        if has_wal(&file) {
            return Err(OpenError::Corrupt(file, Corruption::WalWithoutDatabase));
        }
        let empty = Connection::open_in_memory().and_then(migrated).map_err(unusable(&file))?;
        copy(&empty, &file).map_err(unusable(&file))?;
    }
    // With the lock held and no WAL, nothing can be writing.
    let is_immutable = !has_wal(&file);
    if !is_immutable && let Some(damage) = wal::damage(&file).map_err(unusable(&file))? {
        return Err(OpenError::Corrupt(file, damage));
    }
    let version = format_version(&checked(&file, is_immutable)?).map_err(unusable(&file))?;
    let is_current = version as usize == MIGRATIONS.len();
    // Switching a restored backup to WAL mode is a write, so it waits until the records have
    // loaded. But a journal means that a server was killed during that switch, which only a writer
    // can repair.
    let is_untouched = !is_new && !file.with_extension("db-journal").exists();
    if is_current && is_untouched && wal::is_backup(&file).map_err(unusable(&file))? {
        return Ok((None, DatabaseFile { file, is_read_only: false.into(), _lock: lock }));
    }
    let (db, is_read_only) = match writer(&file) {
        Ok(db) => (Some(db), false),
        Err(error) if !is_current => return Err(unusable(&file)(error)),
        Err(error) => {
            tracing::warn!("{} cannot be written, so changes are refused: {error}", file.display());
            (None, is_immutable)
        }
    };
    Ok((db, DatabaseFile { file, is_read_only: is_read_only.into(), _lock: lock }))
}

/// A read connection to the store in `folder`, which a server may be writing.
pub(super) fn inspect(folder: &Path) -> Result<Connection, OpenError> {
    let file = folder.join(FILE);
    fs::metadata(&file).map_err(unusable(&file))?;
    checked(&file, false)
}

fn lock(folder: &Path) -> Result<File, OpenError> {
    // A lock on the folder itself needs no write, so it also holds on a disk that takes none.
    let handle = if cfg!(unix) { File::open(folder) } else { File::create(folder.join("lock")) };
    let handle = handle.map_err(unusable(folder))?;
    match handle.try_lock() {
        Ok(()) => Ok(handle),
        Err(TryLockError::WouldBlock) => Err(OpenError::Locked(folder.into())),
        Err(TryLockError::Error(cause)) => Err(unusable(folder)(cause)),
    }
}

fn has_wal(file: &Path) -> bool {
    fs::metadata(wal::path_of(file)).is_ok_and(|log| log.len() > 0)
}

fn checked(file: &Path, is_immutable: bool) -> Result<Connection, OpenError> {
    let damaged = |cause| OpenError::Corrupt(file.into(), cause);
    let failed = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            damaged(Corruption::Unreadable(error.into()))
        }
        _ => unusable(file)(error),
    };
    let db = reader(file, is_immutable).map_err(failed)?;
    let id: i32 =
        db.pragma_query_value(None, "application_id", |row| row.get(0)).map_err(failed)?;
    if id != APPLICATION_ID {
        return Err(damaged(Corruption::ForeignDatabase));
    }
    match format_version(&db).map_err(failed)? {
        0 => return Err(damaged(Corruption::NoFormatVersion)),
        version if version as usize > MIGRATIONS.len() => {
            return Err(OpenError::Newer(file.into(), version));
        }
        _ => {}
    }
    let verdict: String =
        db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)).map_err(failed)?;
    if verdict == "ok" {
        return Ok(db);
    }
    Err(damaged(Corruption::QuickCheck(verdict.lines().last().unwrap_or_default().into())))
}

pub(super) fn writer(file: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(file, flags)?;
    if db.is_readonly(MAIN_DB)? {
        let code = ffi::Error::new(ffi::SQLITE_READONLY);
        return Err(SqliteFailure(code, Some("it is read-only".into())));
    }
    db.busy_timeout(BUSY_TIMEOUT)?;
    // No checkpoint on close, so that a store whose records prove damaged is not written to.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.pragma_update(None, "synchronous", "FULL")?;
    db.pragma_update(None, "fullfsync", true)?;
    db.pragma_update(None, "journal_size_limit", MAX_WAL_BYTES)?;
    db.set_prepared_statement_cache_capacity(64);
    migrated(db)
}

/// With `is_immutable`, SQLite creates no file beside the database, which nothing may then write.
pub(super) fn reader(file: &Path, is_immutable: bool) -> rusqlite::Result<Connection> {
    let path = percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(format!("file:{path}?immutable={is_immutable}"), flags)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    Ok(db)
}

/// Writes a consistent copy of `db` to the new file `to`, which only its owner may read.
pub(super) fn copy(db: &Connection, to: &Path) -> Result<(), StoreError> {
    let mut partial = to.as_os_str().to_owned();
    partial.push(".partial");
    let partial = Path::new(&partial);
    let write = || -> io::Result<()> {
        if to.try_exists()? {
            return Err(io::Error::other("it exists already"));
        }
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create(true).truncate(true).open(partial)?;
        fill(db, partial).map_err(io::Error::other)?;
        wal::mark_as_backup(&file)?;
        file.sync_all()?;
        fs::rename(partial, to)?;
        // Not every system can sync a folder, and the file itself is already synced.
        let folder = std::path::absolute(to)?.parent().map(File::open);
        folder.into_iter().flatten().for_each(|folder| drop(folder.sync_all()));
        Ok(())
    };
    write().map_err(|cause| {
        fs::remove_file(partial).ok();
        StoreError::Copy(to.into(), cause.into())
    })
}

fn fill(db: &Connection, file: &Path) -> rusqlite::Result<()> {
    let mut copy = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    copy.pragma_update(None, "journal_mode", "OFF")?;
    // Copy in one step, since a write between two steps would restart the backup.
    match Backup::new(db, &mut copy)?.step(-1)? {
        StepResult::Done => Ok(()),
        _ => Err(SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), None)),
    }
}
