//! The label routes. The router is made from this table, so none is served without a rule.

use allot_core::Cluster;
use allot_model::access::Role;
use allot_sources::yarn::admin::{Fault, Request, replies};
use axum::http::Method;
use serde_json::Value;

use super::{Asked, BASE};
use crate::Rule;

pub(super) struct Route {
    /// Under [`BASE`].
    pub path: &'static str,
    pub answer: Answer,
}

#[derive(Clone, Copy)]
pub(super) enum Answer {
    /// A GET, for those who may read.
    Read(fn(&Cluster, &Asked) -> Result<Value, Fault>),
    /// A POST with that body, for those who have the role.
    Write(Role, fn(&Asked, &[u8]) -> Result<Request, Fault>),
}

pub(super) const ROUTES: &[Route] = &[
    Route {
        path: "get-node-labels",
        answer: Answer::Read(|cluster, _| Ok(replies::node_labels(cluster))),
    },
    Route {
        path: "get-rm-node-labels",
        answer: Answer::Read(|cluster, _| Ok(replies::rm_node_labels(cluster))),
    },
    Route {
        path: "get-node-to-labels",
        answer: Answer::Read(|cluster, _| Ok(replies::node_to_labels(cluster))),
    },
    Route {
        path: "label-mappings",
        answer: Answer::Read(|cluster, asked| {
            Ok(replies::label_mappings(cluster, &asked.labels()))
        }),
    },
    Route {
        path: "nodes/{id}/get-labels",
        answer: Answer::Read(|cluster, asked| {
            Ok(replies::labels_of(cluster, &asked.node.parse()?))
        }),
    },
    Route { path: "add-node-labels", answer: Answer::Write(Role::Admin, |_, it| Request::add(it)) },
    Route {
        path: "remove-node-labels",
        answer: Answer::Write(Role::Admin, |asked, _| Ok(Request::Remove(asked.labels()))),
    },
    Route {
        path: "replace-node-to-labels",
        answer: Answer::Write(Role::Admin, |asked, body| {
            Request::replace(body, asked.get(Request::FAIL_ON_UNKNOWN_NODES) == Some("true"))
        }),
    },
    Route {
        path: "nodes/{id}/replace-labels",
        answer: Answer::Write(Role::Admin, |asked, _| {
            let nodes = [(asked.node.parse()?, asked.labels().into_iter().collect())].into();
            Ok(Request::Replace { nodes, known_nodes_only: false })
        }),
    },
];

impl Route {
    pub fn method(&self) -> Method {
        match self.answer {
            Answer::Read(_) => Method::GET,
            Answer::Write(..) => Method::POST,
        }
    }

    pub fn pattern(&self) -> String {
        format!("{BASE}/{}", self.path)
    }
}

/// Each of YARN's routes: its method, its path with `{id}` for a node, and who may use it.
/// As in YARN, a write without the role is a 401 whether or not its caller is known.
pub fn yarn_routes() -> impl Iterator<Item = (Method, String, Rule)> {
    ROUTES.iter().map(|route| {
        let rule = match route.answer {
            Answer::Read(_) => Rule::Read,
            Answer::Write(role, _) => Rule::Needs(role),
        };
        (route.method(), route.pattern(), rule)
    })
}
