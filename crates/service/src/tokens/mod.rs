//! API tokens, and the browser sessions (sign-ins) that are started with them.
//!
//! Only a secret's SHA-256 is kept, in memory and in the store. A generated secret has 192 random
//! bits, so a slower hash would add nothing. Requests are checked in memory, without the store.

mod secret;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use allot_model::access::{Identity, Role};
use allot_model::query::QueryError;
use allot_model::report::{NewToken, TokenList, TokenRequest, TokenRow};
use rusqlite::types::Type;
use rusqlite::{Row, Transaction, params};
use sha2::{Digest, Sha256};

pub(crate) use self::secret::redacted;
pub use self::secret::{AdminToken, MalformedToken};
use self::secret::{PREFIX, SECRET_BYTES, random_hex};
use crate::audit::{AuditEntry, Category};
use crate::error::{InvalidChange, PermissionError, WriteResult};
use crate::time::now_millis;
use crate::{AuthorizedAction, Store, StoreError, WriteError};

pub const SIGN_IN_LIFETIME: Duration = Duration::from_secs(12 * 3600);
/// For each token. A further sign-in ends the oldest.
const MAX_SIGN_INS: usize = 100;
const MAX_TOKENS: usize = 10_000;
const MAX_GROUPS: usize = 100;
const MAX_COMMENT_CHARS: usize = 500;
const MAX_LIFETIME_SECONDS: u64 = 100 * 365 * 86_400;
/// The user of the admin token.
const ADMIN: &str = "admin";
const ID_BYTES: usize = 6;

pub type SecretHash = [u8; 32];

pub fn hash(secret: &str) -> SecretHash {
    Sha256::digest(secret).into()
}

#[derive(Debug)]
pub struct TokenStore {
    store: Store,
    admin: Option<SecretHash>,
    credentials: RwLock<TokenTable>,
    /// Held from a change's checks to its end, so that the store and the memory agree.
    changing: Mutex<()>,
}

#[derive(Debug, Default)]
struct TokenTable {
    tokens: HashMap<SecretHash, TokenRow>,
    sign_ins: HashMap<SecretHash, Session>,
}

#[derive(Clone, Copy, Debug)]
struct Session {
    /// `None` for the admin token.
    token: Option<SecretHash>,
    expires_at: u64,
}

impl TokenStore {
    pub fn new(store: Store, admin: AdminToken) -> Self {
        let admin = Some(admin.reveal()).filter(|secret| !secret.is_empty()).map(hash);
        Self { store, admin, credentials: RwLock::default(), changing: Mutex::default() }
    }

    pub fn load(&self) -> Result<(), StoreError> {
        let credentials = self.store.read(|db| {
            let mut tokens = db.prepare(
                "SELECT hash, id, user, role, groups, comment, created_at, created_by, expires_at
                 FROM tokens",
            )?;
            let mut sign_ins = db.prepare("SELECT hash, token, expires_at FROM sign_ins")?;
            let sign_in = |row: &Row| {
                let expires_at = row.get::<_, i64>(2)? as u64;
                Ok((row.get(0)?, Session { token: row.get(1)?, expires_at }))
            };
            let tokens = tokens.query_map([], token_of)?.collect::<Result<_, _>>()?;
            let sign_ins = sign_ins.query_map([], sign_in)?.collect::<Result<_, _>>()?;
            Ok(TokenTable { tokens, sign_ins })
        })?;
        *self.credentials_mut() = credentials;
        Ok(())
    }

    /// The identity of the token with that hash, unless it is unknown or expired.
    pub fn bearer(&self, hash: &SecretHash) -> Option<Identity> {
        // Hashes are compared, not secrets, so the time taken reveals nothing of the secret.
        if self.admin.as_ref() == Some(hash) {
            return Some(Identity { user: ADMIN.into(), role: Role::Admin, groups: Vec::new() });
        }
        let credentials = self.credentials();
        let TokenRow { user, role, groups, .. } =
            credentials.tokens.get(hash).filter(|token| !has_expired(token))?;
        Some(Identity { user: user.clone(), role: *role, groups: groups.clone() })
    }

