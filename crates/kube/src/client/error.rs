//! Why a request failed, in words that say what to do.
//!
//! Anyone may see these, so none quotes a reply, a credential plugin's output or a URL.

use std::error::Error;
use std::{fmt, io};

use allot_formats::source::SourceError;
use http::StatusCode;
use kube::client::AuthError;

use super::WatchSpec;

pub(crate) const RBAC_MANIFEST: &str = "deploy/kubernetes/read-only.yaml";

/// What Allot is to a cluster, which decides where its permissions come from.
#[derive(Clone, Copy, Debug)]
pub enum ClientRole {
    Reader,
    Scheduler,
    User,
}

/// What was asked of the API server.
#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    Version,
    List(&'a WatchSpec),
    Watch(&'a WatchSpec),
    /// Anything else, as it reads after "to".
    Other(&'a str),
}

impl fmt::Display for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version => f.write_str("get /version"),
            Self::List(spec) => write!(f, "list {}", spec.resource),
            Self::Watch(spec) => write!(f, "watch {}", spec.resource),
            Self::Other(action) => f.write_str(action),
        }
    }
}

#[derive(Debug)]
pub enum RequestFailure {
    Status(u16),
    /// No answer came in time.
    Timeout,
    /// The reply is not what an API server sends.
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
    /// The innermost cause, which says the most.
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

    /// The failure of `operation` at `server`, a host and a port.
    pub fn explain(self, server: &str, role: ClientRole, operation: Operation) -> SourceError {
        let status = if let Self::Status(code) = self { Some(code) } else { None };
        let server = format!("the API server at {server}");
        let message = match self {
            Self::Status(401) => format!(
                "{server} does not accept the credentials (401); they may have expired, so renew \
                 those in the kubeconfig"
            ),
            Self::Status(403) => {
                let place = match operation {
                    Operation::List(it) | Operation::Watch(it) => match &it.namespace {
                        Some(namespace) => format!(" in the namespace {namespace}"),
                        None => " across the cluster".into(),
                    },
                    Operation::Version | Operation::Other(_) => String::new(),
                };
                let advice = match role {
                    ClientRole::Reader => format!("; {RBAC_MANIFEST} grants all that Allot needs"),
                    ClientRole::Scheduler => "; the Helm chart grants all that Allot needs".into(),
                    ClientRole::User => String::new(),
                };
                format!("{server} denies permission to {operation}{place} (403){advice}")
            }
            Self::Status(code) => {
                let reason =
                    StatusCode::from_u16(code).ok().and_then(|status| status.canonical_reason());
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
        };
        SourceError { status, message }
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
