//! What a scheduler follows, and where each kind goes.
//!
//! A list takes effect page by page. Until it is whole, the news has trouble or names no leader.

mod intent;
mod pod;
mod pod_affinity;
mod schema;
pub(crate) mod store;
mod volumes;

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Instant;

use allot_kube::client::Interest;
use allot_kube::watcher::{Follower, Keeper, Listing};
use serde_json::value::RawValue;

use self::schema::ConfigMap;
use crate::config::node_patch::CONFIG_KEYS;
use crate::connection::worker::Worker;
use crate::informer::store::{Name, Shelf};

pub(crate) fn followers(worker: &Rc<Worker>) -> Vec<Follower> {
    let config = worker.options.config_map.as_ref().map(|name| {
        let interest = Interest {
            namespace: Some(worker.namespace.clone()),
            fields: Some(format!("metadata.name={name}")),
            ..Interest::all("configmaps")
        };
        Follower::new(interest, Config { worker: worker.clone(), name: name.clone() })
    });
    // Pods come last, so that all that bears on them is known by then.
    let shelves = [
        Shelf::Namespaces,
        Shelf::Volumes,
        Shelf::Claims,
        Shelf::Limits,
        Shelf::Nodes,
        Shelf::Pods,
    ];
    let shelves = shelves.map(|shelf| {
        let mut interest = Interest::all(shelf.resource());
        if shelf == Shelf::Limits {
            (interest.group, interest.is_optional) = ("/apis/storage.k8s.io/v1", true);
        }
        Follower::new(interest, Shelved { worker: worker.clone(), shelf })
    });
    config.into_iter().chain(shelves).collect()
}

struct Shelved {
    worker: Rc<Worker>,
    shelf: Shelf,
}

impl Keeper for Shelved {
    fn put(&mut self, object: &RawValue) {
        self.worker.books.borrow_mut().put(self.shelf, object);
    }

    fn remove(&mut self, object: &RawValue) {
        let mut books = self.worker.books.borrow_mut();
        let name = books.name(object);
        books.remove(self.shelf, &name);
    }

    fn begin_list(&mut self) -> Box<dyn Listing + '_> {
        let unseen = self.worker.books.borrow_mut().names(self.shelf).into_iter().collect();
        Box::new(Stocktaking { of: self, unseen, began: Instant::now() })
    }

    fn deny(&mut self) {
        self.worker.books.borrow_mut().hide_limits();
    }
}

struct Stocktaking<'a> {
    of: &'a Shelved,
    unseen: HashSet<Name>,
    began: Instant,
}

impl Listing for Stocktaking<'_> {
    fn add(&mut self, object: &RawValue) {
        self.unseen.remove(&self.of.worker.books.borrow_mut().put(self.of.shelf, object));
    }

    fn finish(self: Box<Self>) {
        let Shelved { worker, shelf } = self.of;
        self.unseen.iter().for_each(|name| worker.books.borrow_mut().remove(*shelf, name));
        if *shelf == Shelf::Pods {
            worker.mailbox.set_listed(self.began);
        }
    }
}

struct Config {
    worker: Rc<Worker>,
    name: String,
}

impl Config {
    fn post(&self, map: Option<ConfigMap>) {
        let subject = format!("the ConfigMap {}/{}", self.worker.namespace, self.name);
        let Some(ConfigMap { metadata, mut data }) = map else {
            return self.worker.mailbox.post_config(None, Err(format!("{subject} does not exist")));
        };
        let file = CONFIG_KEYS.into_iter().find_map(|key| data.remove_entry(key));
        let lack = || format!("{subject} has none of the keys {}", CONFIG_KEYS.join(", "));
        self.worker.mailbox.post_config(Some(metadata.resource_version), file.ok_or_else(lack));
    }
}

fn config_map(object: &RawValue) -> Option<ConfigMap> {
    Some(serde_json::from_str(object.get()).unwrap_or_default())
}

impl Keeper for Config {
    fn put(&mut self, object: &RawValue) {
        self.post(config_map(object));
    }

    fn remove(&mut self, _: &RawValue) {
        self.post(None);
    }

    fn begin_list(&mut self) -> Box<dyn Listing + '_> {
        Box::new(Search { of: self, found: None })
    }
}

struct Search<'a> {
    of: &'a Config,
    found: Option<ConfigMap>,
}

impl Listing for Search<'_> {
    fn add(&mut self, object: &RawValue) {
        self.found = config_map(object);
    }

    fn finish(self: Box<Self>) {
        self.of.post(self.found);
    }
}
