//! The routes by which applications and nodes come and go.

use allot_model::access::Role::{Admin, Submitter};
use allot_model::body;
use allot_model::report::{AppRow, Cancelled, Heartbeat, NodeRow};
use axum::http::Method;

use super::{Handler, Route};
use crate::Rule::Needs;
use crate::api::parameter::{Parameter, ParameterType};
use crate::api::parameter_sets::{HEARTBEAT, OUTCOME};
use crate::api::writes;

pub(super) const ROUTES: &[Route] = &[
    Route::new(&Method::POST, "/apps", "submit", Needs(Submitter))
        .summary("Submit an application: 201, or 200 if that very one is there already")
        .accepts::<body::Application>()
        .returns::<AppRow>()
        .statuses(&[201, 200])
        .handler(Handler::Scheduled(|call| Box::pin(writes::submit(call)))),
    Route::new(&Method::DELETE, "/apps/{id}", "removeApp", Needs(Submitter))
        .summary("Free all that an application holds, and forget it")
        .statuses(&[204])
        .handler(Handler::Scheduled(|call| Box::pin(writes::remove_app(call)))),
    Route::new(&Method::PUT, "/apps/{id}/requests/{name}", "request", Needs(Submitter))
        .summary("Ask for more tasks under a name; the same request again adds nothing")
        .accepts::<body::Tasks>()
        .returns::<AppRow>()
        .handler(Handler::Scheduled(|call| Box::pin(writes::request(call)))),
    Route::new(&Method::POST, "/apps/{id}/requests/{name}/cancel", "cancel", Needs(Submitter))
        .summary("Withdraw a request's waiting tasks")
        .parameters(&[&[Parameter::new("count", ParameterType::Count, "How many; all if unset.")]])
        .returns::<Cancelled>()
        .handler(Handler::Scheduled(|call| Box::pin(writes::cancel(call)))),
    Route::new(&Method::POST, "/apps/{id}/heartbeat", "heartbeat", Needs(Submitter))
        .summary("Renew an application's lease, and get its tasks and its events since a cursor")
        .parameters(&[HEARTBEAT])
        .returns::<Heartbeat>()
        .handler(Handler::Scheduled(|call| Box::pin(writes::heartbeat(call)))),
    Route::new(&Method::POST, "/apps/{id}/tasks/{task}/release", "release", Needs(Submitter))
        .summary("End one task, by its number; one that has ended already is no error")
        .parameters(&[OUTCOME])
        .statuses(&[204])
        .handler(Handler::Scheduled(|call| Box::pin(writes::release(call)))),
    Route::new(&Method::POST, "/apps/{id}/finish", "finish", Needs(Submitter))
        .summary("End an application: free all that it holds, and keep its record")
        .parameters(&[OUTCOME])
        .returns::<AppRow>()
        .handler(Handler::Scheduled(|call| Box::pin(writes::finish(call)))),
    Route::new(&Method::PUT, "/nodes/{name}", "putNode", Needs(Admin))
        .summary("Add a node, or replace the one of that name")
        .accepts::<body::Node>()
        .returns::<NodeRow>()
        .handler(Handler::Scheduled(|call| Box::pin(writes::put_node(call)))),
    Route::new(&Method::DELETE, "/nodes/{name}", "removeNode", Needs(Admin))
        .summary("Remove a node; its tasks wait again")
        .statuses(&[204])
        .handler(Handler::Scheduled(|call| Box::pin(writes::remove_node(call)))),
];
