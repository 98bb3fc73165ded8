//! The routes for API tokens and the audit log.

use std::io::Read;

use allot_model::Params;
use allot_model::query::Paging;
use allot_model::report::{AuditFilter, AuditList, NewToken, TokenList, TokenRequest};
use reqwest::Method;

use crate::{Client, Result};

const TOKENS: [&str; 2] = ["admin", "tokens"];
const AUDIT: [&str; 2] = ["admin", "audit"];

impl Client {
    /// The tokens that have not been revoked.
    pub fn tokens(&self) -> Result<TokenList> {
        self.get(&TOKENS, Params::default())
    }

    /// Makes a token. Its secret is in this answer and no other.
    pub fn create_token(&self, request: &TokenRequest) -> Result<NewToken> {
        self.json(self.send_json(Method::POST, &TOKENS, Params::default(), request)?)
    }

    /// Revokes the token with that id, and ends the sessions and event streams that were opened
    /// with it.
    pub fn revoke_token(&self, id: &str) -> Result<()> {
        self.delete(&["admin", "tokens", id])
    }

    /// The matching entries of the audit log, the newest first.
    pub fn audit(&self, filter: &AuditFilter, window: Paging) -> Result<AuditList> {
        let mut filter = filter.clone();
        // Entries logged between two pages would shift the second, so pin the list at the highest
        // id. That id is among the newest entries, but need not be the first.
        if window.limit > Paging::MAX_LIMIT && filter.before.is_none() {
            let newest: AuditList = self.get(&AUDIT, Params::default().plus("limit", 1000))?;
            filter.before = newest.items.iter().map(|row| row.id + 1).max();
        }
        self.pages(&AUDIT, &filter.params(), window, |report| &mut report.items)
    }

    pub fn audit_csv(&self, filter: &AuditFilter, window: Paging) -> Result<impl Read + use<>> {
        self.download(&AUDIT, &filter.params(), window)
    }
}
