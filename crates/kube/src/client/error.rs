//! Why a request failed, in words that say what to do.
//!
//! Anyone may see these, so none quotes a reply, a credential plugin's output or a URL.

use std::error::Error;
use std::{fmt, io};

use allot_formats::source::SourceError;
use http::StatusCode;
use kube::client::AuthError;

use super::Interest;

pub(crate) const MANIFEST: &str = "deploy/kubernetes/read-only.yaml";

/// What Allot is to a cluster, which decides where its permissions come from.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    Reader,
    Scheduler,
    User,
}

/// What was asked of the API server.
#[derive(Clone, Copy, Debug)]
pub enum Ask<'a> {
    Version,
    List(&'a Interest),
    Watch(&'a Interest),
    /// Anything else, as it reads after "to".
    To(&'a str),
}

impl fmt::Display for Ask<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version => f.write_str("get /version"),
            Self::List(interest) => write!(f, "list {}", interest.resource),
            Self::Watch(interest) => write!(f, "watch {}", interest.resource),
            Self::To(deed) => f.write_str(deed),
        }
    }
}

#[derive(Debug)]
pub enum Cause {
    Status(u16),
    /// No answer came in time.
    Silence,
    /// The reply is not what an API server sends.
    Foreign,
    CutOff,
    TooLarge,
    Tls(String),
    Credentials(String),
    Connection(String),
}

impl From<kube::Error> for Cause {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Status(status.code),
            kube::Error::FromUtf8(_) => Self::Foreign,
            kube::Error::ProxyProtocolUnsupported { .. }
            | kube::Error::ProxyProtocolDisabled { .. } => {
                Self::Connection("its proxy is not an HTTP, HTTPS or SOCKS5 one".into())
            }
            other => Self::of(&other),
        }
    }
}

impl Cause {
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

    /// The failure of `ask` at `server`, a host and a port.
    pub fn explain(self, server: &str, role: Role, ask: Ask) -> SourceError {
        let status = if let Self::Status(code) = self { Some(code) } else { None };
        let server = format!("the API server at {server}");
        let message = match self {
            Self::Status(401) => format!(
                "{server} does not accept the credentials (401); they may have expired, so renew \
                 those in the kubeconfig"
            ),
            Self::Status(403) => {
                let place = match ask {
                    Ask::List(it) | Ask::Watch(it) => match &it.namespace {
                        Some(namespace) => format!(" in the namespace {namespace}"),
                        None => " across the cluster".into(),
                    },
                    Ask::Version | Ask::To(_) => String::new(),
                };
                let advice = match role {
                    Role::Reader => format!("; {MANIFEST} grants all that Allot needs"),
                    Role::Scheduler => "; the Helm chart grants all that Allot needs".into(),
                    Role::User => String::new(),
                };
                format!("{server} denies permission to {ask}{place} (403){advice}")
            }
            Self::Status(code) => {
                let reason = StatusCode::from_u16(code).ok().and_then(|it| it.canonical_reason());
                let reason = reason.map(|text| format!(" {text}")).unwrap_or_default();
                format!("{server} answers {code}{reason} when asked to {ask}")
            }
            Self::Silence => format!("{server} does not answer in time when asked to {ask}"),
            Self::Foreign => format!(
                "{server} answers with a login page, a redirect or something else that is not \
                 Kubernetes' JSON when asked to {ask}; check the kubeconfig's `server`"
            ),
            Self::CutOff => format!("{server} cuts off its reply when asked to {ask}"),
            Self::TooLarge => format!("{server} sends too large a reply when asked to {ask}"),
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
