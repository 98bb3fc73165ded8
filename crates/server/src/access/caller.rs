//! The sender of a request, and whether their role allows what they ask.

use std::net::IpAddr;

use allot_model::access::{Identity, Role};
use allot_model::format::excerpt;
use allot_service::AuthorizedAction;
use allot_service::error::PermissionError;
use allot_service::tokens::SecretHash;
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;

use super::client_info::{BrowserOrigin, ClientInfo};
use crate::problem::Problem;

/// What a route requires of its callers. Every route states one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequiredAccess {
    /// The right to read, which the policy gives to anyone or only to those with a role.
    Read,
    /// Credentials with this role, or a greater one.
    Needs(Role),
}

/// The sender of a request. The default is anonymous, and may do nothing.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// `None` without valid credentials.
    pub identity: Option<Identity>,
    /// The client's own address, behind any trusted proxies.
    pub address: Option<IpAddr>,
    pub(super) may_read: bool,
    pub(super) auth_method: AuthMethod,
    pub(super) client: ClientInfo,
}

/// How a caller was authenticated.
#[derive(Clone, Debug)]
pub(super) enum AuthMethod {
    /// The caller was not authenticated, for this reason.
    None(AccessDenied),
    Token(SecretHash),
    SignIn(SecretHash),
    Proxy,
}

impl Default for AuthMethod {
    fn default() -> Self {
        Self::None(AccessDenied::Unknown)
    }
}

/// Why a caller may not do what they ask.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AccessDenied {
    #[error("this needs a sign-in, or a token as `Authorization: Bearer TOKEN`")]
    Unknown,
    #[error("{}", PermissionError::WrongToken)]
    WrongToken,
    /// A trusted proxy named the user, but no grant gives them a role.
    #[error("the proxy has signed you in, but neither you nor your groups have a role here")]
    NoRole,
    #[error("this needs the role {needs}, and `{}` is a {has}", excerpt(user))]
    Role { user: String, has: Role, needs: Role },
    /// A cross-site request from a browser.
    #[error("this request was not sent from Allot's own pages; programs present a token")]
    ForeignPage,
}

impl AccessDenied {
    /// 401 if credentials would help, else 403.
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Unknown | Self::WrongToken => StatusCode::UNAUTHORIZED,
            Self::NoRole | Self::Role { .. } | Self::ForeignPage => StatusCode::FORBIDDEN,
        }
    }
}

impl From<AccessDenied> for Problem {
    fn from(denied: AccessDenied) -> Self {
        let problem = Self::new(denied.status(), denied.to_string());
        match denied.status() {
            StatusCode::UNAUTHORIZED => problem.with_header(WWW_AUTHENTICATE, "Bearer"),
            _ => problem,
        }
    }
}

/// A response extension that tells the audit log why a change was refused. With it, a response
/// counts as a refusal whatever its status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditedRefusal(pub String);

impl Caller {
    /// Authorizes `action`, which requires the role `needs`. `via` is `console`, `api` or `yarn`.
    pub fn authorize(
        &self,
        needs: Role,
        via: &'static str,
        action: impl Into<String>,
    ) -> Result<AuthorizedAction, AccessDenied> {
        let who = self.identity_with(needs)?.clone();
        Ok(AuthorizedAction { who, address: self.address, via, action: action.into() })
    }

    pub fn check(&self, access: RequiredAccess) -> Result<(), AccessDenied> {
        match access {
            RequiredAccess::Read if self.may_read => Ok(()),
            RequiredAccess::Read => self.identity_with(Role::Viewer).map(drop),
            RequiredAccess::Needs(role) => self.identity_with(role).map(drop),
        }
    }

    /// Whether the caller has `role`, or a greater one.
    pub fn has(&self, role: Role) -> bool {
        self.identity.as_ref().is_some_and(|who| who.role >= role)
    }

    /// Whether the caller signed in with a token, and not through a proxy.
    pub fn can_sign_out(&self) -> bool {
        matches!(self.auth_method, AuthMethod::SignIn(_))
    }

    /// Whether the browser says that one of this server's own pages sent the request.
    pub fn is_on_own_page(&self) -> bool {
        self.client.origin == BrowserOrigin::Own
    }

    /// Whether the caller presented a token that is unknown, expired or revoked.
    pub(crate) fn has_wrong_token(&self) -> bool {
        matches!(self.auth_method, AuthMethod::None(AccessDenied::WrongToken))
    }

    fn identity_with(&self, needs: Role) -> Result<&Identity, AccessDenied> {
        match (&self.identity, &self.auth_method) {
            (Some(who), _) if who.role >= needs => Ok(who),
            (Some(who), _) => {
                Err(AccessDenied::Role { user: who.user.clone(), has: who.role, needs })
            }
            (None, AuthMethod::None(denied)) => Err(denied.clone()),
            (None, _) => Err(AccessDenied::Unknown),
        }
    }
}
