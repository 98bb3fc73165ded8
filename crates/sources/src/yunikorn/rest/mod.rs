//! A running YuniKorn, read through its REST API.
//!
//! A route that a release lacks answers 400 or 404, and has a fall-back or is done without. Any
//! other failure of a route that carries usage or limits fails the whole reading.

mod history;
mod node_labels;
mod reply;
mod scalar;
mod slow_request;
mod state_dump;

use std::collections::HashMap;
use std::time::SystemTime;

use allot_formats::source::{ClusterReading, NodeSource, SourceError};
use allot_model::spec::ClusterSpec;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;

use self::history::History;
use self::node_labels::LabelSources;
pub(crate) use self::reply::*;
pub(crate) use self::scalar::{Amounts, Flag, Integer, replies};
pub(crate) use self::state_dump::{KubernetesData, StateDump};
use super::cluster::{PartitionState, Release, main_partition};
use super::queues_yaml::Config;
use crate::lenient_json::OneOrMany;
use crate::poller::{self, FetchResult, PolledSource, RestApi};

/// Reads a YuniKorn scheduler, of release 1.0 or later. Each of its partitions is a cluster.
pub struct YuniKorn {
    labels: LabelSources,
    /// By partition.
    histories: HashMap<String, History>,
}

impl YuniKorn {
    /// Takes node labels, taints and cordons from `nodes` if it is given, else from wherever
    /// YuniKorn has them.
    pub fn new(nodes: Option<Box<dyn NodeSource>>) -> Self {
        Self { labels: LabelSources::new(nodes), histories: HashMap::new() }
    }
}

impl PolledSource for YuniKorn {
    fn read(&mut self, http: &mut dyn RestApi) -> FetchResult<Vec<ClusterReading<ClusterSpec>>> {
        let partitions: Vec<Partition> = list(http, "/ws/v1/partitions")?;
        let mut states = Vec::new();
        for partition in partitions.into_iter().filter(|partition| !partition.name.is_empty()) {
            let name = reply::partition_name(&partition.name).to_owned();
            let state =
                PartitionState { partition: Some(partition), ..read_partition(http, &name)? };
            states.push((name, state));
        }
        let main = main_partition(states.iter().map(|(name, _)| name.as_str())).map(str::to_owned);
        let main = main.ok_or_else(|| {
            SourceError::new("YuniKorn lists no partition; it may still be starting")
        })?;
        states.sort_by_cached_key(|(name, _)| (*name != main, name.clone()));

        let mut notes = Vec::new();
        // Only the release's number comes from here, which no figure depends on.
        let version = reply::version(&list(http, "/ws/v1/clusters").unwrap_or_default());
        let release = version.as_deref().and_then(Release::named);
        match poller::json::<Config>(http, "/ws/v1/config") {
            Ok(config) => configure(&mut states, config),
            Err(error) => {
                states.iter_mut().for_each(|(_, state)| state.is_config_hidden = true);
                notes.push(format!(
                    "YuniKorn's configuration cannot be read ({error}), so ACLs, the limits of \
                     idle users and any max that it discards are not shown."
                ));
            }
        }
        let all: Vec<_> = states.iter().map(|(_, state)| state).collect();
        let has_old_routes = release.is_some_and(|release| release.is_before(7));
        let origin = self.labels.refresh(http, &all, has_old_routes, &mut notes);
        self.histories.retain(|known, _| states.iter().any(|(name, _)| name == known));
        for (name, state) in &mut states {
            let history = self.histories.entry(name.clone()).or_default();
            history.refresh(http, &partition_route(name), &state.apps);
            state.apps.extend(history.apps());
            state.release = release;
        }

        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().ok();
        let now = since_epoch.and_then(|elapsed| elapsed.as_nanos().try_into().ok());
        let readings = states.into_iter().map(|(name, state)| ClusterReading {
            notes: (notes.iter().cloned())
                .chain(self.labels.gaps(origin, &state))
                .chain(state.note_on_pending())
                .chain(self.histories.get(&name).into_iter().flat_map(History::notes))
                .collect(),
            subcluster: (name != main).then_some(name),
            version: version.clone(),
            state: state.into_spec(self.labels.view(), Vec::new(), now),
        });
        Ok(readings.collect())
    }
}

fn configure(states: &mut [(String, PartitionState)], config: Config) {
    for (name, setup) in config.into_setups() {
        let found = states.iter_mut().find(|entry| entry.0.eq_ignore_ascii_case(&name));
        if let Some((_, state)) = found {
            state.config = Some(setup);
        }
    }
}

fn partition_route(name: &str) -> String {
    format!("/ws/v1/partition/{}", escape(name))
}

fn read_partition(http: &mut dyn RestApi, name: &str) -> FetchResult<PartitionState> {
    let base = partition_route(name);
    let route = format!("{base}/queues");
    let OneOrMany::<Queue>(queues) = poller::json(http, &route)?;
    if !queues.iter().any(|queue| queue.path == "root") {
        return Err(SourceError::new(format!("{route}: the reply has no root queue")));
    }
    // Applications come right after queues, so that their sums agree as nearly as they can.
    let apps = match optional(http, &format!("{base}/applications/active"))? {
        Some(apps) => apps,
        None => applications_by_leaf(http, &base, &queues)?,
    };
    let nodes = list(http, &format!("{base}/nodes"))?;
    let mut usage = Vec::new();
    for kind in ["users", "groups"] {
        usage.extend(optional(http, &format!("{base}/usage/{kind}"))?.unwrap_or_default());
    }
    Ok(PartitionState { queues, nodes, apps, usage, is_complete: true, ..Default::default() })
}

/// Before 1.5, applications are listed only by their leaf.
fn applications_by_leaf(
    http: &mut dyn RestApi,
    base: &str,
    roots: &[Queue],
) -> FetchResult<Vec<Application>> {
    let mut apps = Vec::new();
    let mut queues: Vec<_> = roots.iter().collect();
    while let Some(queue) = queues.pop() {
        queues.extend(&queue.children);
        if queue.children.is_empty() {
            match list(http, &format!("{base}/queue/{}/applications", escape(&queue.path))) {
                Ok(more) => apps.extend(more),
                // A dynamic queue goes once it is empty, which may be between two requests.
                Err(error) if is_absent(&error) && !queue.allocated.any_positive() => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(apps)
}

/// Fetches a list, which Go writes as `null` if it is empty.
fn list<T: DeserializeOwned>(http: &mut dyn RestApi, path: &str) -> FetchResult<Vec<T>> {
    poller::json(http, path).map(Option::unwrap_or_default)
}

/// `None` if this release has no such route.
fn optional<T: DeserializeOwned>(
    http: &mut dyn RestApi,
    path: &str,
) -> FetchResult<Option<Vec<T>>> {
    match list(http, path) {
        Err(error) if is_absent(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn is_absent(error: &SourceError) -> bool {
    matches!(error.status, Some(400 | 404))
}

/// A name as one segment of a path. Queue names may hold `/` and `#`.
fn escape(name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(name, ESCAPED).to_string()
}