    /// The identity of the sign-in with that hash, if both it and its token are still valid.
    pub fn signed_in(&self, hash: &SecretHash) -> Option<Identity> {
        let sign_in = self.credentials().sign_ins.get(hash).copied()?;
        (now_millis() < sign_in.expires_at).then(|| self.bearer(&sign_in.token.or(self.admin)?))?
    }

    /// The two keys under which a sign-in with this secret may be stored: for a stored token, and
    /// for the admin token. The second is salted with the admin token, so replacing that token ends
    /// its sign-ins, yet the store holds nothing against which to test a guess at it.
    pub fn hashes_of(&self, secret: &str) -> [SecretHash; 2] {
        let salted =
            Sha256::new().chain_update(secret).chain_update(self.admin.unwrap_or_default());
        [hash(secret), salted.finalize().into()]
    }

    pub fn list(&self) -> TokenList {
        let listed = |token: &TokenRow| TokenRow { expired: has_expired(token), ..token.clone() };
        let mut items: Vec<_> = self.credentials().tokens.values().map(listed).collect();
        items.sort_by_cached_key(|token| (Reverse(token.created_at), token.id.clone()));
        TokenList { durable: self.store.is_durable(), items }
    }

    pub fn create(
        &self,
        authorized: &AuthorizedAction,
        request: TokenRequest,
    ) -> WriteResult<NewToken> {
        check(&request)?;
        let _changing = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        if self.credentials().tokens.len() >= MAX_TOKENS {
            return Err(InvalidChange::TooManyTokens(MAX_TOKENS).into());
        }
        let TokenRequest { user, role, groups, comment, lifetime_seconds } = request;
        let (secret, created_at) = (PREFIX.to_owned() + &random(SECRET_BYTES)?, now_millis());
        let token = TokenRow {
            id: random(ID_BYTES)?,
            user,
            role,
            groups,
            comment,
            created_at,
            created_by: authorized.who.user.clone(),
            expires_at: lifetime_seconds.map(|seconds| created_at + seconds * 1000),
            expired: false,
        };
        let detail = format!("Made {}.", describe(&token));
        self.store_audited(authorized, &detail, |tx| insert(tx, &hash(&secret), &token))?;
        self.credentials_mut().tokens.insert(hash(&secret), token.clone());
        Ok(NewToken { secret, token })
    }

    pub fn revoke(&self, authorized: &AuthorizedAction, id: &str) -> WriteResult {
        let _changing = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        let matching = |(hash, token): (&SecretHash, &TokenRow)| {
            (token.id == id).then(|| (*hash, token.clone()))
        };
        let found = self.credentials().tokens.iter().find_map(matching);
        let (hash, token) = found.ok_or_else(|| QueryError::unknown("token with the id", id))?;
        self.store_audited(authorized, &format!("Revoked {}.", describe(&token)), |tx| {
            tx.execute("DELETE FROM sign_ins WHERE token = ?1", [hash])?;
            tx.execute("DELETE FROM tokens WHERE hash = ?1", [hash])
        })?;
        let mut credentials = self.credentials_mut();
        credentials.tokens.remove(&hash);
        credentials.sign_ins.retain(|_, sign_in| sign_in.token != Some(hash));
        Ok(())
    }

    /// Starts a sign-in with `token`, and returns the secret for its cookie.
    pub fn sign_in(&self, token: &str, address: Option<IpAddr>) -> WriteResult<String> {
        let token = hash(token);
        let who = self.bearer(&token).ok_or(PermissionError::WrongToken)?;
        let _changing = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        let token = Some(token).filter(|token| self.admin != Some(*token));
        let secret = random(SECRET_BYTES)?;
        let hash = self.hashes_of(&secret)[usize::from(token.is_none())];
        let expires_at = now_millis() + SIGN_IN_LIFETIME.as_millis() as u64;
        let ended = self.credentials_mut().begin(hash, Session { token, expires_at });
        self.store_sign_in(who, address, "sign in", "Signed in.", |tx| {
            ended.iter().try_for_each(|hash| delete_sign_in(tx, hash))?;
            let insert = "INSERT INTO sign_ins (hash, token, expires_at) VALUES (?1, ?2, ?3)";
            tx.execute(insert, params![hash, token, expires_at as i64]).map(drop)
        });
        Ok(secret)
    }

