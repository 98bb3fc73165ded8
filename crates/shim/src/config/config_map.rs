//! Watches and writes the ConfigMap in which replicas share their configuration.

use std::collections::BTreeMap;

use allot_kube::api_types;
use allot_kube::client::{ApiRequest, WatchSpec, object_path};
use allot_kube::objects::schema::{ObjectMeta, empty_if_null};
use allot_kube::watcher::{EventHandler, Watcher};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::connection::worker::Worker;
use crate::{ConfigMapError, WriteError};

/// The keys under which a ConfigMap may hold the configuration; the first that it has counts.
pub(super) const CONFIG_KEYS: [&str; 3] = ["allot.yaml", "queues.yaml", "capacity-scheduler.xml"];

api_types! {
    struct ConfigMap {
        metadata: ObjectMeta,
        data: BTreeMap<String, String>,
    }
}

/// The entry of the ConfigMap that holds the configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigFile {
    pub name: String,
    pub text: String,
}

/// Makes `text` the only configuration in the ConfigMap, if that is still at resource `version`.
pub(crate) async fn write(
    worker: &Worker,
    text: String,
    version: Option<String>,
) -> Result<(), WriteError> {
    let name = worker.options.config_map.as_ref().ok_or(WriteError::NoConfigMap)?;
    let config_map = format!("{}/{name}", worker.namespace);
    let Some(version) = version else { return Err(WriteError::ConfigMapUnread(config_map)) };
    let mut data: Map<_, _> =
        CONFIG_KEYS.into_iter().map(|key| (key.into(), Value::Null)).collect();
    data.insert(CONFIG_KEYS[0].into(), text.into());
    let patch = json!({"metadata": {"resourceVersion": version}, "data": data});
    let request =
        ApiRequest::merge_patch(object_path(&worker.namespace, "configmaps", name), &patch);
    match worker.api().call("patch its ConfigMap", request).await {
        Ok(_) => Ok(()),
        Err(error) if error.status() == Some(409) => Err(WriteError::ConfigMapConflict(config_map)),
        Err(error) => Err(WriteError::PatchConfigMap { config_map, source: error.into() }),
    }
}

/// `None` if no ConfigMap holds the configuration.
pub(crate) fn watcher(worker: &Worker) -> Option<Watcher<'_>> {
    let name = worker.options.config_map.clone()?;
    let spec = WatchSpec {
        namespace: Some(worker.namespace.clone()),
        fields: Some(format!("metadata.name={name}")),
        ..WatchSpec::all("configmaps")
    };
    let name = format!("{}/{name}", worker.namespace);
    Some(Watcher::new(spec, ConfigMapHandler { worker, name, listed: None }))
}

struct ConfigMapHandler<'a> {
    worker: &'a Worker,
    /// As `namespace/name`.
    name: String,
    /// The ConfigMap, once the list in progress has shown it.
    listed: Option<ConfigMap>,
}

impl ConfigMapHandler<'_> {
    fn publish(&self, map: Option<ConfigMap>) {
        let (updates, name) = (&self.worker.updates, self.name.clone());
        let Some(ConfigMap { metadata, mut data }) = map else {
            return updates.push_config(None, Err(ConfigMapError::Missing(name)));
        };
        let entry = CONFIG_KEYS.into_iter().find_map(|key| data.remove_entry(key));
        let file = entry.map(|(name, text)| ConfigFile { name, text });
        let version = Some(metadata.resource_version);
        updates.push_config(version, file.ok_or(ConfigMapError::NoKnownKey(name)));
    }
}

impl EventHandler for ConfigMapHandler<'_> {
    fn put(&mut self, object: &RawValue) {
        self.publish(Some(serde_json::from_str(object.get()).unwrap_or_default()));
    }

    fn remove(&mut self, _: &RawValue) {
        self.publish(None);
    }

    fn begin_relist(&mut self) {
        self.listed = None;
    }

    fn add_listed(&mut self, object: &RawValue) {
        self.listed = Some(serde_json::from_str(object.get()).unwrap_or_default());
    }

    fn finish_relist(&mut self) {
        let listed = self.listed.take();
        self.publish(listed);
    }
}
