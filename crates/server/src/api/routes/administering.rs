//! The routes about the configuration, the store, and who may do what.

use allot_model::access::Role::Admin;
use allot_model::admin::Batch;
use allot_model::report::{
    AuditList, Configuration, NewToken, OverrideList, TokenList, TokenRequest, VersionDetail,
    VersionList, WhoAmI,
};
use axum::http::Method;

use super::Answer::OfOne;
use super::{Answer, Route, Takes, Write};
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
        body: Some(describe::<admin::Outcome>),
        answer: Answer::Edit(
            Write {
                method: Method::POST,
                takes: Some(describe::<Batch>),
                statuses: &[200],
                run: |call| Box::pin(admin::edit(call)),
            },
            Takes {
                about: "A batch of edits.",
                media_types: &["application/json"],
                most_mebibytes: admin::MOST_MEBIBYTES,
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
        answer: Answer::Write(Write::get(|call| Box::pin(admin::config(call)))),
    },
    Route {
        path: "/admin/config",
        id: "putConfig",
        summary: "Replace the configuration with a file's; 412 if `If-Match` is outdated",
        rule: Needs(Admin),
        parameters: &[admin::FILE, &[FILE_NAME], admin::DRY_RUN],
        body: Some(describe::<admin::Outcome>),
        answer: Answer::Edit(
            Write {
                method: Method::PUT,
                takes: None,
                statuses: &[200],
                run: |call| Box::pin(admin::put_config(call)),
            },
            Takes {
                about: "A whole `allot.yaml`, `capacity-scheduler.xml` or `queues.yaml`.",
                media_types: &["application/json", "application/yaml", "application/xml"],
                most_mebibytes: admin::MOST_MEBIBYTES,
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
        answer: Answer::Write(Write::get(|call| Box::pin(admin::versions(call)))),
    },
    Route {
        path: "/admin/versions/{number}",
        id: "version",
        summary: "One version, and how it differs from the one before",
        rule: Needs(Admin),
        parameters: &[admin::NODES],
        body: Some(describe::<VersionDetail>),
        answer: Answer::Write(Write::get(|call| Box::pin(admin::version(call)))),
    },
    Route {
        path: "/admin/overrides",
        id: "overrides",
        summary: "What admins have set on nodes, registered or not",
        rule: Needs(Admin),
        parameters: &[LIST],
        body: Some(describe::<OverrideList>),
        answer: OfOne(admin::overrides),
    },
    Route {
        path: "/admin/backup",
        id: "backup",
        summary: "The whole store, of every cluster, as one SQLite file; 409 without `--data`",
        rule: Needs(Admin),
        parameters: &[],
        body: None,
        answer: Answer::OfServer(Write::get(|errand| Box::pin(admin::backup(errand)))),
    },
    Route {
        path: "/whoami",
        id: "whoAmI",
        summary: "Whom the server takes this request to be from; 401 if its token is not good",
        rule: Read,
        parameters: &[],
        body: Some(describe::<WhoAmI>),
        answer: Answer::OfServer(Write::get(|errand| Box::pin(access::who_am_i(errand)))),
    },
    Route {
        path: "/admin/tokens",
        id: "tokens",
        summary: "The tokens that have not been revoked, without their secrets; not paged",
        rule: Needs(Admin),
        parameters: &[],
        body: Some(describe::<TokenList>),
        answer: Answer::OfServer(Write::get(|errand| Box::pin(access::tokens(errand)))),
    },
    Route {
        path: "/admin/tokens",
        id: "createToken",
        summary: "Make a token; its secret is in this answer and no other",
        rule: Needs(Admin),
        parameters: &[],
        body: Some(describe::<NewToken>),
        answer: Answer::OfServer(Write {
            method: Method::POST,
            takes: Some(describe::<TokenRequest>),
            statuses: &[201],
            run: |errand| Box::pin(access::create_token(errand)),
        }),
    },
    Route {
        path: "/admin/tokens/{id}",
        id: "revokeToken",
        summary: "End a token, and the sign-ins and streams that it began",
        rule: Needs(Admin),
        parameters: &[],
        body: None,
        answer: Answer::OfServer(Write {
            method: Method::DELETE,
            takes: None,
            statuses: &[204],
            run: |errand| Box::pin(access::revoke_token(errand)),
        }),
    },
    Route {
        path: "/admin/audit",
        id: "audit",
        summary: "The matching changes and refused changes, the newest first",
        rule: Needs(Admin),
        parameters: &[access::AUDIT_FILTER, LIST],
        body: Some(describe::<AuditList>),
        answer: Answer::OfServer(Write::get(|errand| Box::pin(access::audit(errand)))),
    },
];
