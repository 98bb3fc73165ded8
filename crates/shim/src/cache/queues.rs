//! Which queue an application goes in, and whether its namespace may use it.

use std::collections::{HashMap, HashSet};

use allot_core::{Cluster, in_words, nearest};
use allot_model::QueuePath;
use allot_model::access::is_listed;
use allot_model::format::excerpt;
use allot_model::spec::{AppSpec, Config, QueueSpec};

use super::apps::App;

/// The tag by which placement rules know the namespace.
const NAMESPACE: &str = "namespace";

/// What is needed of the configuration to find a queue.
#[derive(Default)]
pub(super) struct QueueResolver {
    leaves: Vec<QueuePath>,
    /// Each leaf by the last part of its path; `None` where several have the same.
    by_name: HashMap<String, Option<QueuePath>>,
    parents: HashSet<QueuePath>,
}

impl QueueResolver {
    pub fn new(config: &Config) -> Self {
        let paths = || config.queues.iter().map(|queue| queue.path.clone());
        let with_template = config.queues.iter().filter(|queue| queue.policy.template.is_some());
        let parents = paths().filter_map(|path| path.parent()).chain([QueuePath::root()]);
        let parents: HashSet<_> =
            parents.chain(with_template.map(|queue| queue.path.clone())).collect();
        let leaves: Vec<_> = paths().filter(|path| !parents.contains(path)).collect();
        let mut by_name = HashMap::new();
        for leaf in &leaves {
            let entry = by_name.entry(leaf.name().to_owned());
            entry.and_modify(|only| *only = None).or_insert(Some(leaf.clone()));
        }
        Self { leaves, by_name, parents }
    }

    /// The leaf for `app`, made now if it is to be its namespace's own.
    pub fn find(&self, cluster: &mut Cluster, app: &App) -> Result<QueuePath, String> {
        let named_queue =
            app.named_queue.as_deref().map(|name| self.parse_name(cluster, name)).transpose()?;
        let path = cluster
            .queue_of(&empty_app_spec(app, named_queue.clone().unwrap_or_else(QueuePath::root)));
        if named_queue.is_none() && path == QueuePath::root() {
            return self.of_namespace(cluster, app);
        }
        if path != QueuePath::root() && cluster.is_leaf(&path) {
            return Ok(path);
        }
        Err(if self.parents.contains(&path) {
            format!("Queue {path} has children; pods go in a leaf")
        } else {
            let like = nearest(path.as_str(), self.leaves.iter().map(QueuePath::as_str));
            let hint = like.map(|like| format!("; did you mean {like}?")).unwrap_or_default();
            format!("Queue `{}` does not exist{hint}", excerpt(path.as_str()))
        })
    }

    /// A path, else the only leaf of that name.
    fn parse_name(&self, cluster: &Cluster, name: &str) -> Result<QueuePath, String> {
        let path = QueuePath::lenient(name).map_err(|cause| format!("Its queue {cause}"))?;
        let same_name = self.by_name.get(name).cloned().flatten();
        Ok(same_name.filter(|_| !cluster.is_leaf(&path)).unwrap_or(path))
    }

    fn of_namespace(&self, cluster: &mut Cluster, app: &App) -> Result<QueuePath, String> {
        let namespace = app.namespace();
        if let Some(Some(leaf)) = self.by_name.get(namespace) {
            return Ok(leaf.clone());
        }
        let path = QueuePath::root().child(namespace).map_err(|cause| cause.to_string())?;
        if self.parents.contains(&path) {
            return Err(format!("It names no queue, and {path} has children; pods go in a leaf"));
        }
        if !cluster.is_leaf(&path) {
            acl_denial(cluster, app, &path).map_or(Ok(()), Err)?;
            // Or leaving out a label would be a way around the quotas of every pool.
            let access = (!self.leaves.is_empty()).then(Vec::new);
            let queue = QueueSpec { automatic: true, access, ..QueueSpec::new(path.clone()) };
            let made = cluster.put_queues(vec![queue]);
            made.map_err(|findings| format!("It names no queue, and {}", in_words(&findings)))?;
        }
        Ok(path)
    }
}

/// Why the ACL of `queue` keeps `app` writes, if it does.
pub(super) fn acl_denial(cluster: &Cluster, app: &App, queue: &QueuePath) -> Option<String> {
    let ((holder, acl), namespace) = (cluster.acl_of(queue)?, app.namespace());
    let whose = if holder == queue { "its ACL".into() } else { format!("the ACL of {holder}") };
    (!acl.admits_namespace(namespace) && !is_listed(&acl.users, &app.user)).then(|| {
        format!("Queue {queue} does not admit namespace `{namespace}`: {whose} does not list it")
    })
}

/// `app` with no tasks.
pub(super) fn empty_app_spec(app: &App, queue: QueuePath) -> AppSpec {
    let tags = [(NAMESPACE.into(), app.namespace().into())].into();
    AppSpec { user: app.user.clone(), tags, ..AppSpec::new(&*app.id, queue) }
}
