//! Makes a client, and asks it.

use std::io::Read;

use allot_formats::source::SourceError;
use allot_sources::poller::{Credentials, HttpClient, ReplyLimits, RestApi};

pub const PATH: &str = "/ws/v1/cluster/apps?states=RUNNING";
pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/poller/fixtures");

/// The credentials of a cluster called `east-1`. Each variable's name follows `ALLOT_SOURCE_`.
pub fn credentials(variables: &[(&str, &str)]) -> Result<Credentials, SourceError> {
    Credentials::from_variables("east-1", |wanted| {
        let found = variables.iter().find(|(name, _)| format!("ALLOT_SOURCE_{name}") == wanted);
        found.map(|(_, value)| value.into())
    })
}

pub fn client(urls: &str, variables: &[(&str, &str)]) -> HttpClient {
    HttpClient::new(urls.parse().unwrap(), credentials(variables).unwrap(), ReplyLimits::default())
        .unwrap()
}

/// The whole body, or the message of whatever went wrong before its end.
pub fn ask(http: &mut HttpClient) -> Result<String, String> {
    let (mut body, mut text) = (http.get(PATH).map_err(|error| error.message)?, String::new());
    body.read_to_string(&mut text).map(|_| text).map_err(|error| error.to_string())
}

#[track_caller]
pub fn assert_fails(http: &mut HttpClient, expected: &str) {
    let message = ask(http).unwrap_err();
    assert!(message.contains(expected), "`{expected}` is not in: {message}");
}
