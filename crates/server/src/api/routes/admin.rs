//! The routes about the configuration, the store, and who may do what.

use allot_model::access::Role::Admin;
use allot_model::admin::Batch;
use allot_model::report::{
    AuditList, Configuration, NewToken, OverrideList, TokenList, TokenRequest, VersionDetail,
    VersionList, WhoAmI,
};
use axum::http::Method;

use super::{BodySpec, Handler, Route};
use crate::Rule::{Needs, Read};
use crate::api::parameter_sets::{FILE_NAME, LIST};
use crate::api::{access, admin};

pub(super) const ROUTES: &[Route] = &[
    Route::new(&Method::POST, "/admin/edits", "edit", Needs(Admin))
        .summary("Change labels, partitions and queues: all of a batch's edits, or none")
        .parameters(&[admin::DRY_RUN])
        .accepts::<Batch>()
        .upload(BodySpec {
            about: "A batch of edits.",
            media_types: &["application/json"],
            max_mebibytes: admin::MAX_MEBIBYTES,
        })
        .returns::<admin::EditOutcome>()
        .handler(Handler::Scheduled(|call| Box::pin(admin::edit(call)))),
    Route::new(&Method::GET, "/admin/config", "config", Needs(Admin))
        .summary("The configuration as an `allot.yaml`, with its version as the `ETag`")
        .parameters(&[admin::CONFIG])
        .returns::<Configuration>()
        .handler(Handler::Scheduled(|call| Box::pin(admin::config(call)))),
    Route::new(&Method::PUT, "/admin/config", "putConfig", Needs(Admin))
        .summary("Replace the configuration with a file's; 412 if `If-Match` is outdated")
        .parameters(&[admin::FILE, &[FILE_NAME], admin::DRY_RUN])
        .upload(BodySpec {
            about: "A whole `allot.yaml`, `capacity-scheduler.xml` or `queues.yaml`.",
            media_types: &["application/json", "application/yaml", "application/xml"],
            max_mebibytes: admin::MAX_MEBIBYTES,
        })
        .returns::<admin::EditOutcome>()
        .handler(Handler::Scheduled(|call| Box::pin(admin::put_config(call)))),
    Route::new(&Method::GET, "/admin/versions", "versions", Needs(Admin))
        .summary("Who changed what and when, the newest first")
        .parameters(&[LIST])
        .returns::<VersionList>()
        .handler(Handler::Scheduled(|call| Box::pin(admin::versions(call)))),
    Route::new(&Method::GET, "/admin/versions/{number}", "version", Needs(Admin))
        .summary("One version, and how it differs from the one before")
        .parameters(&[admin::NODES])
        .returns::<VersionDetail>()
        .handler(Handler::Scheduled(|call| Box::pin(admin::version(call)))),
    Route::new(&Method::GET, "/admin/overrides", "overrides", Needs(Admin))
        .summary("What admins have set on nodes, registered or not")
        .parameters(&[LIST])
        .returns::<OverrideList>()
        .handler(Handler::Snapshot(admin::overrides)),
    Route::new(&Method::GET, "/admin/backup", "backup", Needs(Admin))
        .summary("The whole store, of every cluster, as one SQLite file; 409 without `--data`")
        .handler(Handler::Server(|request| Box::pin(admin::backup(request)))),
    Route::new(&Method::GET, "/whoami", "whoAmI", Read)
        .summary("Whom the server takes this request to be from; 401 if its token is not good")
        .returns::<WhoAmI>()
        .handler(Handler::Server(|request| Box::pin(access::who_am_i(request)))),
    Route::new(&Method::GET, "/admin/tokens", "tokens", Needs(Admin))
        .summary("The tokens that have not been revoked, without their secrets; not paged")
        .returns::<TokenList>()
        .handler(Handler::Server(|request| Box::pin(access::tokens(request)))),
    Route::new(&Method::POST, "/admin/tokens", "createToken", Needs(Admin))
        .summary("Make a token; its secret is in this answer and no other")
        .accepts::<TokenRequest>()
        .returns::<NewToken>()
        .statuses(&[201])
        .handler(Handler::Server(|request| Box::pin(access::create_token(request)))),
    Route::new(&Method::DELETE, "/admin/tokens/{id}", "revokeToken", Needs(Admin))
        .summary("End a token, and the sign-ins and streams that it began")
        .statuses(&[204])
        .handler(Handler::Server(|request| Box::pin(access::revoke_token(request)))),
    Route::new(&Method::GET, "/admin/audit", "audit", Needs(Admin))
        .summary("The matching changes and refused changes, the newest first")
        .parameters(&[access::AUDIT_FILTER, LIST])
        .returns::<AuditList>()
        .handler(Handler::Server(|request| Box::pin(access::audit(request)))),
];
