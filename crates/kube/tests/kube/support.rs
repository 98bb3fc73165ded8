//! Ways to wait for what the live reader returns.

use allot_core::{Cluster, query};
use allot_formats::source::{ClusterReading, LiveSource, SourceError};
use allot_kube::watch_cluster;
use allot_model::query::{NodeFilter, NodeOrder, Paging};

use crate::mock_api_server::MockApiServer;

/// Bounds a test that would otherwise wait for ever.
const MAX_READINGS: usize = 20;

pub fn attached(mock: &MockApiServer) -> Box<dyn LiveSource> {
    watch_cluster(mock.options(), None).unwrap()
}

pub fn next(source: &mut Box<dyn LiveSource>) -> Result<ClusterReading, SourceError> {
    source.next().map(|mut readings| readings.remove(0))
}

pub fn names(cluster: &Cluster, selector: &str) -> Vec<String> {
    let filter = NodeFilter { selector: selector.parse().unwrap(), ..NodeFilter::default() };
    let list = query::nodes(cluster, &filter, &NodeOrder::default(), Paging::ALL).unwrap();
    list.items.into_iter().map(|node| node.name).collect()
}

/// The first reading that passes `wanted`.
#[track_caller]
pub fn until(
    source: &mut Box<dyn LiveSource>,
    wanted: impl Fn(&ClusterReading) -> bool,
) -> ClusterReading {
    (0..MAX_READINGS).filter_map(|_| next(source).ok()).find(wanted).expect("no such reading")
}

#[track_caller]
pub fn until_error(source: &mut Box<dyn LiveSource>) -> SourceError {
    (0..MAX_READINGS).find_map(|_| next(source).err()).expect("no error")
}
