//! Finds the queue of an application, and checks that its namespace may use that queue.

use allot_core::{Cluster, SpecIssue, join_messages, nearest};
use allot_kube::objects::queues::QueueIndex;
use allot_model::access::is_listed;
use allot_model::format::excerpt;
use allot_model::spec::{AppSpec, QueueSpec};
use allot_model::{NameError, QueuePath};

use super::apps::App;

/// The tag under which placement rules see the namespace.
const NAMESPACE: &str = "namespace";

type QueueResult = Result<QueuePath, Rejection>;

/// Why none of an application's pods may start. The message goes into their conditions.
#[derive(Debug, thiserror::Error)]
pub(super) enum Rejection {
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

/// Finds the leaf queue for `app`: the one that its pods name, else the one that a placement rule
/// gives, else its namespace's own, which is created if need be.
pub(super) fn resolve(index: &QueueIndex, cluster: &mut Cluster, app: &App) -> QueueResult {
    let named =
        app.named_queue.as_deref().map(|name| parse_name(index, cluster, name)).transpose()?;
    let path =
        cluster.queue_of(&empty_app_spec(app, named.clone().unwrap_or_else(QueuePath::root)));
    if named.is_none() && path == QueuePath::root() {
        return namespace_queue(index, cluster, app);
    }
    if path != QueuePath::root() && cluster.is_leaf(&path) {
        return Ok(path);
    }
    if index.parents.contains(&path) {
        return Err(Rejection::NotLeaf(path));
    }
    let similar = nearest(path.as_str(), index.leaves.iter().map(QueuePath::as_str));
    Err(Rejection::UnknownQueue { similar: similar.map(Into::into), path })
}

/// Reads `name` as a path, or, if no leaf has that path, as the name of the only leaf so called.
fn parse_name(index: &QueueIndex, cluster: &Cluster, name: &str) -> QueueResult {
    let path = QueuePath::lenient(name).map_err(Rejection::InvalidQueueName)?;
    match index.leaf_named(name) {
        Some(leaf) if !cluster.is_leaf(&path) => Ok(leaf.clone()),
        _ => Ok(path),
    }
}

fn namespace_queue(index: &QueueIndex, cluster: &mut Cluster, app: &App) -> QueueResult {
    if let Some(leaf) = index.leaf_named(app.namespace()) {
        return Ok(leaf.clone());
    }
    let path = QueuePath::root().child(app.namespace()).map_err(Rejection::InvalidNamespace)?;
    if index.parents.contains(&path) {
        return Err(Rejection::NamespaceQueueNotLeaf(path));
    }
    if !cluster.is_leaf(&path) {
        check_acl(cluster, app, &path)?;
        // Beside configured queues it gets access to no named partition. Otherwise a pod could
        // evade their quotas by leaving out its queue label.
        let access = (!index.leaves.is_empty()).then(Vec::new);
        let queue = QueueSpec { automatic: true, access, ..QueueSpec::new(path.clone()) };
        cluster.put_queues(vec![queue]).map_err(Rejection::CreateQueue)?;
    }
    Ok(path)
}

pub(super) fn check_acl(cluster: &Cluster, app: &App, queue: &QueuePath) -> Result<(), Rejection> {
    let Some((holder, acl)) = cluster.acl_of(queue) else { return Ok(()) };
    if acl.admits_namespace(app.namespace()) || is_listed(&acl.users, &app.user) {
        return Ok(());
    }
    let inherited_from = (holder != queue).then(|| holder.clone());
    Err(Rejection::Acl { queue: queue.clone(), namespace: app.namespace().into(), inherited_from })
}

/// The spec of `app` without any tasks.
pub(super) fn empty_app_spec(app: &App, queue: QueuePath) -> AppSpec {
    let tags = [(NAMESPACE.into(), app.namespace().into())].into();
    AppSpec { user: app.user.clone(), tags, ..AppSpec::new(&*app.id, queue) }
}
