//! Roles, tokens and the audit log, and what the access middleware refuses.

use std::net::SocketAddr;

use allot_model::access::Role;
use allot_server::{
    Access, AccessPolicy, Proxy, ReadAccess, RequestLimits, RouterOptions, service,
};
use allot_service::Store;
use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::Request;
use axum::http::request::Builder;
use http_body_util::BodyExt;
use serde_json::{Value, json};

use crate::client::{Client, Reply, TOKEN, column, scheduling};

const QUEUES: &str = "
queues:
  - name: open
  - name: ml
    acl: {groups: [ml]}
    queues: [{name: train}]
placement: [{tags: {team: ml}, queue: root.ml.train, override: true}]
nodes: [{name: n1, resources: {cpu: 8}}]
";
const PROXY: &str = "10.0.0.7";

fn serve(policy: AccessPolicy) -> Client {
    let writer = scheduling(QUEUES);
    let policy = AccessPolicy { token: TOKEN.parse().unwrap(), ..policy };
    let access = Access::open(writer.store().clone(), policy).unwrap();
    let console = Router::new().fallback(async || "the console");
    Client(service(&writer, RouterOptions { access, ..RouterOptions::default() }, console))
}

fn limited(limits: RequestLimits) -> Client {
    serve(AccessPolicy { limits, ..AccessPolicy::default() })
}

fn behind_proxy(default_role: Option<Role>) -> Client {
    let proxy = Proxy {
        networks: vec!["10.0.0.0/24".parse().unwrap()],
        user_header: Some("x-user".parse().unwrap()),
        groups_header: Some("x-groups".parse().unwrap()),
        grants: ["submitter=user:ci-*", "admin=group:ops"]
            .map(|grant| grant.parse().unwrap())
            .into(),
        default_role,
    };
    let hosts = vec!["*.example.com".parse().unwrap()];
    serve(AccessPolicy {
        proxy,
        hosts,
        read_access: ReadAccess::SignedIn,
        ..AccessPolicy::default()
    })
}

/// A request such as `POST apps`, on a connection from `peer`.
fn from(peer: &str, line: &str) -> Builder {
    let (method, route) = line.split_once(' ').unwrap();
    let peer = ConnectInfo(SocketAddr::new(peer.parse().unwrap(), 4000));
    Request::builder().method(method).uri(format!("/api/v1/{route}")).extension(peer)
}

fn bearing(token: &str, line: &str) -> Builder {
    from("192.0.2.1", line).header("authorization", format!("Bearer {token}"))
}

fn app(id: &str, rest: &str) -> String {
    format!("{{id: {id}, tasks: [{{name: t, resources: {{cpu: 1}}}}], {rest}}}")
}

impl Client {
    /// The id and the secret of a new token.
    async fn token(&self, user: &str, role: &str, groups: &[&str]) -> (String, String) {
        let request = json!({"user": user, "role": role, "groups": groups}).to_string();
        let made = self.write("POST admin/tokens", &request).await.with_status(201);
        (made["token"]["id"].as_str().unwrap().into(), made["secret"].as_str().unwrap().into())
    }

    async fn by(&self, token: &str, line: &str, body: &str) -> Reply {
        self.send_with(bearing(token, line), body).await
    }

    async fn audit(&self, query: &str) -> Value {
        self.write(&format!("GET admin/audit?{query}"), "").await.with_status(200)["items"].take()
    }
}

#[tokio::test]
async fn a_submitter_runs_work_under_their_own_name_and_touches_nobody_elses() {
    let client = serve(AccessPolicy::default());
    let (_, u1) = client.token("u1", "submitter", &[]).await;
    let (_, u2) = client.token("u2", "submitter", &[]).await;
    let mine = app("a", "queue: open, user: u2");
    assert_eq!(client.by(&u1, "POST apps", &mine).await.with_status(201)["user"], "u1");
    client.by(&u1, "POST apps", &mine).await.with_status(200);
    client.by(&u2, "POST apps", &mine).await.problem(409);

    let changes = [
        ("PUT apps/a/requests/more", "{resources: {cpu: 1}}", 200),
        ("POST apps/a/requests/more/cancel", "", 200),
        ("POST apps/a/heartbeat", "", 200),
        ("POST apps/a/tasks/0/release", "", 204),
        ("POST apps/a/finish", "", 200),
        ("DELETE apps/a", "", 204),
    ];
    for (line, body, _) in changes {
        assert!(client.by(&u2, line, body).await.problem(403).contains("not yours"), "{line}");
    }
    assert_eq!(client.api("apps/a").await["app"]["running"], 1);
    for (line, body, status) in changes {
        client.by(&u1, line, body).await.with_status(status);
    }

    // An admin may submit for anybody, and then it is theirs.
    assert_eq!(client.write("POST apps", &mine).await.with_status(201)["user"], "u2");
    client.by(&u2, "DELETE apps/a", "").await.with_status(204);
}

