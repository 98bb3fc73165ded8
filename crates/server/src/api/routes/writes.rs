//! The routes by which applications and nodes come and go.

use allot_model::body;
use allot_model::report::{AppRow, CancelResponse, HeartbeatResponse, NodeRow};

use super::{ADMIN, DELETE, POST, PUT, Route, SUBMITTER};
use crate::api::parameter::count;
use crate::api::parameter_sets::{HEARTBEAT, OUTCOME};
use crate::api::writes::{
    cancel, finish, heartbeat, put_node, release, remove_app, remove_node, request, submit,
};

pub(super) const ROUTES: &[Route] = &[
    Route::new(POST, "/apps", "submit", SUBMITTER, scheduled!(submit))
        .summary("Submit an application: 201, or 200 if that very one is there already")
        .accepts::<body::Application>()
        .returns::<AppRow>()
        .statuses(&[201, 200]),
    Route::new(DELETE, "/apps/{id}", "removeApp", SUBMITTER, scheduled!(remove_app))
        .summary("Free all that an application holds, and forget it")
        .statuses(&[204]),
    Route::new(PUT, "/apps/{id}/requests/{name}", "request", SUBMITTER, scheduled!(request))
        .summary("Ask for more tasks under a name; the same request again adds nothing")
        .accepts::<body::TaskRequest>()
        .returns::<AppRow>(),
    Route::new(POST, "/apps/{id}/requests/{name}/cancel", "cancel", SUBMITTER, scheduled!(cancel))
        .summary("Withdraw a request's waiting tasks")
        .parameters(&[&[count("count", "How many; all if unset.")]])
        .returns::<CancelResponse>(),
    Route::new(POST, "/apps/{id}/heartbeat", "heartbeat", SUBMITTER, scheduled!(heartbeat))
        .summary("Renew an application's lease, and get its tasks and its events since a cursor")
        .parameters(&[HEARTBEAT])
        .returns::<HeartbeatResponse>(),
    Route::new(POST, "/apps/{id}/tasks/{task}/release", "release", SUBMITTER, scheduled!(release))
        .summary("End one task, by its number; one that has ended already is no error")
        .parameters(&[OUTCOME])
        .statuses(&[204]),
    Route::new(POST, "/apps/{id}/finish", "finish", SUBMITTER, scheduled!(finish))
        .summary("End an application: free all that it holds, and keep its record")
        .parameters(&[OUTCOME])
        .returns::<AppRow>(),
    Route::new(PUT, "/nodes/{name}", "putNode", ADMIN, scheduled!(put_node))
        .summary("Add a node, or replace the one of that name")
        .accepts::<body::Node>()
        .returns::<NodeRow>(),
    Route::new(DELETE, "/nodes/{name}", "removeNode", ADMIN, scheduled!(remove_node))
        .summary("Remove a node; its tasks wait again")
        .statuses(&[204]),
];
