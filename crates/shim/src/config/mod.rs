//! Holds the configuration in force, and applies admins' changes: to Kubernetes first, and then to
//! the cache.
//!
//! Invariant: an invalid configuration changes nothing.

pub(crate) mod config_map;
pub(crate) mod error;
pub(crate) mod node_patch;

use std::collections::VecDeque;
use std::sync::Arc;

use allot_formats::allot_yaml::write;
use allot_model::admin::Overrides;
use allot_model::format::printable;
use allot_model::owner::SchedulerProfile;
use allot_model::report::NodeDifference;
use allot_model::spec::{Config, NodeSpec};
use allot_model::{LabelKey, NodeState, QueuePath};
use allot_sources::loader;

use crate::cache::Cache;
use crate::{AdminChangeError, ClusterApi, ConfigFile, ConfigMapError, NodePatch, partition_label};

type ChangeResult<T = ()> = Result<T, AdminChangeError>;

pub(crate) struct ConfigState {
    pub config: Arc<Config>,
    pub config_map: Option<String>,
    /// Why the ConfigMap's current content cannot be used.
    error: Option<AdminChangeError>,
    /// Whether the ConfigMap has ever held a usable configuration.
    has_read: bool,
    /// The texts that this replica has written and the watch has not yet shown. When they arrive
    /// they are ignored, so that an earlier write does not undo a later one.
    own_writes: VecDeque<String>,
}

impl ConfigState {
    pub fn new(config: Config, config_map: Option<String>) -> Self {
        let (config, own_writes) = (Arc::new(config), VecDeque::new());
        Self { config, config_map, error: None, has_read: false, own_writes }
    }

    /// False while the only configuration is in a ConfigMap that cannot be read. Scheduling then
    /// would enforce no quota.
    pub fn is_known(&self) -> bool {
        let has_queues = self.config.queues.iter().any(|queue| queue.path != QueuePath::root());
        self.config_map.is_none() || self.has_read || has_queues
    }

    pub fn note(&self) -> Option<String> {
        let (name, error) = self.config_map.as_ref().zip(self.error.as_ref())?;
        let result = match self.is_known() {
            true => "the last good configuration stays in force",
            false => "nothing is scheduled",
        };
        Some(format!("ConfigMap {name} cannot be used, so {result}: {error}"))
    }

    pub fn on_config_map(&mut self, cache: &mut Cache, file: Result<ConfigFile, ConfigMapError>) {
        let own_write =
            file.iter().find_map(|file| self.own_writes.iter().position(|text| *text == file.text));
        let result = match own_write {
            Some(index) => {
                self.own_writes.drain(..=index);
                Ok(())
            }
            None => {
                self.own_writes.clear();
                file.map_err(Into::into).and_then(|file| self.read(cache, file))
            }
        };
        self.has_read |= result.is_ok();
        self.error = result.err();
        self.note().inspect(|note| tracing::warn!("{}", printable(note)));
    }

    fn read(&mut self, cache: &mut Cache, file: ConfigFile) -> ChangeResult {
        let ConfigFile { name, text } = file;
        let (config, _) = loader::configuration(&name, text.as_bytes())?;
        let partition_by = self.config.partition_by.clone();
        self.apply_config(cache, Config { partition_by, ..config }, |_| Ok(()))
    }

    /// Puts `config` in force if it is valid and `before` then succeeds.
    fn apply_config(
        &mut self,
        cache: &mut Cache,
        config: Config,
        before: impl FnOnce(&Config) -> ChangeResult,
    ) -> ChangeResult {
        let config = Config { owner: SchedulerProfile::ALLOT, ..config };
        if config != *self.config {
            let cluster = cache.reconfigured(&config).map_err(AdminChangeError::Invalid)?;
            before(&config)?;
            cache.adopt(cluster, &config);
            self.config = Arc::new(config);
        }
        Ok(())
    }

