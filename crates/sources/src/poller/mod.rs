//! Polls a running scheduler's REST API, with GET requests only.
//!
//! A reading is whole or it is an error: zeros never stand in for what could not be read.

mod address;
mod body;
mod credentials;
mod diagnosis;
mod http;
mod pacing;
mod poll_loop;

use std::io::{BufReader, Read};

use allot_formats::source::{ClusterReading, SourceError};
use allot_formats::syntax::without_type_names;
use allot_model::spec::ClusterSpec;
use serde::de::DeserializeOwned;

pub use self::address::Address;
pub use self::body::ReplyLimits;
pub use self::credentials::Credentials;
pub use self::http::HttpClient;
pub use self::poll_loop::Poller;

pub type FetchResult<T> = Result<T, SourceError>;

/// GET requests to one system's REST API.
pub trait RestApi {
    /// The body of the JSON reply to `path`, as it streams in. A login page is an error.
    fn get(&mut self, path: &str) -> Result<Box<dyn Read + '_>, SourceError>;

    /// While false, the time that replies take does not lengthen the pause between readings.
    fn set_paced(&mut self, _is_paced: bool) {}
}

/// A system whose whole state is fetched anew for each reading.
pub trait PolledSource: Send {
    fn read(&mut self, http: &mut dyn RestApi) -> FetchResult<Vec<ClusterReading<ClusterSpec>>>;
}

/// Parses the reply to `path` as it streams in.
pub(crate) fn json<T: DeserializeOwned>(http: &mut dyn RestApi, path: &str) -> FetchResult<T> {
    let body = BufReader::with_capacity(1 << 16, http.get(path)?);
    serde_json::from_reader(body).map_err(|error| {
        let cause = match error.classify() {
            serde_json::error::Category::Eof => "the reply is cut off".into(),
            serde_json::error::Category::Io => std::io::Error::from(error).to_string(),
            _ => format!("the reply is not what this system sends: {}", without_type_names(&error)),
        };
        SourceError::new(format!("{path}: {cause}"))
    })
}