    pub fn sign_out(&self, hash: &SecretHash, address: Option<IpAddr>) {
        let Some(who) = self.signed_in(hash) else { return };
        self.credentials_mut().sign_ins.remove(hash);
        self.store_sign_in(who, address, "sign out", "Signed out.", |tx| delete_sign_in(tx, hash));
    }

    fn store_audited(
        &self,
        authorized: &AuthorizedAction,
        detail: &str,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<usize>,
    ) -> WriteResult {
        let entry = AuditEntry::done(Category::Admin, authorized, detail);
        let written = self.store.write(|tx| change(tx).and_then(|_| entry.insert(tx, "")));
        written.map_err(WriteError::Unsaved)
    }

    /// Saves and audits a sign-in or sign-out. A failure is only logged: reading may need a
    /// sign-in, and must go on when the disk is full.
    fn store_sign_in(
        &self,
        who: Identity,
        address: Option<IpAddr>,
        action: &str,
        detail: &str,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<()>,
    ) {
        let authorized = AuthorizedAction { who, address, via: "console", action: action.into() };
        let entry = || AuditEntry::done(Category::Routine, &authorized, detail);
        if let Err(error) = self.store.write(|tx| change(tx).and_then(|()| entry().insert(tx, "")))
        {
            tracing::warn!("a sign-in or sign-out holds only until the server ends: {error}");
        }
    }

