//! Finds pods, applications, nodes, queues, partitions and labels by part of a name.
//!
//! The long lists of names are read as packed text, and a match is ranked from that text alone.
//! Only the rows of the requested page are looked up in the cluster.

mod item;

use std::collections::BinaryHeap;

use allot_model::report::{SearchFilter, SearchKind, SearchKindCount, SearchResults};
use allot_model::workload::NamedKind;

use crate::prelude::*;

/// A thing that matches. Ties between equally good matches go by this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Partition(PartitionId),
    Queue(QueueId),
    /// A place among the label keys.
    LabelKey(u32),
    /// A place among the label keys, and one among that key's values.
    LabelValue(u32, u32),
    App(AppId),
    /// A place in the order of the nodes' names.
    Node(u32),
    Pod(AppId, NameInApp),
}

impl Subject {
    fn kind(self) -> SearchKind {
        match self {
            Self::Partition(_) => SearchKind::Partition,
            Self::Queue(_) => SearchKind::Queue,
            Self::LabelKey(_) | Self::LabelValue(..) => SearchKind::Label,
            Self::App(_) => SearchKind::App,
            Self::Node(_) => SearchKind::Node,
            Self::Pod(..) => SearchKind::Pod,
        }
    }
}

/// How much a match is wanted, among those that are as close.
#[derive(Clone, Copy, PartialEq)]
enum Interest {
    /// Work that waits is what most people look for, so it leads its kind.
    Waiting,
    Ordinary,
    /// A value of a label such as an instance id, of which thousands could hide every other kind.
    Low,
}

/// Counts every match, and keeps the best.
struct Ranking {
    kind: Option<SearchKind>,
    max_kept: usize,
    counts: [u64; SearchKind::ALL.len()],
    /// Lower ranks are better, so the worst that is kept is on top.
    best: BinaryHeap<(u64, Subject)>,
}

impl Ranking {
    fn add(&mut self, subject: Subject, found: TextMatch, interest: Interest) {
        let kind = subject.kind();
        self.counts[kind as usize] += 1;
        if self.kind.is_some_and(|wanted| wanted != kind) {
            return;
        }
        // One integer, since a short text is compared for each of some 100,000 names.
        let rank = (found.closeness as u64) << 48
            | u64::from(interest == Interest::Low) << 44
            | (kind as u64) << 40
            | u64::from(interest != Interest::Waiting) << 36
            | u64::from(!found.is_prefix) << 32
            | u64::from(found.length);
        if self.best.len() < self.max_kept {
            self.best.push((rank, subject));
        } else if let Some(mut worst) = self.best.peek_mut()
            && (rank, subject) < *worst
        {
            *worst = (rank, subject);
        }
    }
}

/// What has the filter's text in its name: whole names first, then those in which it starts a word.
pub fn search(
    cluster: &Cluster,
    filter: &SearchFilter,
    paging: Paging,
) -> QueryResult<SearchResults> {
    let (kind, text) = (filter.kind, filter.text.trim());
    let mut ranking = Ranking {
        kind,
        max_kept: paging.end(),
        counts: Default::default(),
        best: BinaryHeap::new(),
    };
    if !text.is_empty() {
        let needle = Needle::new(text);
        find_partitions_and_queues(cluster, &needle, &mut ranking);
        find_labels(cluster, text, &mut ranking);
        find_work(cluster, text, &mut ranking);
        cluster.nodes.name_texts().visit_matches(&needle, |place, found| {
            ranking.add(Subject::Node(place), found, Interest::Ordinary);
        });
    }
    let counts = SearchKind::ALL.into_iter().zip(ranking.counts).filter(|&(_, count)| count > 0);
    let kinds: Vec<_> = counts.map(|(kind, count)| SearchKindCount { kind, count }).collect();
    let wanted = kinds.iter().filter(|row| kind.is_none_or(|kind| kind == row.kind));
    let total = wanted.map(|row| row.count).sum();
    let page = paging.cut(ranking.best.into_sorted_vec());
    let items = page.filter_map(|(_, subject)| item::describe(cluster, subject)).collect();
    Ok(SearchResults { total, kinds, items })
}

