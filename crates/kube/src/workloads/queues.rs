//! Finds the queue of an application, and checks that its namespace may use that queue.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use allot_core::{Cluster, SpecIssue, join_messages, nearest};
use allot_model::access::is_listed;
use allot_model::format::excerpt;
use allot_model::owner::SchedulerKind;
use allot_model::spec::{AppSpec, ClusterSpec, Config, QueueSpec};
use allot_model::{NameError, QueuePath};
use indexmap::IndexSet;

/// The tag under which placement rules see the namespace.
const NAMESPACE: &str = "namespace";

/// All that decides an application's queue.
#[derive(Clone, Copy)]
pub struct Submission<'a> {
    pub namespace: &'a str,
    /// As [`service_account_user`] gives it.
    pub user: &'a str,
    /// The queue that its pods name.
    pub named_queue: Option<&'a str>,
}

/// Why none of an application's pods may start. The message goes into their conditions.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("Its queue {0}")]
    InvalidQueueName(NameError),
    #[error("Queue {0} has children; pods go in a leaf")]
    NotLeaf(QueuePath),
    #[error(
        "Queue `{}` does not exist{}",
        excerpt(path.as_str()),
        similar.as_ref().map(|similar| format!("; did you mean {similar}?")).unwrap_or_default()
    )]
    UnknownQueue { path: QueuePath, similar: Option<String> },
    #[error(transparent)]
    InvalidNamespace(NameError),
    #[error("It names no queue, and {0} has children; pods go in a leaf")]
    NamespaceQueueNotLeaf(QueuePath),
    #[error("It names no queue, and {}", join_messages(.0))]
    CreateQueue(Vec<SpecIssue>),
    /// `inherited_from` is the ancestor whose ACL applies, if the queue has none of its own.
    #[error(
        "Queue {queue} does not admit namespace `{namespace}`: {} does not list it",
        inherited_from.as_ref().map_or("its ACL".into(), |parent| format!("the ACL of {parent}"))
    )]
    Acl { queue: QueuePath, namespace: String, inherited_from: Option<QueuePath> },
    #[error("Its {0}")]
    InvalidApp(SpecIssue),
}

/// An index of the configured queues. Those made for namespaces are not in it.
pub struct QueueResolver {
    config: Config,
    /// The root, and every queue that has children or a template for them.
    parents: HashSet<QueuePath>,
    /// In the order of the configuration.
    leaves: IndexSet<QueuePath>,
    /// Each leaf by the last part of its path; `None` where several leaves share that.
    by_name: HashMap<String, Option<QueuePath>>,
    /// A cluster with this configuration and nothing else, for pods that are read before their own
    /// cluster is built. `None` if the configuration is invalid.
    configured: OnceLock<Option<Cluster>>,
}

impl Submission<'_> {
    /// An application of this submitter, with no tasks.
    pub fn app_spec(&self, id: impl Into<String>, queue: QueuePath) -> AppSpec {
        let tags = [(NAMESPACE.into(), self.namespace.into())].into();
        AppSpec { user: self.user.into(), tags, ..AppSpec::new(id, queue) }
    }

    pub fn check_acl(&self, cluster: &Cluster, queue: &QueuePath) -> Result<(), Rejection> {
        let Some((holder, acl)) = cluster.acl_of(queue) else { return Ok(()) };
        if acl.admits_namespace(self.namespace) || is_listed(&acl.users, self.user) {
            return Ok(());
        }
        let inherited_from = (holder != queue).then(|| holder.clone());
        let (queue, namespace) = (queue.clone(), self.namespace.into());
        Err(Rejection::Acl { queue, namespace, inherited_from })
    }
}

/// The user that placement rules and ACLs see. An empty `account` is the namespace's default one.
pub fn service_account_user(namespace: &str, account: &str) -> String {
    let account = if account.is_empty() { "default" } else { account };
    format!("system:serviceaccount:{namespace}:{account}")
}

impl Default for QueueResolver {
    fn default() -> Self {
        Self::new(&Config::default())
    }
}

impl QueueResolver {
    pub fn new(config: &Config) -> Self {
        let queues: Vec<_> =
            config.queues.iter().filter(|queue| !queue.automatic).cloned().collect();
        let paths = || queues.iter().map(|queue| queue.path.clone());
        let with_template = queues.iter().filter(|queue| queue.policy.template.is_some());
        let parents = paths().filter_map(|path| path.parent()).chain([QueuePath::root()]);
        let parents: HashSet<_> =
            parents.chain(with_template.map(|queue| queue.path.clone())).collect();
        let leaves: IndexSet<_> = paths().filter(|path| !parents.contains(path)).collect();
        let mut by_name = HashMap::new();
        for leaf in &leaves {
            let entry = by_name.entry(leaf.name().to_owned());
            entry.and_modify(|only| *only = None).or_insert(Some(leaf.clone()));
        }
        let (partitions, placement) = (config.partitions.clone(), config.placement.clone());
        let (owner, partition_by) = (config.owner, config.partition_by.clone());
        let config =
            Config { owner, partitions, partition_by, queues, placement, ..Config::default() };
        Self { config, parents, leaves, by_name, configured: OnceLock::new() }
    }

    /// Whether YuniKorn's placement rules, and not this resolver, choose the queues of pods.
    pub(crate) fn is_for_yunikorn(&self) -> bool {
        self.config.owner.name == SchedulerKind::YuniKorn
    }

