//! Clusters that are read while they run. Allot only ever reads from them.
//!
//! A reading is whole or it is an error: zeros never stand in for what could not be read.

mod address;
mod body;
mod credentials;
mod diagnosis;
mod http;
mod pace;
mod poller;

use std::collections::HashMap;
use std::io::{BufReader, Read};

use allot_core::Cluster;
use allot_model::spec::{ClusterSpec, Constraints, NodeSpec};
use serde::de::DeserializeOwned;

pub use self::address::Address;
pub use self::body::Bounds;
pub use self::credentials::Credentials;
pub use self::http::Http;
pub use self::poller::{Poller, YARN_HAS_PARTITIONS};

/// One whole state of one cluster: first as a spec, then built.
#[derive(Clone, Debug)]
pub struct Reading<State = Cluster> {
    /// Which of its source's clusters this is; `None` for the only one, or the main one.
    pub part: Option<String>,
    /// The state.
    pub state: State,
    /// The release of the system that was read, if it says.
    pub version: Option<String>,
    /// What a reader should know about it, a sentence each.
    pub notes: Vec<String>,
}

/// Why there is no reading. The message is shown to anyone, so it never holds a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SourceError {
    /// The HTTP status, if the source answered with one that is an error.
    pub status: Option<u16>,
    /// What failed and why, and if possible what to do.
    pub message: String,
}

impl SourceError {
    /// An error with no HTTP status.
    pub fn new(message: impl Into<String>) -> Self {
        Self { status: None, message: message.into() }
    }
}

/// A running cluster, or several behind one address.
pub trait Attachment: Send {
    /// Blocks until the next reading is due, then gives it. The first call does not wait. After an
    /// error it may be called again, and backs off by itself.
    fn next(&mut self) -> Result<Vec<Reading>, SourceError>;
}

/// GET requests to one system's REST API.
pub trait Fetch {
    /// The body of the JSON reply to `path`, as it streams in. A login page is an error.
    fn get(&mut self, path: &str) -> Result<Box<dyn Read + '_>, SourceError>;
}

/// A system that is read by asking for everything, again and again.
pub trait Poll: Send {
    /// Asks once.
    fn read(&mut self, http: &mut dyn Fetch) -> Result<Vec<Reading<ClusterSpec>>, SourceError>;
}

/// The nodes of the Kubernetes cluster under another scheduler.
pub trait NodeSource: Send {
    /// The nodes as they are now. Only the first call may block.
    fn nodes(&mut self) -> Result<Vec<NodeSpec>, SourceError>;

    /// What each waiting pod demanded of a node when [`Self::nodes`] was last called, by
    /// `namespace/name`. It is empty if pods cannot be seen.
    fn demands(&self) -> HashMap<String, Constraints> {
        HashMap::new()
    }
}

/// Parses the reply to `path` as it streams in.
pub(crate) fn json<T: DeserializeOwned>(
    http: &mut dyn Fetch,
    path: &str,
) -> Result<T, SourceError> {
    let body = BufReader::with_capacity(1 << 16, http.get(path)?);
    serde_json::from_reader(body).map_err(|error| {
        let cause = match error.classify() {
            serde_json::error::Category::Eof => "the reply is cut off".into(),
            serde_json::error::Category::Io => std::io::Error::from(error).to_string(),
            _ => format!("the reply is not what this system sends: {error}"),
        };
        SourceError::new(format!("{path}: {cause}"))
    })
}
