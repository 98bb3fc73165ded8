//! A connection, with all the updates that it has delivered.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use allot_model::spec::NodeSpec;
use allot_shim::{
    ActionResult, ApiConnection, ClusterApi, ConfigFile, ConnectionOptions, Leadership, PodAction,
    PodId, PodIdentity, PodInfo,
};
use serde_json::Value;

use crate::mock_api_server::{MockApiServer, TEST_TIMEOUT};

pub struct Harness {
    pub connection: ApiConnection,
    wake: Receiver<()>,
    pub watch_error: Option<String>,
    pub leadership: Leadership,
    pub nodes: BTreeMap<String, NodeSpec>,
    pub pods: BTreeMap<PodId, PodInfo>,
    /// The name in each change to a pod.
    pub changes: Vec<String>,
    pub config: Option<Result<(String, String), String>>,
    pub results: Vec<(PodAction, ActionResult)>,
    pub notes: Vec<String>,
}

pub fn options(mock: &MockApiServer) -> ConnectionOptions {
    ConnectionOptions {
        kube: mock.options(),
        scheduler: "allot".into(),
        namespace: Some("allot".into()),
        config_map: None,
        lease: Duration::from_secs(60),
    }
}

pub fn id(name: &str) -> PodId {
    id_with(name, &format!("uid-{name}"))
}

pub fn id_with(name: &str, uid: &str) -> PodId {
    PodIdentity { namespace: "ml".into(), name: name.into(), uid: uid.into() }.into()
}

/// A server with these pods, and a connection that leads.
pub fn leading(pods: impl IntoIterator<Item = Value>) -> (MockApiServer, Harness) {
    let mock = MockApiServer::start();
    mock.change(|state| pods.into_iter().for_each(|pod| state.put("pods", pod)));
    let harness = Harness::leading(options(&mock));
    (mock, harness)
}

impl Harness {
    pub fn start(options: ConnectionOptions) -> Self {
        let (waker, wake) = channel();
        let connection =
            ApiConnection::start(options, move || waker.send(()).unwrap_or_default()).unwrap();
        let (leadership, nodes, pods, changes, config, results, notes) = Default::default();
        let watch_error = Some("no update yet".into());
        Self {
            connection,
            wake,
            watch_error,
            leadership,
            nodes,
            pods,
            changes,
            config,
            results,
            notes,
        }
    }

    #[track_caller]
    pub fn leading(options: ConnectionOptions) -> Self {
        let mut harness = Self::start(options);
        harness.until(Self::leads);
        harness
    }

    pub fn leads(&self) -> bool {
        self.watch_error.is_none() && matches!(self.leadership, Leadership::Leader(_))
    }

    pub fn pod(&self, name: &str) -> &PodInfo {
        &self.pods[&id(name)]
    }

    /// Takes an update each time that the connection wakes it, until `wanted` holds.
    #[track_caller]
    pub fn until(&mut self, wanted: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + TEST_TIMEOUT;
        while !wanted(self) {
            let woken = self.wake.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            assert!(woken.is_ok(), "no such update: {:?} {:?}", self.watch_error, self.notes);
            self.take();
        }
    }

    pub fn take(&mut self) {
        let update = self.connection.take();
        (self.watch_error, self.leadership) = (update.watch_error, update.leadership);
        for (name, node) in update.nodes {
            self.nodes.remove(&*name);
            self.nodes.extend(node.map(|node| (name.to_string(), node)));
        }
        for (id, info) in update.pods {
            self.changes.push(id.name.to_string());
            self.pods.remove(&id);
            self.pods.extend(info.map(|info| (id, info)));
        }
        let as_text = |file: ConfigFile| (file.name, file.text);
        let config = update.config.map(|file| file.map(as_text).map_err(|error| error.to_string()));
        self.config = config.or(self.config.take());
        self.results.extend(update.results);
        self.notes = update.notes.unwrap_or(self.notes.clone());
    }

    #[track_caller]
    pub fn action(&mut self, action: PodAction) -> ActionResult {
        self.connection.send(vec![action.clone()]);
        self.until(|it| !it.results.is_empty());
        let (answered, result) = self.results.remove(0);
        assert_eq!((answered, self.results.len()), (action, 0));
        result
    }
}
