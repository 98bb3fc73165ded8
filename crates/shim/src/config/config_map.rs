//! Watches and writes the ConfigMap in which replicas share their configuration.

use std::rc::Rc;

use allot_kube::client::WatchSpec;
use allot_kube::client::request::{ApiRequest, object_path};
use allot_kube::watcher::{EventHandler, Relist, Watcher};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::connection::worker::Worker;
use crate::informer::schema::ConfigMap;
use crate::{ConfigMapError, WriteError};

/// The keys under which a ConfigMap may hold the configuration; the first that it has counts.
pub(super) const CONFIG_KEYS: [&str; 3] = ["allot.yaml", "queues.yaml", "capacity-scheduler.xml"];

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
pub(crate) fn watcher(worker: &Rc<Worker>) -> Option<Watcher> {
    let name = worker.options.config_map.clone()?;
    let spec = WatchSpec {
        namespace: Some(worker.namespace.clone()),
        fields: Some(format!("metadata.name={name}")),
        ..WatchSpec::all("configmaps")
    };
    Some(Watcher::new(spec, ConfigMapHandler { worker: worker.clone(), name }))
}

struct ConfigMapHandler {
    worker: Rc<Worker>,
    name: String,
}

impl ConfigMapHandler {
    fn publish(&self, map: Option<ConfigMap>) {
        let (updates, name) =
            (&self.worker.updates, format!("{}/{}", self.worker.namespace, self.name));
        let Some(ConfigMap { metadata, mut data }) = map else {
            return updates.push_config(None, Err(ConfigMapError::Missing(name)));
        };
        let entry = CONFIG_KEYS.into_iter().find_map(|key| data.remove_entry(key));
        let file = entry.map(|(name, text)| ConfigFile { name, text });
        updates.push_config(
            Some(metadata.resource_version),
            file.ok_or(ConfigMapError::NoKnownKey(name)),
        );
    }
}

fn config_map(object: &RawValue) -> Option<ConfigMap> {
    Some(serde_json::from_str(object.get()).unwrap_or_default())
}

impl EventHandler for ConfigMapHandler {
    fn put(&mut self, object: &RawValue) {
        self.publish(config_map(object));
    }

    fn remove(&mut self, _: &RawValue) {
        self.publish(None);
    }

    fn begin_relist(&mut self) -> Box<dyn Relist + '_> {
        Box::new(ConfigMapRelist { handler: self, found: None })
    }
}

struct ConfigMapRelist<'a> {
    handler: &'a ConfigMapHandler,
    found: Option<ConfigMap>,
}

impl Relist for ConfigMapRelist<'_> {
    fn add(&mut self, object: &RawValue) {
        self.found = config_map(object);
    }

    fn finish(self: Box<Self>) {
        self.handler.publish(self.found);
    }
}
