//! Calls of the REST API that tests make and the CLI does not.

use allot_client::{Client, Error};
use allot_model::Params;
use allot_model::body::Node;
use allot_model::query::Paging;
use allot_model::report::{CancelResponse, NodeDetail, NodeRow, WhoAmI};

pub trait ApiExt {
    fn node(&self, name: &str, tasks: Paging) -> Result<NodeDetail, Error>;
    fn put_node(&self, name: &str, node: &Node) -> Result<NodeRow, Error>;
    fn remove_node(&self, name: &str) -> Result<(), Error>;
    fn remove_app(&self, app: &str) -> Result<(), Error>;
    fn cancel(&self, app: &str, request: &str, count: u32) -> Result<u32, Error>;
    fn who_am_i(&self) -> Result<WhoAmI, Error>;
}

impl ApiExt for Client {
    fn node(&self, name: &str, tasks: Paging) -> Result<NodeDetail, Error> {
        let limit = tasks.limit.min(Paging::MAX_LIMIT);
        self.get(&["nodes", name], Params::default().plus("limit", limit))
    }

    fn put_node(&self, name: &str, node: &Node) -> Result<NodeRow, Error> {
        self.put(&["nodes", name], node)
    }

    fn remove_node(&self, name: &str) -> Result<(), Error> {
        self.delete(&["nodes", name])
    }

    fn remove_app(&self, app: &str) -> Result<(), Error> {
        self.delete(&["apps", app])
    }

    fn cancel(&self, app: &str, request: &str, count: u32) -> Result<u32, Error> {
        let route = ["apps", app, "requests", request, "cancel"];
        let reply = self.post(&route, Params::default().plus("count", count));
        reply.map(|CancelResponse { cancelled }| cancelled)
    }

    fn who_am_i(&self) -> Result<WhoAmI, Error> {
        self.get(&["whoami"], Params::default())
    }
}
