//! The routes about the configuration, the store, and who may do what.

use allot_model::admin::Batch;
use allot_model::report::*;

use super::Handler::Snapshot;
use super::{ADMIN, BodySpec, DELETE, GET, POST, PUT, Route};
use crate::RequiredAccess::Read;
use crate::api::parameter_sets::{FILE_NAME, LIST};
use crate::api::{access, admin};

/// The [`Server`](super::Handler::Server) handler that calls an async function.
macro_rules! server {
    ($function:path) => {
        super::Handler::Server(|request| Box::pin($function(request)))
    };
}

pub(super) const ROUTES: &[Route] = &[
    Route::new(POST, "/admin/edits", "edit", ADMIN, scheduled!(admin::edit))
        .summary("Change labels, partitions and queues: all of a batch's edits, or none")
        .parameters(&[admin::DRY_RUN])
        .accepts::<Batch>()
        .upload(BodySpec {
            about: "A batch of edits.",
            media_types: &["application/json"],
            max_mebibytes: admin::MAX_MEBIBYTES,
        })
        .returns::<admin::EditOutcome>(),
    Route::new(GET, "/admin/config", "config", ADMIN, scheduled!(admin::config))
        .summary("The configuration as an `allot.yaml`, with its version as the `ETag`")
        .parameters(&[admin::CONFIG])
        .returns::<Configuration>(),
    Route::new(PUT, "/admin/config", "putConfig", ADMIN, scheduled!(admin::put_config))
        .summary("Replace the configuration with a file's; 412 if `If-Match` is outdated")
        .parameters(&[admin::FILE, &[FILE_NAME], admin::DRY_RUN])
        .upload(BodySpec {
            about: "A whole `allot.yaml`, `capacity-scheduler.xml` or `queues.yaml`.",
            media_types: &["application/json", "application/yaml", "application/xml"],
            max_mebibytes: admin::MAX_MEBIBYTES,
        })
        .returns::<admin::EditOutcome>(),
    Route::new(GET, "/admin/versions", "versions", ADMIN, scheduled!(admin::versions))
        .summary("Who changed what and when, the newest first")
        .parameters(&[LIST])
        .returns::<VersionList>(),
    Route::new(GET, "/admin/versions/{number}", "version", ADMIN, scheduled!(admin::version))
        .summary("One version, and how it differs from the one before")
        .parameters(&[admin::NODES])
        .returns::<VersionDetail>(),
    Route::new(GET, "/admin/overrides", "overrides", ADMIN, Snapshot(admin::overrides))
        .summary("What admins have set on nodes, registered or not")
        .parameters(&[LIST])
        .returns::<OverrideList>(),
    Route::new(GET, "/admin/backup", "backup", ADMIN, server!(admin::backup))
        .summary("The whole store, of every cluster, as one SQLite file; 409 without `--data`"),
    Route::new(GET, "/whoami", "whoAmI", Read, server!(access::who_am_i))
        .summary("Whom the server takes this request to be from; 401 if its token is not good")
        .returns::<WhoAmI>(),
    Route::new(GET, "/admin/tokens", "tokens", ADMIN, server!(access::tokens))
        .summary("The tokens that have not been revoked, without their secrets; not paged")
        .returns::<TokenList>(),
    Route::new(POST, "/admin/tokens", "createToken", ADMIN, server!(access::create_token))
        .summary("Make a token; its secret is in this answer and no other")
        .accepts::<TokenRequest>()
        .returns::<NewToken>()
        .statuses(&[201]),
    Route::new(DELETE, "/admin/tokens/{id}", "revokeToken", ADMIN, server!(access::revoke_token))
        .summary("End a token, and the sign-ins and streams that it began")
        .statuses(&[204]),
    Route::new(GET, "/admin/audit", "audit", ADMIN, server!(access::audit))
        .summary("The matching changes and refused changes, the newest first")
        .parameters(&[access::AUDIT_FILTER, LIST])
        .returns::<AuditList>(),
];
