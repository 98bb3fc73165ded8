//! Why the store could not be opened, read or written.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::MIGRATIONS;

/// It is `Clone` because one failed transaction fails every change of its batch.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Sqlite(Arc<rusqlite::Error>),
    #[error("{0}")]
    Io(Arc<io::Error>),
    #[error("{0}")]
    Open(Arc<OpenError>),
    #[error("cannot write {}: {}", .0.display(), .1)]
    Copy(PathBuf, Arc<io::Error>),
    #[error("this server has no --data, and keeps nothing")]
    InMemory,
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error.into())
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self::Io(error.into())
    }
}

/// Why a data folder cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{} is in use by another Allot server; each needs a folder of its own", .0.display())]
    Locked(PathBuf),
    #[error("{} is damaged: {}. It has not been changed; restore a backup into an empty folder", .0.display(), .1)]
    Corrupt(PathBuf, Corruption),
    #[error(
        "{} has format version {}, and this release reads up to {}. It has not been changed; use a newer Allot",
        .0.display(), .1, MIGRATIONS.len()
    )]
    Newer(PathBuf, u32),
    #[error("cannot use {}: {}", .0.display(), .1)]
    Unusable(PathBuf, StoreError),
}

/// What is wrong with a database file or its write-ahead log (WAL).
#[derive(Debug, thiserror::Error)]
pub enum Corruption {
    #[error("{0}")]
    Unreadable(StoreError),
    /// The last line of the report of SQLite's `quick_check`.
    #[error("{0}")]
    QuickCheck(String),
    #[error("it is empty, or is not a store of Allot's")]
    ForeignDatabase,
    #[error("it has no format version")]
    NoFormatVersion,
    #[error("it is missing, but its log is there")]
    WalWithoutDatabase,
    #[error("it is empty, but its log is there")]
    WalWithEmptyDatabase,
    #[error("it is a backup, but the log of another store is there")]
    WalOfAnotherStore,
    #[error("a part of its log cannot be read, and later changes rest on it")]
    DamagedWal,
}
