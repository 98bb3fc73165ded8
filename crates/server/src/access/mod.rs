//! Authentication, authorization and rate limits. Every request passes the [`middleware`], which
//! identifies its sender and puts a [`Caller`] in its extensions.
//!
//! Invariant: a change needs an [`AuthorizedAction`], which a handler gets from
//! [`Caller::authorize`] and never builds.

mod caller;
mod client_info;
mod cookie;
mod limits;
pub(crate) mod middleware;
mod policy;

use std::sync::Arc;

use allot_model::query::Paging;
use allot_model::report::{AuditFilter, AuditList, NewToken, TokenList, TokenRequest};
use allot_service::error::WriteResult;
use allot_service::tokens::{self, TokenStore};
use allot_service::{AuditLog, AuthorizedAction, Store, StoreError, WriteError, run_blocking};
use axum::http::request::Parts;
use tokio::task::spawn_blocking;

use self::caller::AuthMethod;
pub use self::caller::{AccessDenied, AuditedRefusal, Caller, RequiredAccess};
use self::client_info::{BrowserOrigin, ClientInfo};
pub(crate) use self::limits::ConnectionLimit;
use self::limits::RateLimiter;
pub use self::policy::{
    AccessPolicy, Grant, HostPattern, Network, Proxy, ReadAccess, RequestLimits,
};

/// A server's policy, tokens, sign-ins and audit log. The default accepts no credentials.
#[derive(Clone, Debug)]
pub struct Access(Arc<AccessInner>);

#[derive(Debug)]
struct AccessInner {
    policy: AccessPolicy,
    tokens: TokenStore,
    log: AuditLog,
    rate_limiter: RateLimiter,
    streams: ConnectionLimit,
    polls: ConnectionLimit,
}

impl Default for Access {
    fn default() -> Self {
        Self::new(Store::default(), AccessPolicy::default())
    }
}

impl Access {
    /// Loads the tokens and sign-ins that `store` holds.
    pub fn open(store: Store, policy: AccessPolicy) -> Result<Self, StoreError> {
        let access = Self::new(store, policy);
        access.0.tokens.load()?;
        Ok(access)
    }

    fn new(store: Store, policy: AccessPolicy) -> Self {
        let limits = &policy.limits;
        Self(Arc::new(AccessInner {
            tokens: TokenStore::new(store.clone(), policy.token.clone()),
            log: AuditLog::new(store),
            rate_limiter: RateLimiter::new(limits.rate),
            streams: ConnectionLimit::new("streams", limits.streams, limits.streams_per_client),
            polls: ConnectionLimit::new("long polls", limits.polls, limits.polls_per_client),
            policy,
        }))
    }

    /// The tokens that have not been revoked. The caller must check for the admin role.
    pub fn tokens(&self) -> TokenList {
        self.0.tokens.list()
    }

    /// Creates a token. The caller must check for the admin role.
    pub async fn create_token(
        &self,
        authorized: &AuthorizedAction,
        request: TokenRequest,
    ) -> WriteResult<NewToken> {
        let (inner, authorized) = (self.0.clone(), authorized.clone());
        run_blocking(move || inner.tokens.create(&authorized, request)).await
    }

    /// Revokes a token, with its sign-ins and streams. The caller must check for the admin role.
    pub async fn revoke_token(&self, authorized: &AuthorizedAction, id: &str) -> WriteResult {
        let (inner, authorized, id) = (self.0.clone(), authorized.clone(), id.to_owned());
        run_blocking(move || inner.tokens.revoke(&authorized, &id)).await
    }

    /// The matching entries of the audit log. The caller must check for the admin role.
    pub async fn audit(&self, filter: AuditFilter, paging: Paging) -> WriteResult<AuditList> {
        let log = self.log().clone();
        run_blocking(move || log.list(&filter, paging).map_err(WriteError::Unread)).await
    }

    /// Signs a browser in with `token`, and gives the `Set-Cookie` header.
    pub async fn sign_in(&self, caller: &Caller, token: &str) -> WriteResult<String> {
        let (inner, token, address) = (self.0.clone(), token.to_owned(), caller.address);
        let secret = run_blocking(move || inner.tokens.sign_in(&token, address)).await?;
        Ok(cookie::set(&caller.client, self.0.policy.read_access, &secret))
    }

    /// Ends a browser's sign-in, and gives the `Set-Cookie` header that removes its cookie.
    pub async fn sign_out(&self, caller: &Caller) -> String {
        if let AuthMethod::SignIn(hash) = caller.auth_method {
            let (inner, address) = (self.0.clone(), caller.address);
            spawn_blocking(move || inner.tokens.sign_out(&hash, address)).await.ok();
        }
        cookie::set(&caller.client, self.0.policy.read_access, "")
    }

    /// Saves the refusals that the audit log still holds in memory. Call it before exiting.
    pub fn flush(&self) {
        self.0.log.flush();
    }

    /// False if `caller`'s token or sign-in has expired or been revoked since the request began.
    pub(crate) fn is_still_authenticated(&self, caller: &Caller) -> bool {
        match &caller.auth_method {
            AuthMethod::Token(hash) => self.0.tokens.bearer(hash).is_some(),
            AuthMethod::SignIn(hash) => self.0.tokens.signed_in(hash).is_some(),
            AuthMethod::None(_) | AuthMethod::Proxy => true,
        }
    }

    pub(crate) fn streams(&self) -> &ConnectionLimit {
        &self.0.streams
    }

    pub(crate) fn polls(&self) -> &ConnectionLimit {
        &self.0.polls
    }

    pub(crate) fn log(&self) -> &AuditLog {
        &self.0.log
    }

    /// Authenticates `request` by its bearer token, else its cookie, else a trusted proxy.
    fn identify(&self, request: &Parts) -> Caller {
        let AccessInner { policy, tokens, .. } = &*self.0;
        let (client, headers) = (ClientInfo::of(request, &policy.proxy), &request.headers);
        let token = client_info::bearer_token(headers).map(tokens::hash);
        let by_token =
            || token.and_then(|hash| Some((tokens.bearer(&hash)?, AuthMethod::Token(hash))));
        let by_cookie = || {
            // Against CSRF: browsers send `Origin` with every write, so ignore a cookie without it.
            if !request.method.is_safe() && client.origin == BrowserOrigin::Unstated {
                return None;
            }
            let mut hashes =
                cookie::secrets(&client, headers).flat_map(|secret| tokens.hashes_of(secret));
            hashes.find_map(|hash| Some((tokens.signed_in(&hash)?, AuthMethod::SignIn(hash))))
        };
        let named = client.is_proxied.then(|| policy.proxy.named(headers)).flatten();
        let by_proxy = || Some((policy.proxy.identity(named.clone()?)?, AuthMethod::Proxy));
        let (identity, auth_method) = match by_token().or_else(by_cookie).or_else(by_proxy) {
            Some((identity, auth_method)) => (Some(identity), auth_method),
            None if token.is_some() => (None, AuthMethod::None(AccessDenied::WrongToken)),
            None if named.is_some() => (None, AuthMethod::None(AccessDenied::NoRole)),
            None => (None, AuthMethod::None(AccessDenied::Unknown)),
        };
        let may_read = identity.is_some() || policy.read_access == ReadAccess::Anyone;
        Caller { identity, address: client.address, may_read, auth_method, client }
    }
}