fn find_partitions_and_queues(cluster: &Cluster, needle: &Needle, ranking: &mut Ranking) {
    for &id in cluster.listed_partitions() {
        if let Some(found) = needle.find(cluster.partitions.get(id).name.as_str()) {
            ranking.add(Subject::Partition(id), found, Interest::Ordinary);
        }
    }
    for (id, _) in cluster.tree.iter() {
        let path = cluster.tree.path(id).as_str();
        let own_name = path.rsplit('.').next().unwrap_or(path);
        // Every path starts with the root's name, and holds the names of all its ancestors.
        let by_path = || needle.has(b'.').then(|| needle.find(path)).flatten();
        if let Some(found) = needle.find(own_name).or_else(by_path) {
            ranking.add(Subject::Queue(id), found, Interest::Ordinary);
        }
    }
}

/// `text` is part of a key, part of a value, or part of each with `=` between.
fn find_labels(cluster: &Cluster, text: &str, ranking: &mut Ranking) {
    let pair = text.split_once('=');
    let (key_text, value_text) = pair.unwrap_or((text, text));
    let (in_key, in_value) = (Needle::new(key_text.trim()), Needle::new(value_text.trim()));
    for ((key, index), place) in cluster.nodes.labels.keys().zip(0..) {
        match (in_key.find(key.as_str()), pair) {
            (Some(found), None) => ranking.add(Subject::LabelKey(place), found, Interest::Ordinary),
            (None, Some(_)) => continue,
            (None, None) if repeats_node_names(cluster, index) => continue,
            _ => {}
        }
        let interest = if index.fine { Interest::Low } else { Interest::Ordinary };
        index.value_texts().visit_matches(&in_value, |value, found| {
            ranking.add(Subject::LabelValue(place, value), found, interest);
        });
    }
}

/// Whether a key is a host name, going by its first value. Its matches would repeat the nodes'.
fn repeats_node_names(cluster: &Cluster, index: &KeyIndex) -> bool {
    let first = index
        .values
        .iter()
        .next()
        .and_then(|(value, nodes)| Some((value, cluster.nodes.name(NodeId(nodes.min()?))?)));
    index.is_unique()
        && first.is_some_and(|(value, name)| {
            name.strip_prefix(&*value.0)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
}

/// Applications by their id, user or name, and pods as `NAME`, `NAMESPACE/NAME` or `pod/NAME`.
fn find_work(cluster: &Cluster, text: &str, ranking: &mut Ranking) {
    let apps = &cluster.apps;
    let waiting = cluster.shown_as_waiting();
    let interest = |waits| if waits { Interest::Waiting } else { Interest::Ordinary };
    let mut found_apps = Vec::new();
    apps.texts.visit_matches(&Needle::new(text), |id, found| {
        found_apps.push(id);
        ranking.add(Subject::App(AppId(id)), found, interest(waiting.contains(id)));
    });

    let (qualifier, name) = text.split_once('/').unwrap_or(("", text));
    let is_namespace = !qualifier.is_empty() && NamedKind::of(qualifier) != Some(NamedKind::Task);
    let in_namespace = is_namespace.then(|| apps.texts.containing(&format!("{qualifier}/")));
    apps.visit_task_names(&Needle::new(name), |app, place, found| {
        if in_namespace.as_ref().is_some_and(|ids| ids.binary_search(&app.0).is_err()) {
            return;
        }
        if place != NameInApp::Alias {
            let waits = matches!(place, NameInApp::Waiting(_));
            ranking.add(Subject::Pod(app, place), found, interest(waits));
        } else if found.closeness == Closeness::Whole
            && let Err(at) = found_apps.binary_search(&app.0)
        {
            // The whole name of an owner, or of a pod that has ended, leads to its application.
            found_apps.insert(at, app.0);
            ranking.add(Subject::App(app), found, interest(waiting.contains(app.0)));
        }
    });
}
