//! Converts Kubernetes objects, by the rules of the API server and kube-scheduler. It does no I/O.
//!
//! Conversion does not know where an object came from, so files, manifests and a live cluster give
//! the same answers. [`convert`] parses each object on its own, [`cluster`] keeps those that are
//! neither nodes nor pods, and [`resolve`] works out from them what a pod needs of a node.

pub mod budget;
mod classes;
pub mod cluster;
mod constraints;
pub mod convert;
mod devices;
mod error;
pub mod keys;
pub mod kind;
mod node;
pub mod pods;
pub mod resolve;
pub mod schema;
pub mod storage;

use allot_model::{QueuePath, Resources};

pub(crate) use self::constraints::label_selector;
pub use self::error::{ConvertError, FieldError, FieldErrors, InvalidValue};

impl FieldErrors {
    /// Parses a resource list, leaving out the entries that are invalid.
    pub(crate) fn resources(&mut self, list: &schema::ResourceList) -> Resources {
        let amounts = list.iter().filter_map(|(name, quantity)| {
            let resource = self.check("resources", name.parse())?;
            let amount = self.check(name, quantity.amount(&resource))?;
            Some((resource, amount))
        });
        amounts.collect()
    }

    /// Defaults an object's namespace, and checks that it can name a queue.
    pub(crate) fn namespace(&mut self, stated: String) -> String {
        let namespace = if stated.is_empty() { "default".into() } else { stated };
        self.check("namespace", QueuePath::root().child(&namespace));
        namespace
    }
}
