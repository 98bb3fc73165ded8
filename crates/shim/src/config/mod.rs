//! The configuration in force, and admins' changes, which are made in Kubernetes first.
//!
//! Invariant: a configuration with a fault changes nothing.

pub(crate) mod node_patch;

use std::collections::VecDeque;
use std::sync::Arc;

use allot_core::in_words;
use allot_model::admin::Overrides;
use allot_model::format::{excerpt, printable};
use allot_model::owner::Owner;
use allot_model::report::NodeDifference;
use allot_model::spec::{Config, NodeSpec};
use allot_model::{NodeState, QueuePath};
use allot_sources::files::{body, write};

use crate::cache::Books;
use crate::{Api, NodePatch, partition_label};

pub(crate) struct Settings {
    pub config: Arc<Config>,
    /// The ConfigMap's name, if there is one.
    pub config_map: Option<String>,
    /// What is wrong with its present text.
    fault: Option<String>,
    has_read: bool,
    /// The texts that this replica has written, and has yet to see come back.
    echoes: VecDeque<String>,
}

impl Settings {
    pub fn new(config: Config, config_map: Option<String>) -> Self {
        let (config, echoes) = (Arc::new(config), VecDeque::new());
        Self { config, config_map, fault: None, has_read: false, echoes }
    }

    /// False while the only configuration is a ConfigMap's that cannot be read. To schedule then
    /// would be to schedule with no quota.
    pub fn are_known(&self) -> bool {
        let has_queues = self.config.queues.iter().any(|queue| queue.path != QueuePath::root());
        self.config_map.is_none() || self.has_read || has_queues
    }

    pub fn note(&self) -> Option<String> {
        let (name, fault) = self.config_map.as_ref().zip(self.fault.as_ref())?;
        let outcome = match self.are_known() {
            true => "the last good configuration stays in force",
            false => "nothing is scheduled",
        };
        Some(format!("ConfigMap {name} cannot be used, so {outcome}: {fault}"))
    }

    /// Takes in the ConfigMap's file name and text, or why it has none.
    pub fn take(&mut self, books: &mut Books, file: Result<(String, String), String>) {
        let echo = file.iter().find_map(|(_, text)| self.echoes.iter().position(|it| it == text));
        let outcome = match echo {
            Some(place) => {
                self.echoes.drain(..=place);
                Ok(())
            }
            None => {
                self.echoes.clear();
                file.and_then(|(name, text)| self.read(books, &name, &text))
            }
        };
        self.has_read |= outcome.is_ok();
        self.fault = outcome.err();
        self.note().inspect(|note| tracing::warn!("{}", printable(note)));
    }

    fn read(&mut self, books: &mut Books, name: &str, text: &str) -> Result<(), String> {
        let (config, _) =
            body::configuration(name, text.as_bytes()).map_err(|it| it.to_string())?;
        let partition_by = self.config.partition_by.clone();
        self.put(books, Config { partition_by, ..config }, |_| Ok(()))
    }

    /// Puts `config` in force if it has no fault, and `before` then succeeds.
    fn put(
        &mut self,
        books: &mut Books,
        config: Config,
        before: impl FnOnce(&Config) -> Result<(), String>,
    ) -> Result<(), String> {
        let config = Config { owner: Owner::Allot, ..config };
        if config != *self.config {
            let cluster = books.reconfigured(&config).map_err(|faults| in_words(&faults))?;
            before(&config)?;
            books.adopt(cluster, &config);
            self.config = Arc::new(config);
        }
        Ok(())
    }

    /// Makes an admin's change. Gives what it did to each node, with the way back as its `before`.
    pub fn enact(
        &mut self,
        books: &mut Books,
        api: &dyn Api,
        config: Option<&Config>,
        nodes: &[NodeDifference],
    ) -> Result<Vec<NodeDifference>, String> {
        let (mut done, mut changed) = (Vec::new(), Vec::new());
        for NodeDifference { name, after, .. } in nodes {
            let node = books.cluster.report_of(name);
            let node = node.ok_or_else(|| format!("Kubernetes has no node `{}`", excerpt(name)))?;
            let (before, after) = (undoing(&node, after), doing(&node, after));
            if !after.is_empty() {
                changed.push((name.as_str().into(), Some(patched(node, &after))));
                done.push(NodeDifference { name: name.clone(), before, after });
            }
        }
        let patch_all = |side: fn(&NodeDifference) -> &Overrides| match done.is_empty() {
            true => Ok(()),
            false => {
                api.patch_nodes(done.iter().map(|it| (it.name.clone(), patch(side(it)))).collect())
            }
        };
        patch_all(|node| &node.after)?;
        if let Err(cause) = config.map_or(Ok(()), |config| self.write(books, api, config)) {
            return Err(match patch_all(|node| &node.before) {
                Ok(()) => cause,
                Err(more) => format!("{cause}; the nodes stay changed, since {more}"),
            });
        }
        books.take_nodes(changed);
        Ok(done)
    }

    fn write(&mut self, books: &mut Books, api: &dyn Api, config: &Config) -> Result<(), String> {
        let (is_shared, mut written) = (self.config_map.is_some(), None);
        self.put(books, config.clone(), |config| {
            if !is_shared {
                return Ok(());
            }
            let file = write::config(&Config { partition_by: None, ..config.clone() });
            if let Some(lost) = file.lost.first() {
                return Err(format!("the ConfigMap cannot hold {lost}; use `allot convert` first"));
            }
            api.write_config(&file.text).map(|()| written = Some(file.text))
        })?;
        if let Some(text) = written {
            self.echoes.push_back(text);
            (self.has_read, self.fault) = (true, None);
        }
        Ok(())
    }
}

/// The parts of `set` that change `node`.
fn doing(node: &NodeSpec, set: &Overrides) -> Overrides {
    let label = node.labels.get(&partition_label()).map(String::as_str);
    let mut labels = set.labels.clone();
    labels.retain(|key, value| node.labels.get(key) != value.as_ref());
    // The state of a node that is down hides whether it is cordoned.
    let is_change =
        |&it: &bool| node.state != if it { NodeState::Cordoned } else { NodeState::Ready };
    Overrides {
        labels,
        partition: set.partition.clone().filter(|name| Some(name.as_str()) != label),
        unassigned: set.unassigned && label.is_some(),
        cordoned: set.cordoned.filter(is_change),
    }
}

/// What brings `node` back after `set`.
fn undoing(node: &NodeSpec, set: &Overrides) -> Overrides {
    let set = doing(node, set);
    let moves = set.partition.is_some() || set.unassigned;
    let partition = node.labels.get(&partition_label()).and_then(|name| name.parse().ok());
    Overrides {
        labels: set.labels.keys().map(|key| (key.clone(), node.labels.get(key).cloned())).collect(),
        unassigned: moves && partition.is_none(),
        partition: partition.filter(|_| moves),
        cordoned: set.cordoned.map(|it| !it),
    }
}

fn patch(set: &Overrides) -> NodePatch {
    let mut labels = set.labels.clone();
    if set.partition.is_some() || set.unassigned {
        labels.insert(partition_label(), set.partition.as_ref().map(ToString::to_string));
    }
    NodePatch { labels, unschedulable: set.cordoned }
}

/// `node` as the watch is about to show it.
fn patched(node: NodeSpec, set: &Overrides) -> NodeSpec {
    Overrides { labels: patch(set).labels, cordoned: set.cordoned, ..Overrides::default() }
        .apply(node)
}