    /// Applies an admin's change. Returns what changed on each node, with the undo as its `before`.
    pub fn apply_admin_change(
        &mut self,
        cache: &mut Cache,
        api: &dyn ClusterApi,
        config: Option<&Config>,
        nodes: &[NodeDifference],
    ) -> ChangeResult<Vec<NodeDifference>> {
        let (mut done, mut changed) = (Vec::new(), Vec::new());
        for NodeDifference { name, after, .. } in nodes {
            let node = cache.cluster.report_of(name);
            let node = node.ok_or_else(|| AdminChangeError::UnknownNode(name.clone()))?;
            let after = effective_overrides(&node, after);
            let before = inverse_overrides(&node, &after);
            if !after.is_empty() {
                changed.push((name.as_str().into(), Some(patched(node, &after))));
                done.push(NodeDifference { name: name.clone(), before, after });
            }
        }
        let patch_all = |side: fn(&NodeDifference) -> &Overrides| {
            let patches = done.iter().map(|node| (node.name.clone(), patch(side(node))));
            if done.is_empty() { Ok(()) } else { api.patch_nodes(patches.collect()) }
        };
        patch_all(|node| &node.after)?;
        if let Err(cause) = config.map_or(Ok(()), |config| self.write(cache, api, config)) {
            return Err(match patch_all(|node| &node.before) {
                Ok(()) => cause,
                Err(rollback) => AdminChangeError::Rollback { source: cause.into(), rollback },
            });
        }
        cache.update_nodes(changed);
        Ok(done)
    }

    fn write(&mut self, cache: &mut Cache, api: &dyn ClusterApi, config: &Config) -> ChangeResult {
        let (is_shared, mut written) = (self.config_map.is_some(), None);
        self.apply_config(cache, config.clone(), |config| {
            if !is_shared {
                return Ok(());
            }
            let file = write::config(&Config { partition_by: None, ..config.clone() });
            if let Some(lost) = file.lost.first() {
                return Err(AdminChangeError::NotInAllotYaml { setting: lost.to_string() });
            }
            api.write_config(&file.text)?;
            written = Some(file.text);
            Ok(())
        })?;
        if let Some(text) = written {
            self.own_writes.push_back(text);
            (self.has_read, self.error) = (true, None);
        }
        Ok(())
    }
}

/// The parts of `overrides` that would change `node`.
fn effective_overrides(node: &NodeSpec, overrides: &Overrides) -> Overrides {
    let label = node.labels.get(&partition_label()).map(String::as_str);
    let mut labels = overrides.labels.clone();
    labels.retain(|key, value| node.labels.get(key) != value.as_ref());
    // The state of a node that is down hides whether it is cordoned.
    let is_change =
        |&cordon: &bool| node.state != if cordon { NodeState::Cordoned } else { NodeState::Ready };
    Overrides {
        labels,
        partition: overrides.partition.clone().filter(|name| Some(name.as_str()) != label),
        unassigned: overrides.unassigned && label.is_some(),
        cordoned: overrides.cordoned.filter(is_change),
    }
}

/// The overrides that restore `node` after `overrides`, all of which must be effective.
fn inverse_overrides(node: &NodeSpec, overrides: &Overrides) -> Overrides {
    let old_label = |key: &LabelKey| (key.clone(), node.labels.get(key).cloned());
    let moves = overrides.partition.is_some() || overrides.unassigned;
    let partition = node.labels.get(&partition_label()).and_then(|name| name.parse().ok());
    Overrides {
        labels: overrides.labels.keys().map(old_label).collect(),
        unassigned: moves && partition.is_none(),
        partition: if moves { partition } else { None },
        cordoned: overrides.cordoned.map(|cordon| !cordon),
    }
}

fn patch(overrides: &Overrides) -> NodePatch {
    let mut labels = overrides.labels.clone();
    if overrides.partition.is_some() || overrides.unassigned {
        labels.insert(partition_label(), overrides.partition.as_ref().map(ToString::to_string));
    }
    NodePatch { labels, unschedulable: overrides.cordoned }
}

/// `node` as the watch will show it after the patch.
fn patched(node: NodeSpec, overrides: &Overrides) -> NodeSpec {
    let NodePatch { labels, unschedulable: cordoned } = patch(overrides);
    Overrides { labels, cordoned, ..Overrides::default() }.apply(node)
}