    /// Whether `path` is a configured leaf.
    pub fn is_leaf(&self, path: &QueuePath) -> bool {
        self.leaves.contains(path)
    }

    /// Whether `path` is the root, or has configured children or a template for them.
    pub fn is_parent(&self, path: &QueuePath) -> bool {
        self.parents.contains(path)
    }

    /// The leaf queue of new work: the one that its pods name, else the one that a placement rule
    /// gives, else its namespace's own, which is created if need be. The ACL of a queue that exists
    /// is left to [`Submission::check_acl`].
    pub fn place(&self, cluster: &mut Cluster, work: &Submission) -> Result<QueuePath, Rejection> {
        if let Some(path) = self.chosen(cluster, work)? {
            return Ok(path);
        }
        if let Some(leaf) = self.leaf_named(work.namespace) {
            return Ok(leaf.clone());
        }
        let path = QueuePath::root().child(work.namespace).map_err(Rejection::InvalidNamespace)?;
        if self.parents.contains(&path) {
            return Err(Rejection::NamespaceQueueNotLeaf(path));
        }
        if !cluster.is_leaf(&path) {
            work.check_acl(cluster, &path)?;
            // Beside configured queues it gets access to no named partition. Otherwise a pod could
            // evade their quotas by leaving out its queue label.
            let access = (!self.leaves.is_empty()).then(Vec::new);
            let queue = QueueSpec { automatic: true, access, ..QueueSpec::new(path.clone()) };
            cluster.put_queues(vec![queue]).map_err(Rejection::CreateQueue)?;
        }
        Ok(path)
    }

    /// The leaf queue of pods that another scheduler has, and that so cannot be rejected. It is as
    /// by [`Self::place`], but a name that finds no queue is ignored.
    pub fn of_existing(&self, work: &Submission) -> Result<QueuePath, NameError> {
        let is_open = work.named_queue.is_none() && self.config.placement.is_empty();
        if is_open || self.config.queues.is_empty() {
            return self.of_namespace(work.namespace);
        }
        let build = || {
            Cluster::build(ClusterSpec { config: self.config.clone(), ..Default::default() }).ok()
        };
        let chosen = match self.configured.get_or_init(build) {
            Some(cluster) => self.chosen(cluster, work).ok().flatten(),
            None => work.named_queue.and_then(|name| self.leaf(name)),
        };
        chosen.map_or_else(|| self.of_namespace(work.namespace), Ok)
    }

    /// The leaf that has a namespace's quotas. It fails only if that would lie too deep.
    pub fn of_namespace(&self, namespace: &str) -> Result<QueuePath, NameError> {
        if let Some(leaf) = self.leaf(namespace) {
            return Ok(leaf);
        }
        // A parent holds no work, so a namespace that has a parent's name goes below it.
        let mut path = QueuePath::root();
        while self.parents.contains(&path) {
            path = path.child(namespace)?;
        }
        Ok(path)
    }

    /// The queue to make at `path`, from its parent's template; `None` if it is configured.
    pub fn automatic(&self, path: &QueuePath) -> Option<QueueSpec> {
        if self.leaves.contains(path) || self.parents.contains(path) {
            return None;
        }
        let parent = path.parent()?;
        let parent = self.config.queues.iter().find(|queue| queue.path == parent);
        let template = parent.and_then(|parent| parent.policy.template.as_deref());
        let mut queue = template.cloned().unwrap_or_else(|| QueueSpec::new(path.clone()));
        queue.policy.template = None;
        Some(QueueSpec { path: path.clone(), automatic: true, ..queue })
    }

    /// The leaf that the pods or a placement rule name, if either does.
    pub(crate) fn chosen(
        &self,
        cluster: &Cluster,
        work: &Submission,
    ) -> Result<Option<QueuePath>, Rejection> {
        let named = work.named_queue.map(|name| self.parse_name(cluster, name)).transpose()?;
        let is_named = named.is_some();
        let path = cluster.queue_of(&work.app_spec("", named.unwrap_or_else(QueuePath::root)));
        if path == QueuePath::root() && !is_named {
            return Ok(None);
        }
        if path != QueuePath::root() && cluster.is_leaf(&path) {
            return Ok(Some(path));
        }
        if self.parents.contains(&path) {
            return Err(Rejection::NotLeaf(path));
        }
        let similar = nearest(path.as_str(), self.leaves.iter().map(QueuePath::as_str));
        Err(Rejection::UnknownQueue { similar: similar.map(Into::into), path })
    }

    /// Reads `name` as a path, or, if no leaf has that path, as the name of the only leaf so called.
    fn parse_name(&self, cluster: &Cluster, name: &str) -> Result<QueuePath, Rejection> {
        let path = QueuePath::lenient(name).map_err(Rejection::InvalidQueueName)?;
        match self.leaf_named(name) {
            Some(leaf) if !cluster.is_leaf(&path) => Ok(leaf.clone()),
            _ => Ok(path),
        }
    }

    /// The configured leaf that has `name` as its path, else the only one that has it as its name.
    fn leaf(&self, name: &str) -> Option<QueuePath> {
        let by_path = QueuePath::lenient(name).ok().filter(|path| self.leaves.contains(path));
        by_path.or_else(|| self.leaf_named(name).cloned())
    }

    fn leaf_named(&self, name: &str) -> Option<&QueuePath> {
        self.by_name.get(name)?.as_ref()
    }
}
