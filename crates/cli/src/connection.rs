//! Connects to a running Allot. The token comes from the environment, where `ps` does not show it.

use allot_client::Client;

use crate::error::{Result, UsageError};

pub const TOKEN_VAR: &str = "ALLOT_TOKEN";
pub const ADMIN_TOKEN_VAR: &str = "ALLOT_ADMIN_TOKEN";
pub const SERVER_VAR: &str = "ALLOT_SERVER";

/// A client of the server that `flag` (`--server`) names, else `ALLOT_SERVER`.
pub fn connect(flag: Option<&str>, cluster: Option<&str>) -> Result<Client> {
    let url = flag.map(Into::into).or_else(|| env_var(SERVER_VAR)).ok_or(UsageError::NoServer)?;
    let mut client = Client::new(&url)?;
    if let Some(token) = env_var(TOKEN_VAR) {
        client = client.with_token(&token)?;
    }
    Ok(cluster.into_iter().fold(client, Client::with_cluster))
}

/// The value of an environment variable, unless it is empty.
pub fn env_var(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into())
}
