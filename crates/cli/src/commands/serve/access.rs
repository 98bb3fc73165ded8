//! The flags of `allot serve` for authentication, trusted proxies and rate limits.

use std::net::SocketAddr;
use std::str::FromStr;

use allot_model::access::Role;
use allot_server::{AccessPolicy, Grant, HostPattern, Network, Proxy, ReadAccess, RequestLimits};
use allot_service::AdminToken;
use axum::http::HeaderName;
use clap::{Args, ValueEnum};

use crate::error::UsageError;

#[derive(Args)]
#[command(next_help_heading = "Access")]
pub struct AccessFlags {
    /// Who may read; it must be given to listen beyond loopback [default: anyone]
    #[arg(long, value_name = "WHO")]
    read: Option<ReadFlag>,
    /// Answer to this name, beside localhost and IP addresses: NAME, *.DOMAIN or *; may be repeated
    #[arg(long = "allow-host", value_name = "NAME", value_delimiter = ',')]
    hosts: Vec<HostPattern>,
    /// Believe X-Forwarded-For, -Proto and -Host from this address or CIDR; may be repeated
    #[arg(long = "trusted-proxy", value_name = "ADDRESS", value_delimiter = ',')]
    proxies: Vec<Network>,
    /// The header in which a trusted proxy names the user, such as X-Forwarded-User
    #[arg(long, value_name = "NAME", requires = "proxies")]
    proxy_user_header: Option<HeaderName>,
    /// The header in which it lists the user's groups, such as X-Forwarded-Groups
    #[arg(long, value_name = "NAME", requires = "proxy_user_header")]
    proxy_groups_header: Option<HeaderName>,
    /// Give a role to some of its users: ROLE=group:NAME or ROLE=user:NAME; may be repeated
    #[arg(long = "proxy-role", value_name = "GRANT", requires = "proxy_user_header")]
    grants: Vec<Grant>,
    /// The role of its other users: viewer, submitter, admin or none
    #[arg(long, value_name = "ROLE", default_value = "viewer", value_parser = default_role)]
    #[arg(requires = "proxy_user_header")]
    proxy_default_role: DefaultRole,
    /// One client's requests a second, with bursts of twice that; 0 is no limit
    #[arg(long, value_name = "N", default_value_t = RequestLimits::DEFAULT.rate)]
    rate_limit: u32,
    /// Open streams of events, in all
    #[arg(long, value_name = "N", default_value_t = RequestLimits::DEFAULT.streams)]
    max_streams: usize,
    /// The same for one client
    #[arg(long, value_name = "N", default_value_t = RequestLimits::DEFAULT.streams_per_client)]
    max_client_streams: usize,
    /// Heartbeats that wait for an event, in all
    #[arg(long, value_name = "N", default_value_t = RequestLimits::DEFAULT.polls)]
    max_polls: usize,
    /// The same for one client
    #[arg(long, value_name = "N", default_value_t = RequestLimits::DEFAULT.polls_per_client)]
    max_client_polls: usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReadFlag {
    /// Whoever can reach the server
    Anyone,
    /// Only those with a token, or whom a trusted proxy has signed in
    SignedIn,
}

#[derive(Clone, Copy)]
struct DefaultRole(Option<Role>);

#[derive(Debug, thiserror::Error)]
#[error("{0}, none")]
struct UnknownRole(<Role as FromStr>::Err);

fn default_role(text: &str) -> Result<DefaultRole, UnknownRole> {
    (text != "none").then(|| text.parse()).transpose().map(DefaultRole).map_err(UnknownRole)
}

impl AccessFlags {
    /// The policy of a server that listens at `listen`.
    pub fn policy(self, listen: SocketAddr, token: AdminToken) -> Result<AccessPolicy, UsageError> {
        let read_access = match self.read {
            Some(ReadFlag::SignedIn) => ReadAccess::SignedIn,
            None if !listen.ip().to_canonical().is_loopback() => {
                return Err(UsageError::NoReadPolicy(listen));
            }
            Some(ReadFlag::Anyone) | None => ReadAccess::Anyone,
        };
        if self.proxy_groups_header.is_none() && self.grants.iter().any(Grant::is_for_group) {
            return Err(UsageError::NoGroupsHeader);
        }
        let proxy = Proxy {
            networks: self.proxies,
            user_header: self.proxy_user_header,
            groups_header: self.proxy_groups_header,
            grants: self.grants,
            default_role: self.proxy_default_role.0,
        };
        let limits = RequestLimits {
            rate: self.rate_limit,
            streams: self.max_streams,
            streams_per_client: self.max_client_streams,
            polls: self.max_polls,
            polls_per_client: self.max_client_polls,
        };
        Ok(AccessPolicy { token, read_access, hosts: self.hosts, proxy, limits })
    }
}
