//! Wrappers that store a value as JSON in one column.

use allot_formats::export::Record;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

/// A value in its own serde form.
pub(crate) struct Json<T>(pub T);

/// A value in the form that `allot export` writes, which is stable between releases.
pub(crate) struct ExportJson<T>(pub T);

fn put(json: serde_json::Result<String>, column: Assign<'_>) -> rusqlite::Result<()> {
    json.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.to_sql(column)
}

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        put(serde_json::to_string(&self.0), column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

impl<T: Record + Clone> ToSql for ExportJson<&T> {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        put(self.0.clone().encode(), column)
    }
}

impl<T: Record> FromSql for ExportJson<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        T::decode(value.as_str()?, allot_sources::owner_named)
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

/// A 64-bit hash of a value's export form, so it is the same in every release.
pub(crate) fn fingerprint<T: Record + Clone>(value: &T) -> u64 {
    let digest = Sha256::digest(value.clone().encode().unwrap_or_default());
    digest.iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
}
