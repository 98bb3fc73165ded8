//! The label routes. The router is made from this table, so each has its access checked.

use allot_core::Cluster;
use allot_model::access::Role;
use allot_sources::yarn::admin::{AdminRequestError, LabelRequest, replies};
use axum::http::Method;
use serde_json::Value;

use super::{BASE, YarnParams};
use crate::RequiredAccess;

pub(super) struct Route {
    /// Under [`BASE`].
    pub path: &'static str,
    pub handler: Handler,
}

#[derive(Clone, Copy)]
pub(super) enum Handler {
    /// A GET, for those who may read.
    Read(Read),
    /// A POST, for callers with the role. The function parses the body.
    Write(Role, ParseWrite),
}

type Read = fn(&Cluster, &YarnParams) -> Result<Value, AdminRequestError>;
type ParseWrite = fn(&YarnParams, &[u8]) -> Result<LabelRequest, AdminRequestError>;

const fn get(path: &'static str, read: Read) -> Route {
    Route { path, handler: Handler::Read(read) }
}

const fn post(path: &'static str, parse: ParseWrite) -> Route {
    Route { path, handler: Handler::Write(Role::Admin, parse) }
}

pub(super) const ROUTES: &[Route] = &[
    get("get-node-labels", |cluster, _| Ok(replies::node_labels(cluster))),
    get("get-rm-node-labels", |cluster, _| Ok(replies::rm_node_labels(cluster))),
    get("get-node-to-labels", |cluster, _| Ok(replies::node_to_labels(cluster))),
    get("label-mappings", |cluster, params| Ok(replies::label_mappings(cluster, &params.labels()))),
    get("nodes/{id}/get-labels", |cluster, params| {
        Ok(replies::labels_of(cluster, &params.node.parse()?))
    }),
    post("add-node-labels", |_, body| LabelRequest::add(body)),
    post("remove-node-labels", |params, _| Ok(LabelRequest::Remove(params.labels()))),
    post("replace-node-to-labels", |params, body| {
        LabelRequest::replace(body, params.get(LabelRequest::FAIL_ON_UNKNOWN_NODES) == Some("true"))
    }),
    post("nodes/{id}/replace-labels", |params, _| {
        let nodes = [(params.node.parse()?, params.labels().into_iter().collect())].into();
        Ok(LabelRequest::Replace { nodes, known_nodes_only: false })
    }),
];

impl Route {
    pub fn method(&self) -> Method {
        match self.handler {
            Handler::Read(_) => Method::GET,
            Handler::Write(..) => Method::POST,
        }
    }

    pub fn pattern(&self) -> String {
        format!("{BASE}/{}", self.path)
    }
}

/// Each of YARN's routes: its method, its path with `{id}` for a node, and who may use it.
/// As in YARN, a write without the role is a 401 whether or not its caller is known.
pub fn yarn_routes() -> impl Iterator<Item = (Method, String, RequiredAccess)> {
    ROUTES.iter().map(|route| {
        let access = match route.handler {
            Handler::Read(_) => RequiredAccess::Read,
            Handler::Write(role, _) => RequiredAccess::Needs(role),
        };
        (route.method(), route.pattern(), access)
    })
}
