//! Why a request has no answer. No message holds a credential.

/// Why a request has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The request was not sent, since it cannot be made from what was given.
    #[error("{0}")]
    Invalid(String),
    /// No whole reply came. A change may or may not have been made.
    #[error("cannot reach {server}: {cause}")]
    Unreachable {
        /// The server's address.
        server: String,
        /// What the network says.
        cause: String,
    },
    /// The server says no.
    #[error("{detail}")]
    Problem {
        /// The HTTP status.
        status: u16,
        /// The reason.
        detail: String,
    },
    /// The reply is not one that Allot gives.
    #[error("{server} does not answer as Allot does: {cause}")]
    UnexpectedReply {
        /// The server's address.
        server: String,
        /// The HTTP status.
        status: u16,
        /// What is wrong with the reply.
        cause: String,
    },
}

impl Error {
    /// The HTTP status, if there was a reply.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Problem { status, .. } | Self::UnexpectedReply { status, .. } => Some(*status),
            Self::Invalid(_) | Self::Unreachable { .. } => None,
        }
    }

    /// Whether the same request may succeed later. Every write is safe to send again, but for a
    /// cancellation with a count.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. }) || matches!(self.status(), Some(408 | 429 | 500..))
    }
}
