//! The routes about the configuration, the store, and who may do what.

use allot_model::access::Role::Admin;
use allot_model::admin::Batch;
use allot_model::report::{
    AuditList, Configuration, NewToken, OverrideList, TokenList, TokenRequest, VersionDetail,
    VersionList, WhoAmI,
};
use axum::http::Method;

use super::Handler::Snapshot;
use super::{AsyncHandler, BodySpec, Handler, Route};
use crate::Rule::{Needs, Read};
use crate::api::openapi::describe;
use crate::api::parameter_sets::{FILE_NAME, LIST};
use crate::api::{access, admin};

pub(super) const ROUTES: &[Route] = &[
    Route {
        path: "/admin/edits",
        id: "edit",
        summary: "Change labels, partitions and queues: all of a batch's edits, or none",
        rule: Needs(Admin),
        parameters: &[admin::DRY_RUN],
        body: Some(describe::<admin::EditOutcome>),
        handler: Handler::Edit(
            AsyncHandler {
                method: Method::POST,
                request_body: Some(describe::<Batch>),
                statuses: &[200],
                run: |call| Box::pin(admin::edit(call)),
            },
            BodySpec {
                about: "A batch of edits.",
                media_types: &["application/json"],
                max_mebibytes: admin::MAX_MEBIBYTES,
            },
        ),
    },
    Route {
        path: "/admin/config",
        id: "config",
        summary: "The configuration as an `allot.yaml`, with its version as the `ETag`",
        rule: Needs(Admin),
        parameters: &[admin::CONFIG],
        body: Some(describe::<Configuration>),
        handler: Handler::Writer(AsyncHandler::get(|call| Box::pin(admin::config(call)))),
    },
    Route {
        path: "/admin/config",
        id: "putConfig",
        summary: "Replace the configuration with a file's; 412 if `If-Match` is outdated",
        rule: Needs(Admin),
        parameters: &[admin::FILE, &[FILE_NAME], admin::DRY_RUN],
        body: Some(describe::<admin::EditOutcome>),
        handler: Handler::Edit(
            AsyncHandler {
                method: Method::PUT,
                request_body: None,
                statuses: &[200],
                run: |call| Box::pin(admin::put_config(call)),
            },
            BodySpec {
                about: "A whole `allot.yaml`, `capacity-scheduler.xml` or `queues.yaml`.",
                media_types: &["application/json", "application/yaml", "application/xml"],
                max_mebibytes: admin::MAX_MEBIBYTES,
            },
        ),
    },
    Route {
        path: "/admin/versions",
        id: "versions",
        summary: "Who changed what and when, the newest first",
        rule: Needs(Admin),
        parameters: &[LIST],
        body: Some(describe::<VersionList>),
        handler: Handler::Writer(AsyncHandler::get(|call| Box::pin(admin::versions(call)))),
    },
    Route {
        path: "/admin/versions/{number}",
        id: "version",
        summary: "One version, and how it differs from the one before",
        rule: Needs(Admin),
        parameters: &[admin::NODES],
        body: Some(describe::<VersionDetail>),
        handler: Handler::Writer(AsyncHandler::get(|call| Box::pin(admin::version(call)))),
    },
    Route {
        path: "/admin/overrides",
        id: "overrides",
        summary: "What admins have set on nodes, registered or not",
        rule: Needs(Admin),
        parameters: &[LIST],
        body: Some(describe::<OverrideList>),
        handler: Snapshot(admin::overrides),
    },
    Route {
        path: "/admin/backup",
        id: "backup",
        summary: "The whole store, of every cluster, as one SQLite file; 409 without `--data`",
        rule: Needs(Admin),
        parameters: &[],
        body: None,
        handler: Handler::Server(AsyncHandler::get(|request| Box::pin(admin::backup(request)))),
    },
    Route {
        path: "/whoami",
        id: "whoAmI",
        summary: "Whom the server takes this request to be from; 401 if its token is not good",
        rule: Read,
        parameters: &[],
        body: Some(describe::<WhoAmI>),
        handler: Handler::Server(AsyncHandler::get(|request| Box::pin(access::who_am_i(request)))),
    },
    Route {
        path: "/admin/tokens",
        id: "tokens",
        summary: "The tokens that have not been revoked, without their secrets; not paged",
        rule: Needs(Admin),
        parameters: &[],
        body: Some(describe::<TokenList>),
        handler: Handler::Server(AsyncHandler::get(|request| Box::pin(access::tokens(request)))),
    },
    Route {
        path: "/admin/tokens",
        id: "createToken",
        summary: "Make a token; its secret is in this answer and no other",
        rule: Needs(Admin),
        parameters: &[],
        body: Some(describe::<NewToken>),
        handler: Handler::Server(AsyncHandler {
            method: Method::POST,
            request_body: Some(describe::<TokenRequest>),
            statuses: &[201],
            run: |request| Box::pin(access::create_token(request)),
        }),
    },
    Route {
        path: "/admin/tokens/{id}",
        id: "revokeToken",
        summary: "End a token, and the sign-ins and streams that it began",
        rule: Needs(Admin),
        parameters: &[],
        body: None,
        handler: Handler::Server(AsyncHandler {
            method: Method::DELETE,
            request_body: None,
            statuses: &[204],
            run: |request| Box::pin(access::revoke_token(request)),
        }),
    },
    Route {
        path: "/admin/audit",
        id: "audit",
        summary: "The matching changes and refused changes, the newest first",
        rule: Needs(Admin),
        parameters: &[access::AUDIT_FILTER, LIST],
        body: Some(describe::<AuditList>),
        handler: Handler::Server(AsyncHandler::get(|request| Box::pin(access::audit(request)))),
    },
];