    fn credentials(&self) -> RwLockReadGuard<'_, TokenTable> {
        self.credentials.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn credentials_mut(&self) -> RwLockWriteGuard<'_, TokenTable> {
        self.credentials.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl TokenTable {
    /// Adds a sign-in, and returns those that it ends: the expired, and the oldest past the limit.
    fn begin(&mut self, hash: SecretHash, new: Session) -> Vec<SecretHash> {
        let now = now_millis();
        let expired = self.sign_ins.extract_if(|_, sign_in| sign_in.expires_at <= now);
        let mut ended: Vec<_> = expired.map(|(hash, _)| hash).collect();
        let siblings = || self.sign_ins.iter().filter(|(_, sign_in)| sign_in.token == new.token);
        if siblings().count() >= MAX_SIGN_INS
            && let Some((&oldest, _)) = siblings().min_by_key(|(_, sign_in)| sign_in.expires_at)
        {
            self.sign_ins.remove(&oldest);
            ended.push(oldest);
        }
        self.sign_ins.insert(hash, new);
        ended
    }
}

fn check(request: &TokenRequest) -> Result<(), InvalidChange> {
    check_name(&request.user).map_err(InvalidChange::TokenUser)?;
    for group in &request.groups {
        check_name(group).map_err(|cause| InvalidChange::TokenGroup(group.clone(), cause))?;
    }
    if request.groups.len() > MAX_GROUPS {
        return Err(InvalidChange::TooManyGroups(MAX_GROUPS));
    }
    if request.comment.chars().count() > MAX_COMMENT_CHARS {
        return Err(InvalidChange::TokenCommentTooLong(MAX_COMMENT_CHARS));
    }
    match request.lifetime_seconds {
        None | Some(1..=MAX_LIFETIME_SECONDS) => Ok(()),
        Some(_) => Err(InvalidChange::TokenLifetime),
    }
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidName {
    #[error("it is empty")]
    Empty,
    #[error("it is over 253 bytes long")]
    TooLong,
    #[error("it starts or ends with a space")]
    Untrimmed,
    #[error("it has a control character")]
    ControlCharacter,
}

/// Validates the name of a user or a group.
pub fn check_name(name: &str) -> Result<(), InvalidName> {
    match name.len() {
        0 => Err(InvalidName::Empty),
        254.. => Err(InvalidName::TooLong),
        _ if name.trim() != name => Err(InvalidName::Untrimmed),
        _ if allot_model::format::printable(name) != name => Err(InvalidName::ControlCharacter),
        _ => Ok(()),
    }
}

fn random(bytes: usize) -> Result<String, InvalidChange> {
    random_hex(bytes).map_err(InvalidChange::NoRandomness)
}

fn has_expired(token: &TokenRow) -> bool {
    token.expires_at.is_some_and(|time| time <= now_millis())
}

fn describe(TokenRow { id, user, role, .. }: &TokenRow) -> String {
    format!("token {id}, of {role} `{user}`")
}

fn delete_sign_in(tx: &Transaction, sign_in: &SecretHash) -> rusqlite::Result<()> {
    tx.execute("DELETE FROM sign_ins WHERE hash = ?1", [sign_in]).map(drop)
}

fn insert(tx: &Transaction, hash: &SecretHash, token: &TokenRow) -> rusqlite::Result<usize> {
    tx.execute(
        "INSERT INTO tokens (hash, id, user, role, groups, comment, created_at, created_by, expires_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
        params![
            hash,
            token.id,
            token.user,
            token.role.as_str(),
            // No name has a line break in it.
            token.groups.join("\n"),
            token.comment,
            token.created_at as i64,
            token.created_by,
            token.expires_at.map(|time| time as i64),
        ],
    )
}

fn token_of(row: &Row) -> rusqlite::Result<(SecretHash, TokenRow)> {
    let no_role =
        |cause| rusqlite::Error::FromSqlConversionFailure(3, Type::Text, Box::from(cause));
    let token = TokenRow {
        id: row.get(1)?,
        user: row.get(2)?,
        role: row.get::<_, String>(3)?.parse::<Role>().map_err(no_role)?,
        groups: row.get::<_, String>(4)?.lines().map(Into::into).collect(),
        comment: row.get(5)?,
        created_at: row.get::<_, i64>(6)? as u64,
        created_by: row.get(7)?,
        expires_at: row.get::<_, Option<i64>>(8)?.map(|time| time as u64),
        expired: false,
    };
    Ok((row.get(0)?, token))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn store_with_token() -> (TokenStore, String) {
        let tokens = TokenStore::new(Store::default(), "s3cret".parse().unwrap());
        let who = tokens.bearer(&hash("s3cret")).unwrap();
        let authorized = AuthorizedAction { who, address: None, via: "api", action: String::new() };
        let request = r#"{"user": "u1", "role": "viewer", "lifetimeSeconds": 60}"#;
        let made = tokens.create(&authorized, serde_json::from_str(request).unwrap()).unwrap();
        (tokens, made.secret)
    }

    fn user_of(tokens: &TokenStore, cookie: &str) -> Option<String> {
        Some(tokens.hashes_of(cookie).iter().find_map(|hash| tokens.signed_in(hash))?.user)
    }

    #[test]
    fn a_sign_in_ends_at_its_own_time_or_at_its_tokens() {
        let (tokens, token) = store_with_token();
        let cookies = [token.as_str(), "s3cret"].map(|token| tokens.sign_in(token, None).unwrap());
        let users = || cookies.each_ref().map(|cookie| user_of(&tokens, cookie));
        assert_eq!(users(), [Some("u1".into()), Some("admin".into())]);

        for token in tokens.credentials_mut().tokens.values_mut() {
            token.expires_at = Some(now_millis());
        }
        assert_eq!(users(), [None, Some("admin".into())]);
        assert!(tokens.bearer(&hash(&token)).is_none() && tokens.list().items[0].expired);

        for sign_in in tokens.credentials_mut().sign_ins.values_mut() {
            sign_in.expires_at = now_millis();
        }
        assert_eq!(users(), [None, None]);
    }

    #[test]
    fn a_restart_keeps_sign_ins_but_for_those_of_a_replaced_admin_token() {
        let (tokens, token) = store_with_token();
        let cookies = [token.as_str(), "s3cret"].map(|token| tokens.sign_in(token, None).unwrap());
        for (admin, expected) in [("s3cret", [true, true]), ("other", [true, false])] {
            let later = TokenStore::new(tokens.store.clone(), admin.parse().unwrap());
            later.load().unwrap();
            assert_eq!(
                cookies.each_ref().map(|cookie| user_of(&later, cookie).is_some()),
                expected
            );
            assert_eq!(later.list(), tokens.list());
        }
    }

    #[test]
    fn one_tokens_sign_ins_are_bounded_and_end_no_others() {
        let (tokens, token) = store_with_token();
        let admin = tokens.sign_in("s3cret", None).unwrap();
        for _ in 0..MAX_SIGN_INS + 5 {
            tokens.sign_in(&token, None).unwrap();
        }
        tokens.load().unwrap();
        assert_eq!(tokens.credentials().sign_ins.len(), MAX_SIGN_INS + 1);
        assert!(user_of(&tokens, &admin).is_some());
    }
}
