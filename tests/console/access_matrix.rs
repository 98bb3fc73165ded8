//! Every route and server function, with each role and with none.
//!
//! What is served is found out from the router, Leptos's registry and the API's own description.
//! Who may use it is stated here, a second time, so a new route fails until somebody has decided.

use std::collections::BTreeSet;

use allot_model::access::Role;
use allot_model::query::Paging;
use allot_model::report::{AuditFilter, AuditOutcome};
use allot_server::{Access, RouterOptions, service, yarn_routes};
use allot_service::Writers;
use serde_json::Value;

use self::Rule::*;
use crate::http::{COMMENT, Reply, own_origin, send, sign_in, token};
use crate::support::Server;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rule {
    /// Anyone may call it, but it reveals nothing of a cluster to those who may not read.
    Open,
    Read,
    Submit,
    Admin,
    /// Any reader may call it, but only admins get its content; others are told that they are not.
    AdminContent,
}

/// `{name}` stands for any name.
const RULES: &[(Rule, &str, &str)] = &[
    (Open, "GET", "/healthz /readyz /assets/{hash}/{name} /sign-in /fn/session /fn/sources"),
    (Open, "POST", "/sign-in /sign-out"),
    (Read, "GET", "/metrics /api/v1/openapi.json"),
    // The console.
    (
        Read,
        "GET",
        "/ /clusters /nodes /nodes/{*name} /labels /labels/{*key} /queues /queues/{*path}",
    ),
    (Read, "GET", "/apps /apps/{*id} /events /usage /fit /whatif /submit"),
    (Read, "POST", "/fit /whatif"),
    (Submit, "POST", "/submit"),
    (Admin, "GET", "/admin /admin/{*name}"),
    (Admin, "POST", "/admin /admin/{*name}"),
    (Read, "GET", "/fn/overview /fn/clusters /fn/nodes /fn/node /fn/labels /fn/label /fn/complete"),
    (Read, "GET", "/fn/queues /fn/queue /fn/apps /fn/app /fn/events /fn/fit /fn/whatif /fn/submit"),
    (Read, "GET", "/fn/usage"),
    (Read, "GET", "/search /fn/search /fn/suggest /help /help/{*name} /fn/help"),
    (AdminContent, "GET", "/fn/admin"),
];

/// Under `/api/v1`.
const API: &[(Rule, &str, &str)] = &[
    (Read, "GET", "/nodes /nodes/{name} /labels /labels/{key} /label-nodes /queues /queues/{path}"),
    (Read, "GET", "/partitions /apps /apps/{id} /overview /source /clusters /export /whoami"),
    (
        Read,
        "GET",
        "/events /events/stream /history /usage /apps/{id}/why /bottlenecks /fit /whatif",
    ),
    (Read, "GET", "/search"),
    (Read, "POST", "/fit /whatif"),
    (Submit, "POST", "/apps /apps/{id}/heartbeat /apps/{id}/finish"),
    (Submit, "POST", "/apps/{id}/requests/{name}/cancel /apps/{id}/tasks/{task}/release"),
    (Submit, "PUT", "/apps/{id}/requests/{name}"),
    (Submit, "DELETE", "/apps/{id}"),
    (Admin, "GET", "/admin/config /admin/versions /admin/versions/{number} /admin/overrides"),
    (Admin, "GET", "/admin/backup /admin/tokens /admin/audit"),
    (Admin, "POST", "/admin/edits /admin/tokens"),
    (Admin, "PUT", "/nodes/{name} /admin/config"),
    (Admin, "DELETE", "/nodes/{name} /admin/tokens/{id}"),
];

/// Under `/ws/v1/cluster`.
const YARN: &[(Rule, &str, &str)] = &[
    (Read, "GET", "/get-node-labels /get-rm-node-labels /get-node-to-labels /label-mappings"),
    (Read, "GET", "/nodes/{id}/get-labels"),
    (Admin, "POST", "/add-node-labels /remove-node-labels /replace-node-to-labels"),
    (Admin, "POST", "/nodes/{id}/replace-labels"),
];

