//! Who may do what. Every request passes the [`gate`], which finds out who sends it and leaves a
//! [`Caller`] in its extensions.
//!
//! Invariant: a change needs an [`Act`], and a request gets one only from [`Caller::act`].

mod arrival;
mod caller;
mod cookie;
pub(crate) mod gate;
mod limits;
mod policy;

use std::sync::Arc;

use allot_model::query::Window;
use allot_model::report::{AuditFilter, AuditList, NewToken, TokenList, TokenRequest};
use allot_service::tokens::{self, TokenStore};
use allot_service::{Act, AuditLog, Store, StoreError, WriteError, run_blocking};
use axum::http::request::Parts;

use self::arrival::{Arrival, Origin};
use self::caller::Proof;
pub use self::caller::{Caller, Denied, Refusal, Rule};
pub(crate) use self::limits::Seats;
use self::limits::Throttle;
pub use self::policy::{Audience, Grant, HostPattern, Limits, Network, Policy, Proxy};

/// A server's policy, tokens, sign-ins and audit log. The default accepts no credentials.
#[derive(Clone, Debug)]
pub struct Access(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    policy: Policy,
    keys: TokenStore,
    log: AuditLog,
    throttle: Throttle,
    streams: Seats,
    polls: Seats,
}

impl Default for Access {
    fn default() -> Self {
        Self::new(Store::default(), Policy::default())
    }
}

impl Access {
    /// With the tokens and sign-ins that `store` holds.
    pub fn open(store: Store, policy: Policy) -> Result<Self, StoreError> {
        let access = Self::new(store, policy);
        access.0.keys.load()?;
        Ok(access)
    }

    fn new(store: Store, policy: Policy) -> Self {
        let Limits { rate, streams, streams_per_client, polls, polls_per_client } = policy.limits;
        Self(Arc::new(Shared {
            keys: TokenStore::new(store.clone(), policy.token.clone()),
            log: AuditLog::new(store),
            throttle: Throttle::new(rate),
            streams: Seats::new("streams", streams, streams_per_client),
            polls: Seats::new("long polls", polls, polls_per_client),
            policy,
        }))
    }

    /// The tokens that have not been revoked. It is for admins, and checks no role.
    pub fn tokens(&self) -> TokenList {
        self.0.keys.list()
    }

    /// Makes a token. It checks no role.
    pub async fn create_token(
        &self,
        act: &Act,
        request: TokenRequest,
    ) -> Result<NewToken, WriteError> {
        let act = act.clone();
        self.aside(move |shared| shared.keys.create(&act, request)).await
    }

    /// Ends a token, and the sign-ins and streams that it began. It checks no role.
    pub async fn revoke_token(&self, act: &Act, id: &str) -> Result<(), WriteError> {
        let (act, id) = (act.clone(), id.to_owned());
        self.aside(move |shared| shared.keys.revoke(&act, &id)).await
    }

    /// The matching entries of the audit log. It is for admins, and checks no role.
    pub async fn audit(
        &self,
        filter: AuditFilter,
        window: Window,
    ) -> Result<AuditList, WriteError> {
        self.aside(move |shared| shared.log.list(&filter, window).map_err(WriteError::Unread)).await
    }

    /// Signs a browser in with `token`, and gives the `Set-Cookie` header.
    pub async fn sign_in(&self, caller: &Caller, token: &str) -> Result<String, WriteError> {
        let (token, address) = (token.to_owned(), caller.address);
        let secret = self.aside(move |shared| shared.keys.sign_in(&token, address)).await?;
        Ok(cookie::set(&caller.arrival, self.0.policy.audience, &secret))
    }

    /// Ends a browser's sign-in, and gives the `Set-Cookie` header that removes its cookie.
    pub async fn sign_out(&self, caller: &Caller) -> String {
        if let Proof::SignIn(hash) = caller.proof {
            let address = caller.address;
            let end = self.aside(move |shared| {
                shared.keys.sign_out(&hash, address);
                Ok(())
            });
            end.await.ok();
        }
        cookie::set(&caller.arrival, self.0.policy.audience, "")
    }

    /// Writes the refusals that the audit log still holds in memory, as a server does before it ends.
    pub fn flush(&self) {
        self.0.log.flush();
    }

    /// Whether the credentials that `caller` came with are still good.
    pub(crate) fn still_knows(&self, caller: &Caller) -> bool {
        match &caller.proof {
            Proof::Token(hash) => self.0.keys.bearer(hash).is_some(),
            Proof::SignIn(hash) => self.0.keys.signed_in(hash).is_some(),
            Proof::None(_) | Proof::Proxy => true,
        }
    }

    pub(crate) fn streams(&self) -> &Seats {
        &self.0.streams
    }

    pub(crate) fn polls(&self) -> &Seats {
        &self.0.polls
    }

    pub(crate) fn log(&self) -> &AuditLog {
        &self.0.log
    }

    /// Who sends `request`: the bearer of a token, else a browser that has signed in, else whoever
    /// a trusted proxy says.
    fn identify(&self, request: &Parts) -> Caller {
        let Shared { policy, keys, .. } = &*self.0;
        let (arrival, headers) = (Arrival::of(request, &policy.proxy), &request.headers);
        let token = arrival::bearer_token(headers).map(tokens::hash);
        let by_token = || token.and_then(|hash| Some((keys.bearer(&hash)?, Proof::Token(hash))));
        let by_cookie = || {
            // Only a browser has reason to hold the cookie, and it states the origin of a write.
            if !request.method.is_safe() && arrival.origin == Origin::Unstated {
                return None;
            }
            let mut hashes = cookie::secrets(&arrival, headers).flat_map(|it| keys.hashes_of(it));
            hashes.find_map(|hash| Some((keys.signed_in(&hash)?, Proof::SignIn(hash))))
        };
        let named = arrival.is_proxied.then(|| policy.proxy.named(headers)).flatten();
        let by_proxy = || Some((policy.proxy.identity(named.clone()?)?, Proof::Proxy));
        let (identity, proof) = match by_token().or_else(by_cookie).or_else(by_proxy) {
            Some((identity, proof)) => (Some(identity), proof),
            None if token.is_some() => (None, Proof::None(Denied::WrongToken)),
            None if named.is_some() => (None, Proof::None(Denied::NoRole)),
            None => (None, Proof::None(Denied::Unknown)),
        };
        let may_read = identity.is_some() || policy.audience == Audience::Anyone;
        Caller { identity, address: arrival.address, may_read, proof, arrival }
    }

    async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T, WriteError> + Send + 'static,
    ) -> Result<T, WriteError> {
        let shared = self.0.clone();
        run_blocking(move || work(&shared)).await
    }
}
