//! The errors of the API client, with messages that say what to do.
//!
//! Anyone may see these messages, so none quotes a URL, a credential plugin's output or a reply's
//! body. The one exception is the server's reason in [`ApiError::Refused`].

use std::error::Error;
use std::sync::Arc;
use std::{fmt, io};

use allot_model::format::excerpt;
use http::StatusCode;
use kube::client::AuthError;

use super::{ConfigError, WatchSpec};

/// Why a request to the API server failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    /// The credentials could not be loaded, at the start or when they were to be renewed.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The API server refused a single request, and gave this reason in a Status object.
    #[error("{message}")]
    Refused { status: u16, message: String },
    /// `server` is a host and a port.
    #[error("{}", failure.describe(server, *role, operation))]
    Failed { server: Arc<str>, role: ClientRole, operation: Operation, failure: RequestFailure },
}

impl ApiError {
    /// The HTTP status, if the server answered with an error.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. }
            | Self::Failed { failure: RequestFailure::Status(status), .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether the server refuses the credentials, or none could be had.
    pub(crate) fn is_of_credentials(&self) -> bool {
        self.status() == Some(401)
            || matches!(self, Self::Failed { failure: RequestFailure::Credentials(_), .. })
    }

    /// Whether the API server's own reason for a refusal contains `text`.
    pub fn server_says(&self, text: &str) -> bool {
        matches!(self, Self::Refused { message, .. } if message.contains(text))
    }
}

/// Why a client could not start. The cause is always local: no request has been sent yet.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Client(#[from] ApiError),
    #[error("cannot start to follow Kubernetes: {0}")]
    Thread(#[from] io::Error),
    #[error(
        "`{}` cannot name a {kind}: use lower-case letters, digits and `-`, with a letter or digit \
         at both ends",
        excerpt(name)
    )]
    InvalidName { kind: &'static str, name: String },
    #[error("an id has {max} characters at most")]
    IdTooLong { max: usize },
}

/// What Allot connects as. It decides which advice follows a 403.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientRole {
    Reader,
    Scheduler,
    User,
}

impl ClientRole {
    /// Where to get a missing permission, as the end of a sentence.
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::Reader => "; deploy/kubernetes/read-only.yaml grants all that Allot needs",
            Self::Scheduler => "; the Helm chart grants all that Allot needs",
            Self::User => "",
        }
    }
}

/// What was asked of the API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    Version,
    List(Box<WatchSpec>),
    Watch(Box<WatchSpec>),
    /// Any other request, worded to follow "to", such as "bind a pod".
    Other(&'static str),
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version => f.write_str("get /version"),
            Self::List(spec) => write!(f, "list {}", spec.resource),
            Self::Watch(spec) => write!(f, "watch {}", spec.resource),
            Self::Other(action) => f.write_str(action),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RequestFailure {
    Status(u16),
    Timeout,
    /// The reply is not Kubernetes' JSON: a login page or a redirect, say.
    NotKubernetes,
    Truncated,
    TooLarge,
    Tls(String),
    Credentials(String),
    Connection(String),
}

impl From<kube::Error> for RequestFailure {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Status(status.code),
            kube::Error::FromUtf8(_) => Self::NotKubernetes,
            kube::Error::ProxyProtocolUnsupported { .. }
            | kube::Error::ProxyProtocolDisabled { .. } => {
                Self::Connection("its proxy is not an HTTP, HTTPS or SOCKS5 one".into())
            }
            other => Self::of(&other),
        }
    }
}

impl RequestFailure {
    /// Classifies an error by its innermost source, which is the most specific.
    fn of(error: &(dyn Error + 'static)) -> Self {
        if let Some(auth) = error.downcast_ref::<AuthError>() {
            return Self::Credentials(credentials(auth));
        }
        if let Some(tls) = error.downcast_ref::<rustls::Error>() {
            return Self::Tls(tls.to_string());
        }
        // An I/O error's `source` skips the error that it wraps.
        let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        match wrapped.map(|inner| inner as &(dyn Error + 'static)).or_else(|| error.source()) {
            Some(inner) => Self::of(inner),
            None => Self::Connection(error.to_string()),
        }
    }

    /// The message for this failure of `operation` at `server`, a host and a port.
    fn describe(&self, server: &str, role: ClientRole, operation: &Operation) -> String {
        let server = format!("the API server at {server}");
        match self {
            Self::Status(401) => format!(
                "{server} does not accept the credentials (401); they may have expired, so renew \
                 those in the kubeconfig"
            ),
            Self::Status(403) => {
                let place = match operation {
                    Operation::List(spec) | Operation::Watch(spec) => match &spec.namespace {
                        Some(namespace) => format!(" in the namespace {namespace}"),
                        None => " across the cluster".into(),
                    },
                    Operation::Version | Operation::Other(_) => String::new(),
                };
                let advice = role.advice();
                format!("{server} denies permission to {operation}{place} (403){advice}")
            }
            Self::Status(code) => {
                let reason =
                    StatusCode::from_u16(*code).ok().and_then(|status| status.canonical_reason());
                let reason = reason.map(|text| format!(" {text}")).unwrap_or_default();
                format!("{server} answers {code}{reason} when asked to {operation}")
            }
            Self::Timeout => format!("{server} does not answer in time when asked to {operation}"),
            Self::NotKubernetes => format!(
                "{server} answers with a login page, a redirect or something else that is not \
                 Kubernetes' JSON when asked to {operation}; check the kubeconfig's `server`"
            ),
            Self::Truncated => format!("{server} cuts off its reply when asked to {operation}"),
            Self::TooLarge => format!("{server} sends too large a reply when asked to {operation}"),
            Self::Tls(cause) => format!(
                "TLS with {server} fails: {cause}; check the kubeconfig's `server`, \
                 `certificate-authority` and client certificate"
            ),
            Self::Credentials(cause) => format!("there are no credentials for {server}: {cause}"),
            Self::Connection(cause) => format!("cannot reach {server}: {cause}"),
        }
    }
}

fn credentials(error: &AuthError) -> String {
    match error {
        AuthError::ReadTokenFile(cause, path) => format!("cannot read {}: {cause}", path.display()),
        AuthError::AuthExecStart(cause) => format!("the credential plugin does not start: {cause}"),
        AuthError::AuthExecRun { out, .. } => {
            format!("the credential plugin ends with {}; run kubectl to see why", out.status)
        }
        _ => "those of the kubeconfig's user cannot be used; run kubectl to see why".into(),
    }
}
