//! The client's errors. No message holds a credential.

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The request was not sent, since it cannot be made from what was given.
    #[error(transparent)]
    Invalid(#[from] InvalidRequest),
    /// No whole reply came. A change may or may not have been made.
    #[error("cannot reach {server}: {cause}")]
    Unreachable { server: String, cause: String },
    /// The server refused the request, with a problem document or a YARN `RemoteException`.
    #[error("{detail}")]
    Problem { status: u16, detail: String },
    /// The reply is not one that Allot gives.
    #[error("{server} does not answer as Allot does: {cause}")]
    UnexpectedReply { server: String, status: u16, cause: String },
}

/// Why a request cannot be built. The URL is never quoted, since it may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidRequest {
    #[error("the server's URL must look like http://HOST:PORT")]
    NotHttpUrl,
    #[error("the server's URL takes no user, password or query")]
    UrlWithCredentials,
    #[error("the token has a control character in it")]
    Token,
    #[error("`{0}` cannot be a name")]
    PathSegment(String),
    #[error("cannot set up TLS: {cause}")]
    Tls { cause: String },
    #[error("{cause}")]
    Body { cause: String },
}

impl Error {
    /// The HTTP status, if there was a reply.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Problem { status, .. } | Self::UnexpectedReply { status, .. } => Some(*status),
            Self::Invalid(_) | Self::Unreachable { .. } => None,
        }
    }

    /// Whether the same request may succeed later. The typed writes of applications are safe to
    /// send again.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. }) || matches!(self.status(), Some(408 | 429 | 500..))
    }
}