#[tokio::test]
async fn a_rejected_application_makes_way_only_for_its_owner() {
    let client = serve(AccessPolicy::default());
    let (_, u1) = client.token("u1", "submitter", &[]).await;
    client
        .write("POST apps", &app("a", "queue: open, partition: none, user: u2"))
        .await
        .problem(422);
    assert_eq!(client.api("apps/a").await["app"]["state"], "rejected");
    client.by(&u1, "POST apps", &app("a", "queue: open")).await.problem(409);
}

#[tokio::test]
async fn the_acl_is_that_of_the_queue_where_placement_puts_the_work() {
    let client = serve(AccessPolicy::default());
    let (_, outsider) = client.token("u1", "submitter", &["web"]).await;
    let (_, member) = client.token("u1", "submitter", &["ml"]).await;
    for (id, rest) in [("a", "queue: ml.train"), ("b", "queue: open, tags: {team: ml}")] {
        let detail = client.by(&outsider, "POST apps", &app(id, rest)).await.problem(403);
        assert!(detail.contains("root.ml.train") && detail.contains("`u1`"), "{detail}");
        client.get(&format!("/api/v1/apps/{id}")).await.problem(404);
        let taken = client.by(&member, "POST apps", &app(id, rest)).await.with_status(201);
        assert_eq!(taken["queue"], "root.ml.train");
    }
    // Whoever has left the group may wind their work down, but not add to it.
    client.by(&outsider, "PUT apps/a/requests/more", "{resources: {cpu: 1}}").await.problem(403);
    client.by(&outsider, "POST apps/a/finish", "").await.with_status(200);
}

#[tokio::test]
async fn a_revoked_token_stops_working_and_its_stream_gets_no_further_event() {
    let client =
        serve(AccessPolicy { read_access: ReadAccess::SignedIn, ..AccessPolicy::default() });
    let (id, token) = client.token("u1", "viewer", &["ml"]).await;
    let me = client.by(&token, "GET whoami", "").await.with_status(200);
    let identity = json!({"user": "u1", "role": "viewer", "groups": ["ml"]});
    assert_eq!(me, json!({"identity": identity, "address": "192.0.2.1"}));
    let listed = client.write("GET admin/tokens", "").await;
    assert_eq!(column(&listed.json()["items"], "id"), json!([id]));
    assert!(!listed.text.contains(&token));
    let stream = client.open(bearing(&token, "GET events/stream"), "").await;

    client.write(&format!("DELETE admin/tokens/{id}"), "").await.with_status(204);
    client.write("POST apps", &app("later", "queue: open")).await.with_status(201);
    let rest = stream.into_body().collect().await.unwrap().to_bytes();
    assert!(!String::from_utf8_lossy(&rest).contains("later"));
    assert!(client.by(&token, "GET nodes", "").await.problem(401).contains("revoked"));
    client.write(&format!("DELETE admin/tokens/{id}"), "").await.problem(404);
}

