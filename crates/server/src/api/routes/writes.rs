//! The routes by which applications and nodes come and go.

use allot_model::access::Role::{Admin, Submitter};
use allot_model::body;
use allot_model::report::{AppRow, Cancelled, Heartbeat, NodeRow};
use axum::http::Method;

use super::{AsyncHandler, Handler, Route};
use crate::Rule::Needs;
use crate::api::openapi::describe;
use crate::api::parameter::{Parameter, ParameterType};
use crate::api::parameter_sets::{HEARTBEAT, OUTCOME};
use crate::api::writes;

pub(super) const ROUTES: &[Route] = &[
    Route {
        path: "/apps",
        id: "submit",
        summary: "Submit an application: 201, or 200 if that very one is there already",
        rule: Needs(Submitter),
        parameters: &[],
        body: Some(describe::<AppRow>),
        handler: Handler::Writer(AsyncHandler {
            method: Method::POST,
            request_body: Some(describe::<body::Application>),
            statuses: &[201, 200],
            run: |call| Box::pin(writes::submit(call)),
        }),
    },
    Route {
        path: "/apps/{id}",
        id: "removeApp",
        summary: "Free all that an application holds, and forget it",
        rule: Needs(Submitter),
        parameters: &[],
        body: None,
        handler: Handler::Writer(AsyncHandler {
            method: Method::DELETE,
            request_body: None,
            statuses: &[204],
            run: |call| Box::pin(writes::remove_app(call)),
        }),
    },
    Route {
        path: "/apps/{id}/requests/{name}",
        id: "request",
        summary: "Ask for more tasks under a name; the same request again adds nothing",
        rule: Needs(Submitter),
        parameters: &[],
        body: Some(describe::<AppRow>),
        handler: Handler::Writer(AsyncHandler {
            method: Method::PUT,
            request_body: Some(describe::<body::Tasks>),
            statuses: &[200],
            run: |call| Box::pin(writes::request(call)),
        }),
    },
    Route {
        path: "/apps/{id}/requests/{name}/cancel",
        id: "cancel",
        summary: "Withdraw a request's waiting tasks",
        rule: Needs(Submitter),
        parameters: &[&[Parameter::new("count", ParameterType::Count, "How many; all if unset.")]],
        body: Some(describe::<Cancelled>),
        handler: Handler::Writer(AsyncHandler {
            method: Method::POST,
            request_body: None,
            statuses: &[200],
            run: |call| Box::pin(writes::cancel(call)),
        }),
    },
    Route {
        path: "/apps/{id}/heartbeat",
        id: "heartbeat",
        summary: "Renew an application's lease, and get its tasks and its events since a cursor",
        rule: Needs(Submitter),
        parameters: &[HEARTBEAT],
        body: Some(describe::<Heartbeat>),
        handler: Handler::Writer(AsyncHandler {
            method: Method::POST,
            request_body: None,
            statuses: &[200],
            run: |call| Box::pin(writes::heartbeat(call)),
        }),
    },
    Route {
        path: "/apps/{id}/tasks/{task}/release",
        id: "release",
        summary: "End one task, by its number; one that has ended already is no error",
        rule: Needs(Submitter),
        parameters: &[OUTCOME],
        body: None,
        handler: Handler::Writer(AsyncHandler {
            method: Method::POST,
            request_body: None,
            statuses: &[204],
            run: |call| Box::pin(writes::release(call)),
        }),
    },
    Route {
        path: "/apps/{id}/finish",
        id: "finish",
        summary: "End an application: free all that it holds, and keep its record",
        rule: Needs(Submitter),
        parameters: &[OUTCOME],
        body: Some(describe::<AppRow>),
        handler: Handler::Writer(AsyncHandler {
            method: Method::POST,
            request_body: None,
            statuses: &[200],
            run: |call| Box::pin(writes::finish(call)),
        }),
    },
    Route {
        path: "/nodes/{name}",
        id: "putNode",
        summary: "Add a node, or replace the one of that name",
        rule: Needs(Admin),
        parameters: &[],
        body: Some(describe::<NodeRow>),
        handler: Handler::Writer(AsyncHandler {
            method: Method::PUT,
            request_body: Some(describe::<body::Node>),
            statuses: &[200],
            run: |call| Box::pin(writes::put_node(call)),
        }),
    },
    Route {
        path: "/nodes/{name}",
        id: "removeNode",
        summary: "Remove a node; its tasks wait again",
        rule: Needs(Admin),
        parameters: &[],
        body: None,
        handler: Handler::Writer(AsyncHandler {
            method: Method::DELETE,
            request_body: None,
            statuses: &[204],
            run: |call| Box::pin(writes::remove_node(call)),
        }),
    },
];