const METHODS: [&str; 5] = ["GET", "POST", "PUT", "DELETE", "PATCH"];
/// Words that only readers may see: a queue's name, and the source's.
const CLUSTER: [&str; 2] = ["root.guest", "scheduled.yaml"];
const PROXY: &str = "--trusted-proxy 127.0.0.1 --proxy-user-header X-User --proxy-default-role none \
    --proxy-role viewer=user:viewer --proxy-role submitter=user:submitter --proxy-role admin=user:ops";

type Route = (&'static str, String);

fn stated() -> Vec<(Rule, Route)> {
    let mut all = Vec::new();
    for (base, rules) in [("", RULES), ("/api/v1", API), ("/ws/v1/cluster", YARN)] {
        for &(rule, method, paths) in rules {
            all.extend(paths.split(' ').map(|path| (rule, (method, format!("{base}{path}")))));
        }
    }
    all
}

/// The patterns of the real router, which axum tells only by way of `Debug`.
fn patterns() -> BTreeSet<String> {
    let writer = Writers::default();
    let console = allot::console::router(writer.clone(), Access::default());
    let router = format!("{:?}", service(&writer, RouterOptions::default(), console));
    let quoted = router.split('"').skip(1).step_by(2);
    quoted
        .filter(|text| text.starts_with('/') && !text.contains("__private__"))
        .map(Into::into)
        .collect()
}

fn served(server: &Server) -> BTreeSet<Route> {
    let method =
        |name: &str| METHODS.into_iter().find(|known| known.eq_ignore_ascii_case(name)).unwrap();
    let mut routes = BTreeSet::new();
    let api: Value = serde_json::from_str(&server.get("/api/v1/openapi.json")).unwrap();
    for (path, operations) in api["paths"].as_object().unwrap() {
        routes.extend(
            operations.as_object().unwrap().keys().map(|name| (method(name), path.clone())),
        );
    }
    routes.extend(yarn_routes().map(|(given, path, _)| (method(given.as_str()), path)));
    let functions = leptos::server_fn::axum::server_fn_paths();
    routes.extend(functions.map(|(path, given)| (method(given.as_str()), path.into())));
    // These lead to the two tables that have just been listed.
    let has_table = |pattern: &str| {
        matches!(pattern, "/api" | "/api/" | "/api/{*rest}" | "/ws" | "/ws/" | "/ws/{*rest}")
            || yarn_routes().any(|(_, path, _)| path == pattern.trim_end_matches('/'))
    };
    let origin = own_origin(server);
    for pattern in patterns().into_iter().filter(|pattern| !has_table(pattern)) {
        let is_taken = |method: &&str| {
            send(server, &line(&(method, pattern.clone())), &[&origin], "").status != 405
        };
        routes.extend(METHODS.into_iter().filter(is_taken).map(|method| (method, pattern.clone())));
    }
    routes
}

/// A request for `route`. What it names does not exist, so those who are let in change nothing.
fn line((method, pattern): &(&str, String)) -> String {
    let name = |part| match part {
        "{*name}" if pattern.starts_with("/admin") => "tokens",
        _ if part.starts_with('{') => "9",
        _ => part,
    };
    let path = pattern.split('/').map(name).collect::<Vec<_>>().join("/");
    let query = match path.as_str() {
        "/fn/admin" => "?url=/admin/tokens",
        _ if path.starts_with("/fn/") => "?url=/queues",
        _ => "",
    };
    format!("{method} {path}{query}")
}

fn is_turned_away(reply: &Reply) -> bool {
    matches!(reply.status, 401 | 403) || reply.header("location").starts_with("/sign-in?next=")
}

/// Each kind of caller: their role, and the header that says who they are.
fn callers(server: &Server) -> Vec<(Option<Role>, String)> {
    let revoked = token(server, "ops", Role::Admin);
    let ended = sign_in(server, &revoked.secret).cookie();
    server.client().revoke_token(&revoked.token.id).unwrap();
    let bearer = |secret| format!("authorization: Bearer {secret}");
    let strangers = ["accept: */*".into(), "x-user: u9".into(), bearer(revoked.secret), ended];
    let mut callers: Vec<_> = strangers.map(|header| (None, header)).into();
    for (role, user) in Role::ALL.into_iter().zip(["viewer", "submitter", "ops"]) {
        let secret = token(server, user, role).secret;
        let headers =
            [sign_in(server, &secret).cookie(), bearer(secret), format!("x-user: {user}")];
        callers.extend(headers.map(|header| (Some(role), header)));
    }
    callers
}

fn go_through(flags: &str, anyone_reads: bool) {
    let server = Server::scheduling_with(&format!("{flags} {PROXY}"));
    let (origin, mut routes) = (own_origin(&server), stated());
    // It ends the sign-ins that the others need.
    routes.sort_by_key(|(_, (_, path))| path == "/sign-out");
    for (role, header) in callers(&server) {
        let may_read = anyone_reads || role.is_some();
        let mut refused = BTreeSet::new();
        let since = server.client().audit(&AuditFilter::default(), Paging::first(1)).unwrap().items;
        for (rule, route) in &routes {
            let line = line(route);
            let case = format!("{line} with `{header}`, of {role:?}");
            let reply = send(&server, &line, &[&header, &origin], "");
            let is_let_in = match rule {
                Open => true,
                Read if line.ends_with("/whoami") && header.contains("Bearer") => role.is_some(),
                Read | AdminContent => may_read,
                Submit => role >= Some(Role::Submitter),
                Admin => role == Some(Role::Admin),
            };
            assert_eq!(!is_turned_away(&reply), is_let_in, "{case}: {} {}", reply.head, reply.body);
            assert!(may_read || !CLUSTER.iter().any(|word| reply.body.contains(word)), "{case}");
            if role != Some(Role::Admin) || *rule == AdminContent {
                assert_eq!(reply.body.contains(COMMENT), role == Some(Role::Admin), "{case}");
            }
            if route.0 == "GET" || !matches!(rule, Submit | Admin) {
                continue;
            }
            if !is_let_in {
                refused.insert(line);
            } else if !header.contains("Bearer") {
                let foreign = send(&server, &line, &[&header, "origin: http://other.invalid"], "");
                assert_eq!(foreign.status, 403, "{case}, from another origin");
            }
        }
        let filter = AuditFilter { outcome: Some(AuditOutcome::Refused), ..AuditFilter::default() };
        let log = server.client().audit(&filter, Paging::first(100)).unwrap().items;
        let new = log.into_iter().filter(|row| row.id > since[0].id);
        let logged: BTreeSet<_> = new.map(|row| row.action).collect();
        assert!(logged.is_superset(&refused), "`{header}`: {refused:?} are not all in {logged:?}");
    }
}

#[test]
fn everything_that_is_served_has_a_stated_rule() {
    let stated: BTreeSet<_> = stated().into_iter().map(|(_, route)| route).collect();
    let served = served(&Server::scheduling_with(""));
    let unruled: Vec<_> = served.difference(&stated).collect();
    let gone: Vec<_> = stated.difference(&served).collect();
    assert!(
        unruled.is_empty() && gone.is_empty(),
        "no rule for {unruled:?}; no route for {gone:?}"
    );
}

#[test]
fn every_rule_holds_where_anyone_may_read() {
    go_through("--read anyone", true);
}

#[test]
fn every_rule_holds_where_only_those_signed_in_may_read() {
    go_through("--read signed-in", false);
}

#[test]
fn no_odd_spelling_of_an_open_address_leads_to_a_page() {
    let server = Server::scheduling_with("--read signed-in");
    for path in [
        "/assets/../queues",
        "/assets/a/../../queues",
        "/assets/%2e%2e/queues",
        "/assets//queues",
        "/sign-in/../queues",
        "/healthz/../queues",
        "//queues",
        "/unknown",
    ] {
        let reply = send(&server, &format!("GET {path}"), &[], "");
        assert!(
            matches!(reply.status, 303 | 404) && reply.body.is_empty(),
            "{path}: {}",
            reply.head
        );
    }
}
