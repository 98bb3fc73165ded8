//! The store: one SQLite database in the data folder, or in memory if there is no folder.
//!
//! A successful [`Store::write`] is on the disk in full, and a failed one has left nothing. On
//! disk, readers have their own connections, so they never delay a write.

mod error;
mod folder;
mod json;
pub(crate) mod records;
pub(crate) mod versions;
mod wal;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

pub use self::error::{Corruption, OpenError, StoreError};
pub(crate) use self::json::{ExportJson, Json, fingerprint};
pub(crate) use self::records::ClusterRows;
use crate::{WriteError, WriteResult};

/// The steps from an empty database to each format version in turn.
const MIGRATIONS: [&str; 1] = [include_str!("schema/1.sql")];
/// Marks the file as Allot's: `Allt`.
const APPLICATION_ID: i32 = 0x416c_6c74;

/// A handle on the store; clones share it. The default one is in memory.
#[derive(Clone, Debug, Default)]
pub struct Store(Arc<StoreInner>);

#[derive(Debug, Default)]
struct StoreInner {
    /// `None` until it is first needed, and while the disk is read-only.
    writer: Mutex<Option<Connection>>,
    disk: Option<DatabaseFile>,
}

#[derive(Debug)]
struct DatabaseFile {
    file: PathBuf,
    /// Whether the disk takes no writes at all, not even the WAL index that SQLite's readers keep.
    is_read_only: AtomicBool,
    /// Keeps other servers out until this one ends, however it ends.
    _lock: File,
}

impl DatabaseFile {
    fn reader(&self) -> rusqlite::Result<Connection> {
        folder::reader(&self.file, self.is_read_only.load(Ordering::SeqCst))
    }

    fn writer(&self) -> rusqlite::Result<Connection> {
        folder::writer(&self.file).inspect(|_| self.is_read_only.store(false, Ordering::SeqCst))
    }
}

impl Store {
    /// Opens the store in `folder`, or makes one. It writes nothing to one that it refuses.
    pub fn open(folder: &Path) -> Result<Self, OpenError> {
        let (writer, disk) = folder::open(folder)?;
        Ok(Self(Arc::new(StoreInner { writer: Mutex::new(writer), disk: Some(disk) })))
    }

    /// Whether what it holds outlasts the process.
    pub fn is_durable(&self) -> bool {
        self.0.disk.is_some()
    }

    /// Runs `change` as one transaction. It blocks, and other writes wait for it.
    pub(crate) fn write<T>(
        &self,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.with_writer(|db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let outcome = change(&transaction)?;
            transaction.commit().map(|()| outcome)
        })
    }

    /// Runs `query` on a consistent view of the store. It blocks.
    pub(crate) fn read<T>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        match &self.0.disk {
            Some(disk) => Ok(query(&*disk.reader()?.transaction()?)?),
            None => self.with_writer(|db| query(db)),
        }
    }

    /// Writes a consistent copy of the store to the new file `to`, without blocking writes.
    pub fn backup(&self, to: &Path) -> Result<(), StoreError> {
        let disk = self.0.disk.as_ref().ok_or(StoreError::InMemory)?;
        folder::copy(&disk.reader()?, to)
    }

    /// As [`Store::backup`], for the store in `folder`, whether or not a server has it open.
    pub fn back_up_folder(folder: &Path, to: &Path) -> Result<(), StoreError> {
        let db = folder::inspect(folder).map_err(|error| StoreError::Open(error.into()))?;
        folder::copy(&db, to)
    }

    fn with_writer<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        // A panic has rolled its transaction back, so the connection is as good as before.
        let mut writer = self.0.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let db = match (writer.take(), &self.0.disk) {
            (Some(db), _) => db,
            (None, Some(disk)) => disk.writer()?,
            (None, None) => migrated(Connection::open_in_memory()?)?,
        };
        let outcome = work(writer.insert(db));
        // A read-only connection stays so after the disk recovers, so reopen it next time.
        let code = outcome.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
        if code == Some(ErrorCode::ReadOnly) && self.is_durable() {
            *writer = None;
        }
        Ok(outcome?)
    }
}

/// Runs `work`, which waits for the store, off the async runtime's threads.
pub async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> WriteResult<T> + Send + 'static,
) -> WriteResult<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| WriteError::Stopped)?
}

fn format_version(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// Migrates `db` to the newest format, in one transaction.
fn migrated(mut db: Connection) -> rusqlite::Result<Connection> {
    let steps = MIGRATIONS.get(format_version(&db)? as usize..).unwrap_or_default();
    if !steps.is_empty() {
        let transaction = db.transaction()?;
        steps.iter().try_for_each(|step| transaction.execute_batch(step))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(db)
}
