//! The row of a thing that a search has found: its name, its page and a few words about it.

use allot_model::report::SearchItem;
use allot_model::selector::Requirement;
use allot_model::{Params, page_path};

use super::Subject;
use crate::prelude::*;

pub(super) fn describe(cluster: &Cluster, subject: Subject) -> Option<SearchItem> {
    let nouns = cluster.nouns();
    let label = |place: u32| cluster.nodes.labels.keys().nth(place as usize);
    let (name, url, detail) = match subject {
        Subject::Partition(id) => {
            let name = &cluster.partitions.get(id).name;
            let url = Params::default().plus("partition", name).url("/queues");
            (name.to_string(), url, count(cluster.nodes.by_partition.count(&id), "node"))
        }
        Subject::Queue(id) => {
            let path = cluster.tree.path(id).as_str();
            let detail = match cluster.apps.count_waiting_in(id) {
                0 => nouns.app.count(cluster.apps.by_queue.count(&id)),
                waiting => format!("{} waiting", nouns.app.count(waiting)),
            };
            (path.into(), page_path("queues", path), detail)
        }
        Subject::LabelKey(place) => {
            let (key, index) = label(place)?;
            let values = count(index.values.len() as u64, "value");
            let detail = format!("{values} on {}", count(index.nodes.len(), "node"));
            (key.to_string(), page_path("labels", key.as_str()), detail)
        }
        Subject::LabelValue(place, value) => {
            let (key, index) = label(place)?;
            let (value, nodes) = index.domain(value);
            let selector =
                Selector::default().and([Requirement::exactly(key.clone(), Some(value))]);
            let page = page_path("labels", key.as_str());
            let url = Params::default().plus("selector", selector).url(&page);
            (format!("{key}={value}"), url, count(nodes.len(), "node"))
        }
        Subject::App(id) => {
            let app = cluster.apps.get(id)?;
            (app.meta.id.to_string(), page_path("apps", &app.meta.id), app_detail(app))
        }
        Subject::Node(place) => {
            let node = cluster.nodes.get(cluster.nodes.order.at(place)?)?;
            let partition = &cluster.partitions.get(node.sums.partition).name;
            let detail = format!("{}, in {partition}", node.sums.state.as_str());
            (node.info.name.to_string(), page_path("nodes", &node.info.name), detail)
        }
        Subject::Pod(id, place) => {
            let app = cluster.apps.get(id)?;
            let (name, detail) = pod(cluster, app, place)?;
            let name = match app.meta.id.split_once('/') {
                Some((namespace, _)) => format!("{namespace}/{name}"),
                None => name.into(),
            };
            let url = Params::default().plus("pod", &name).url(&page_path("apps", &app.meta.id));
            (name, url, detail)
        }
    };
    Some(SearchItem { kind: subject.kind(), name, url, detail })
}

/// Its kind or the name that its owner shows, its state, and its user.
fn app_detail(app: &App) -> String {
    let kind = app.meta.workload.as_ref().map(|workload| workload.kind.as_str());
    let name = app.meta.observed().and_then(|observed| observed.name.as_deref());
    let is_short = app.pending > 0 || !app.stalled().is_empty();
    let state = match app.state() {
        AppState::Running if is_short => "partly running",
        state => state.as_str(),
    };
    let parts = [kind, name, Some(state), Some(&*app.meta.user)].into_iter().flatten();
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// A pod's own name, and its state in words.
fn pod<'a>(cluster: &Cluster, app: &'a App, place: NameInApp) -> Option<(&'a str, String)> {
    match place {
        NameInApp::Waiting(at) => {
            Some((&app.named_waiting().nth(at as usize)?.1.name, "waiting".into()))
        }
        NameInApp::Running(number) => {
            let task = app.tasks.get(number)?;
            let name = task.name()?;
            let node = task.node.and_then(|id| cluster.nodes.name(id)).or(task.unlisted_node())?;
            let is_stalled = app.stalled().iter().any(|stalled| stalled.name == name);
            Some((name, format!("{} on {node}", if is_stalled { "stalled" } else { "running" })))
        }
        NameInApp::Alias => None,
    }
}
