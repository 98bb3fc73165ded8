//! The operator's access settings. Each is validated when it is parsed.

use std::net::IpAddr;
use std::str::FromStr;

use allot_model::UnknownChoice;
use allot_model::access::{Identity, Role, is_listed};
use allot_model::format::excerpt;
use allot_service::AdminToken;
use allot_service::tokens::check_name;
use axum::http::{HeaderMap, HeaderName};
use ipnet::IpNet;

#[derive(Clone, Debug, Default)]
pub struct AccessPolicy {
    pub token: AdminToken,
    pub read_access: ReadAccess,
    /// The names by which the server is reached, beside `localhost` and any IP address.
    pub hosts: Vec<HostPattern>,
    pub proxy: Proxy,
    pub limits: RequestLimits,
}

/// Who may read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReadAccess {
    #[default]
    Anyone,
    /// Callers with any role.
    SignedIn,
}

/// Request limits. A client is an address, together with a user if it has credentials.
#[derive(Clone, Copy, Debug)]
pub struct RequestLimits {
    /// One client's requests a second; 0 is unlimited. A burst may be twice as large.
    pub rate: u32,
    /// Open event streams, in total.
    pub streams: usize,
    pub streams_per_client: usize,
    /// Long-polling heartbeats, in total.
    pub polls: usize,
    pub polls_per_client: usize,
}

impl RequestLimits {
    pub const DEFAULT: Self = Self {
        rate: 5000,
        streams: 256,
        streams_per_client: 64,
        polls: 8192,
        polls_per_client: 1024,
    };
}

impl Default for RequestLimits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("write a name such as allot.example.com or *.example.com, with no port")]
    HostPattern,
    #[error("write an address such as 10.0.0.7, or a range such as 10.0.0.0/24")]
    Network,
    #[error("`{}` is not ROLE=group:NAME or ROLE=user:NAME", excerpt(.0))]
    Grant(String),
    #[error("{0}")]
    Role(UnknownChoice),
}

/// A host's name, `*.` and a domain for every name under it, or `*` for any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern(String);

impl HostPattern {
    /// `name` is in lower case, and has no port.
    pub(super) fn matches(&self, name: &str) -> bool {
        self.0.strip_prefix('*').map_or(self.0 == name, |end| name.ends_with(end))
    }
}

impl FromStr for HostPattern {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.strip_prefix("*.").unwrap_or(text);
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if text != "*" && (name.is_empty() || !name.bytes().all(is_plain)) {
            return Err(PolicyError::HostPattern);
        }
        Ok(Self(text.trim_end_matches('.').to_ascii_lowercase()))
    }
}

/// One address, or a range of them in CIDR notation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Network(IpNet);

impl FromStr for Network {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let one = |_| text.parse().map(|address: IpAddr| address.to_canonical().into());
        text.parse().or_else(one).map(Self).map_err(|_| PolicyError::Network)
    }
}

/// A role for some users or groups that a proxy names: `admin=group:ops`, `submitter=user:ci-*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    role: Role,
    is_for_group: bool,
    pattern: String,
}

impl Grant {
    pub fn is_for_group(&self) -> bool {
        self.is_for_group
    }

    fn covers(&self, user: &str, groups: &[String]) -> bool {
        let is_named = |name: &str| is_listed(std::slice::from_ref(&self.pattern), name);
        if self.is_for_group { groups.iter().any(|group| is_named(group)) } else { is_named(user) }
    }
}

impl FromStr for Grant {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let malformed = || PolicyError::Grant(text.into());
        let (role, whom) = text.split_once('=').ok_or_else(malformed)?;
        match whom.split_once(':') {
            Some((kind @ ("group" | "user"), name)) if !name.is_empty() => Ok(Self {
                role: role.parse().map_err(PolicyError::Role)?,
                is_for_group: kind == "group",
                pattern: name.into(),
            }),
            _ => Err(malformed()),
        }
    }
}

/// The reverse proxies in front of the server.
#[derive(Clone, Debug, Default)]
pub struct Proxy {
    /// The proxies' addresses. Forwarding and identity headers from any other are ignored.
    pub networks: Vec<Network>,
    /// The header that names the user. It has no default, since a proxy that does not authenticate
    /// passes on whatever headers its clients make up.
    pub user_header: Option<HeaderName>,
    /// The header that lists the user's groups, with commas between them.
    pub groups_header: Option<HeaderName>,
    /// The roles of users and groups. The greatest that applies is taken.
    pub grants: Vec<Grant>,
    /// The role of a user whom no grant covers.
    pub default_role: Option<Role>,
}

impl Proxy {
    pub(super) fn is_trusted(&self, address: IpAddr) -> bool {
        self.networks.iter().any(|network| network.0.contains(&address))
    }

    /// The user and the groups that a proxy's headers name.
    pub(super) fn named(&self, headers: &HeaderMap) -> Option<(String, Vec<String>)> {
        let mut users = headers.get_all(self.user_header.as_ref()?).iter();
        // With two such headers, one was forged by the client, so neither is believed.
        let (Some(user), None) = (users.next(), users.next()) else { return None };
        let user = str::from_utf8(user.as_bytes()).ok()?.trim();
        let lines = self.groups_header.iter().flat_map(|name| headers.get_all(name));
        let lines = lines.filter_map(|line| str::from_utf8(line.as_bytes()).ok());
        let groups = lines.flat_map(|line| line.split(',')).map(str::trim);
        let groups = groups.filter(|group| !group.is_empty()).map(Into::into).collect();
        check_name(user).is_ok().then(|| (user.into(), groups))
    }

    /// The user's identity, if a grant or the default gives them a role.
    pub(super) fn identity(&self, (user, groups): (String, Vec<String>)) -> Option<Identity> {
        let granted = self.grants.iter().filter(|grant| grant.covers(&user, &groups));
        let role = granted.map(|grant| grant.role).max().or(self.default_role)?;
        Some(Identity { user, role, groups })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_choice_is_refused() {
        for text in ["", "*.", "a:80", "http://a", "*a", "a*"] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
        for text in ["", "localhost", "10.0.0.0/33", "10.0.0"] {
            assert!(text.parse::<Network>().is_err(), "{text}");
        }
        for text in ["admin", "admin=ops", "admin=group:", "root=user:u1", "admin=team:a"] {
            assert!(text.parse::<Grant>().is_err(), "{text}");
        }
    }
}
