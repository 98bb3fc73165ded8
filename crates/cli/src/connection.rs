//! The way to a running Allot. Its token comes from the environment, where `ps` does not show it.

use allot_client::Client;

use crate::error::CliError;

pub const TOKEN_VAR: &str = "ALLOT_TOKEN";
pub const ADMIN_TOKEN_VAR: &str = "ALLOT_ADMIN_TOKEN";
pub const SERVER_VAR: &str = "ALLOT_SERVER";

/// The server's address: that of `--server`, else the one in the environment.
pub fn server_url(flag: Option<&str>) -> Result<String, CliError> {
    let missing =
        || CliError::Usage(format!("name the server with --server URL, or in {SERVER_VAR}"));
    flag.map(Into::into).or_else(|| env_var(SERVER_VAR)).ok_or_else(missing)
}

pub fn connect(url: &str, cluster: Option<&str>) -> Result<Client, CliError> {
    let mut client = Client::new(url)?;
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
