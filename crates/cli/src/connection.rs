//! The way to a running Allot. Its token comes from the environment, where `ps` does not show it.

use allot_client::Client;

use crate::error::Failure;

pub const TOKEN: &str = "ALLOT_TOKEN";
pub const ADMIN_TOKEN: &str = "ALLOT_ADMIN_TOKEN";
pub const SERVER: &str = "ALLOT_SERVER";

/// The server's address: that of `--server`, else the one in the environment.
pub fn url(flag: Option<&str>) -> Result<String, Failure> {
    let missing = || Failure::Usage(format!("name the server with --server URL, or in {SERVER}"));
    flag.map(Into::into).or_else(|| variable(SERVER)).ok_or_else(missing)
}

pub fn connect(url: &str, cluster: Option<&str>) -> Result<Client, Failure> {
    let mut client = Client::new(url)?;
    if let Some(token) = variable(TOKEN) {
        client = client.with_token(&token)?;
    }
    Ok(cluster.into_iter().fold(client, Client::with_cluster))
}

/// The value of an environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into())
}
