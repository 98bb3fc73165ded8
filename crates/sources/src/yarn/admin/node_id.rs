//! How YARN names a node. Invariant: there is a host, and it has no colon.

use std::fmt;
use std::str::FromStr;

use allot_model::format::excerpt;

use super::AdminRequestError::Argument;
use super::{AdminRequestError, split, trim};

/// One NodeManager as `host:port`, or all those of a host as `host` or `host:0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId {
    pub(super) host: String,
    /// 0 stands for the whole host.
    pub(super) port: u16,
}

impl FromStr for NodeId {
    type Err = AdminRequestError;

    fn from_str(text: &str) -> Result<Self, AdminRequestError> {
        let invalid =
            || Argument(format!("Invalid NodeId [{}]. Expected host:port", excerpt(text)));
        let (host, port) = match split(text, ':')[..] {
            _ if !text.contains(':') => (trim(text), "0"),
            [host, port] => (trim(host), port),
            _ => return Err(invalid()),
        };
        let malformed = |_| Argument(format!("Invalid port: {}", excerpt(port)));
        let port = port.parse().map_err(malformed)?;
        if host.is_empty() { Err(invalid()) } else { Ok(Self { host: host.into(), port }) }
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