#[tokio::test]
async fn a_bad_request_for_a_token_says_what_is_wrong() {
    let client = serve(AccessPolicy::default());
    for (body, expected) in [
        (r#"{"user": "u1"}"#, "missing field `role`"),
        (r#"{"user": "u1", "role": "root"}"#, "not one of viewer"),
        (r#"{"user": "", "role": "admin"}"#, "user: it is empty"),
        (r#"{"user": "u1", "role": "admin", "groups": ["a\nb"]}"#, "control character"),
        (r#"{"user": "u1", "role": "admin", "expires": 5}"#, "unknown field `expires`"),
        (
            r#"{"user": "u1", "role": "admin", "lifetimeSeconds": 18446744073709551615}"#,
            "100 years",
        ),
    ] {
        let detail = client.write("POST admin/tokens", body).await.problem(422);
        assert!(detail.contains(expected), "{body}: {detail}");
    }
}

#[tokio::test]
async fn tokens_and_the_log_outlast_a_restart_and_no_file_holds_a_secret() {
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        let policy = AccessPolicy { token: TOKEN.parse().unwrap(), ..AccessPolicy::default() };
        let access = Access::open(Store::open(folder.path()).unwrap(), policy).unwrap();
        let settings = RouterOptions { access, ..RouterOptions::default() };
        Client(service(&allot_service::Writers::default(), settings, Router::new()))
    };
    let client = start();
    let (_, kept) = client.token("u1", "viewer", &[]).await;
    let (id, revoked) = client.token("u2", "viewer", &[]).await;
    client.write(&format!("DELETE admin/tokens/{id}"), "").await.with_status(204);
    for file in std::fs::read_dir(folder.path()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        assert!([&kept, &revoked, TOKEN].iter().all(|secret| !text.contains(secret)));
    }
    drop(client);
    let client = start();
    client.by(&kept, "GET whoami", "").await.with_status(200);
    client.by(&revoked, "GET whoami", "").await.problem(401);
    assert_eq!(client.audit("outcome=done").await.as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn the_log_has_each_change_and_each_refusal_and_no_question() {
    let client = serve(AccessPolicy::default());
    let (_, u1) = client.token("u1", "submitter", &[]).await;
    client.by(&u1, "POST apps", &app("a", "queue: open")).await.with_status(201);
    client.by(&u1, "POST apps/a/heartbeat", "").await.with_status(200);
    client.by(&u1, "POST fit", "{").await.problem(422);
    client.by(&u1, "DELETE nodes/n1", "").await.problem(403);
    client.by("a-guess", "DELETE apps/a", "").await.problem(401);
    client.write(&format!("DELETE admin/tokens/{u1}"), "").await.problem(404);

    let all = client.audit("").await;
    assert_eq!(column(&all, "user"), json!(["admin", "", "u1", "u1", "admin"]));
    assert_eq!(column(&all, "outcome"), json!(["refused", "refused", "refused", "done", "done"]));
    assert!(!all.to_string().contains(&u1[10..30]) && !all.to_string().contains("a-guess"));
    let refused = &client.audit("user=u1&outcome=refused").await[0];
    assert_eq!(
        ["role", "address", "via", "action", "detail"].map(|field| &refused[field]),
        [
            "submitter",
            "192.0.2.1",
            "api",
            "DELETE /api/v1/nodes/n1",
            "this needs the role admin, and `u1` is a submitter"
        ]
    );
    assert_eq!(all[3]["detail"], "Submitted application `a` to root.open.");
    assert_eq!(client.audit("search=ROOT.open").await, json!([all[3]]));
    assert_eq!(client.audit("limit=1&offset=2").await, json!([all[2]]));
    assert_eq!(client.audit(&format!("since={}", u64::MAX)).await, json!([]));

    client.token("=cmd()", "viewer", &[]).await;
    let csv = client.write("GET admin/audit?format=csv&outcome=done", "").await.text;
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().flatten().collect();
    assert_eq!(rows.iter().map(|row| &row[2]).collect::<Vec<_>>(), ["admin", "u1", "admin"]);
}

#[tokio::test]
async fn proxy_headers_count_only_from_trusted_addresses() {
    let client = behind_proxy(Some(Role::Viewer));
    let ask = |peer, user: &str, groups: &str| {
        let request = from(peer, "GET whoami").header("x-user", user).header("x-groups", groups);
        client.send(request.header("x-forwarded-for", "203.0.113.9, 198.51.100.4, 10.0.0.8"))
    };
    for (user, groups, role) in
        [("u1", "", "viewer"), ("ci-7", "web", "submitter"), ("ci-7", "web, ops", "admin")]
    {
        let me = ask(PROXY, user, groups).await.with_status(200);
        assert_eq!([&me["identity"]["user"], &me["identity"]["role"]], [user, role]);
        // What stands before the last untrusted hop is that client's own claim.
        assert_eq!(me["address"], "198.51.100.4");
    }
    ask("::ffff:10.0.0.7", "u1", "").await.with_status(200);
    ask("10.0.1.7", "u1", "ops").await.problem(401);
    ask(PROXY, "", "ops").await.problem(401);
    let twice = from(PROXY, "GET whoami").header("x-user", "u1").header("x-user", "u2");
    client.send(twice).await.problem(401);
    let direct = bearing(TOKEN, "GET whoami").header("x-forwarded-for", "203.0.113.9");
    assert_eq!(client.send(direct).await.json()["address"], "192.0.2.1");

    let stranger = from(PROXY, "GET nodes").header("x-user", "u1");
    assert!(behind_proxy(None).send(stranger).await.problem(403).contains("have a role here"));
}

#[tokio::test]
async fn a_page_of_another_origin_writes_nothing_through_the_proxy() {
    let client = behind_proxy(None);
    for (headers, status) in [
        (vec![("origin", "https://other.example.com")], 403),
        (vec![("origin", "null")], 403),
        (vec![("origin", "https://allot.example.com"), ("sec-fetch-site", "same-site")], 403),
        (vec![("sec-fetch-site", "cross-site")], 403),
        (vec![("origin", "https://allot.example.com")], 200),
        (vec![], 200),
    ] {
        let request = from(PROXY, "PUT nodes/n2").header("x-user", "u1").header("x-groups", "ops");
        let request =
            request.header("host", "10.0.0.2").header("x-forwarded-host", "allot.example.com");
        let request =
            headers.iter().fold(request, |request, header| request.header(header.0, header.1));
        assert_eq!(client.send_with(request, "{}").await.status, status, "{headers:?}");
    }
}

#[tokio::test]
async fn it_answers_only_to_its_own_names() {
    let client = behind_proxy(None);
    let ask = |host| {
        from(PROXY, "GET nodes").header("authorization", "Bearer s3cret").header("host", host)
    };
    for host in ["localhost:80", "LOCALHOST", "127.0.0.1:1", "[::1]:8080", "a.b.Example.com."] {
        client.send(ask(host)).await.with_status(200);
    }
    for host in
        ["example.com", "badexample.com", "localhost.other.invalid", "127.0.0.1.invalid", ""]
    {
        assert!(client.send(ask(host)).await.problem(403).contains("--allow-host"), "{host}");
    }
    client.send(ask("other.invalid").header("x-forwarded-host", "localhost")).await.problem(403);
    client.send(ask("localhost").header("x-forwarded-host", "other.invalid")).await.problem(403);
    let probe = Request::get("/readyz").header("host", "other.invalid");
    assert_eq!(client.send(probe).await.status, 200);
}

#[tokio::test]
async fn a_client_over_its_rate_is_told_to_wait_and_others_are_not() {
    let client = limited(RequestLimits { rate: 1, ..RequestLimits::default() });
    let refusal = loop {
        let reply = client.send(from("192.0.2.1", "GET whoami")).await;
        if reply.status != 200 {
            break reply;
        }
    };
    assert_eq!(refusal.problem(429), "one client may send 1 request a second");
    assert_eq!(refusal.header("retry-after"), "1");
    // Either could share its cell, but hardly both.
    let others = [from("192.0.2.2", "GET whoami"), bearing(TOKEN, "GET whoami")];
    let mut statuses = Vec::new();
    for other in others {
        statuses.push(client.send(other).await.status.as_u16());
    }
    assert!(statuses.contains(&200));
}

#[tokio::test]
async fn streams_and_long_polls_are_bounded_for_one_client_and_for_all() {
    let limits = RequestLimits {
        streams: 2,
        streams_per_client: 1,
        polls_per_client: 0,
        ..RequestLimits::default()
    };
    let client = limited(limits);
    let mut open = Vec::new();
    for (peer, status) in [("192.0.2.1", 200), ("192.0.2.1", 429), ("::1", 200), ("10.0.0.1", 503)]
    {
        open.push(client.open(from(peer, "GET events/stream"), "").await);
        assert_eq!(open.last().unwrap().status(), status, "{peer}");
    }
    client.write("POST apps", &app("a", "queue: open")).await.with_status(201);
    client.write("POST apps/a/heartbeat", "").await.with_status(200);
    assert!(client.write("POST apps/a/heartbeat?wait=5", "").await.problem(429).contains("polls"));
}

#[tokio::test]
async fn no_route_takes_a_body_without_bound() {
    let client = serve(AccessPolicy::default());
    let reply = client.send_with(Request::post("/anything"), &" ".repeat((64 << 20) + 1)).await;
    reply.problem(413);
    client.write("POST admin/tokens", &" ".repeat((1 << 20) + 1)).await.problem(413);
}
