//! The audit log. Invariant: a change and its entry are stored in one transaction.

use std::net::IpAddr;

use allot_core::Tick;
use allot_model::access::Identity;
use rusqlite::{Connection, params};

/// A change that somebody asks for.
#[derive(Clone, Debug)]
pub struct Act {
    /// Who asks.
    pub who: Identity,
    /// From where.
    pub address: Option<IpAddr>,
    /// By which way: `console`, `api` or `yarn`.
    pub via: &'static str,
    /// What they ask, such as `POST /api/v1/apps`.
    pub action: String,
}

/// A change that has been made, and is still to be stored.
pub(crate) struct Done {
    pub act: Act,
    /// What it did.
    pub detail: String,
    /// The version that it made, if it made one.
    pub version: Option<u64>,
}

impl Done {
    pub fn insert(&self, db: &Connection, cluster: &str, at: Tick) -> rusqlite::Result<()> {
        let Act { who, address, via, action } = &self.act;
        let (address, version) = (address.map(|it| it.to_string()), self.version.map(u64::cast_signed));
        let mut insert = db.prepare_cached(
            "INSERT INTO audit (at, cluster, user, address, via, action, detail, version)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        let at = at.0.cast_signed();
        insert.execute(params![at, cluster, who.user, address, via, action, self.detail, version]).map(drop)
    }
}
