//! Who may do what on a real server: its flags, its sign-ins, and the commands for tokens.

mod matrix;

use std::io::{Read, Write};
use std::net::TcpStream;

use allot_model::access::Role;
use allot_model::report::{NewToken, TokenRequest};

use crate::run::{Run, allot, assert_contains, run};
use crate::serve::{Server, TOKEN};

/// On every token that these tests make. Only admins may see it.
const COMMENT: &str = "for-admins-eyes";

fn start(flags: &str) -> Server {
    let line = format!("serve --listen 127.0.0.1:0 --file scheduled.yaml --schedule {flags}");
    let mut command = allot(&line);
    command.env("ALLOT_ADMIN_TOKEN", TOKEN);
    Server::of(command)
}

struct Reply {
    status: u16,
    head: String,
    body: String,
}

impl Reply {
    fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("")
    }

    /// The header that gives back the cookie which it sets.
    fn cookie(&self) -> String {
        format!("cookie: {}", self.header("set-cookie").split(';').next().unwrap())
    }
}

/// Sends a request such as `GET /nodes` with whole lines of headers. A stream's body is not read.
fn send(server: &Server, line: &str, headers: &[&str], body: &str) -> Reply {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let (host, length) = (&server.address, body.len());
    let request = format!(
        "{line} HTTP/1.0\r\nhost: {host}\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
    );
    let mut socket = TcpStream::connect(host).unwrap();
    socket.write_all(request.as_bytes()).unwrap();
    let (mut bytes, mut part) = (Vec::new(), [0; 1 << 16]);
    while let length @ 1.. = socket.read(&mut part).unwrap() {
        bytes.extend(&part[..length]);
        if line.contains("/events/stream") && bytes.windows(4).any(|four| four == b"\r\n\r\n") {
            break;
        }
    }
    let text = String::from_utf8_lossy(&bytes);
    let (head, body) = text.split_once("\r\n\r\n").unwrap();
    Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
}

fn own_origin(server: &Server) -> String {
    format!("origin: {}", server.url())
}

fn token(server: &Server, user: &str, role: Role) -> NewToken {
    let (user, comment) = (user.into(), COMMENT.into());
    let request = TokenRequest { user, role, groups: Vec::new(), comment, lifetime_seconds: None };
    server.client().create_token(&request).unwrap()
}

fn sign_in(server: &Server, token: &str) -> Reply {
    send(server, &format!("GET /sign-in?token={token}"), &[], "")
}

fn run_as(token: &str, server: &Server, line: &str) -> Run {
    let mut command = allot(&format!("{line} --server {}", server.url()));
    command.env("ALLOT_TOKEN", token);
    Run::of(command, "")
}

#[test]
fn listening_beyond_loopback_needs_a_choice_and_a_proxy_needs_its_address() {
    for (flags, expected) in [
        ("--listen 0.0.0.0:0", "add `--read signed-in`, or `--read anyone`"),
        ("--listen [::]:0", "say who may read"),
        ("--proxy-user-header X-User", "--trusted-proxy"),
        ("--trusted-proxy ::1 --proxy-role admin=user:u1", "--proxy-user-header"),
        ("--trusted-proxy ::1 --proxy-user-header U --proxy-role admin=group:a", "groups-header"),
        ("--allow-host example.com:80", "with no port"),
    ] {
        assert_contains(&run(&format!("serve --file missing.yaml {flags}")).failed(2), expected);
    }
}

#[test]
fn tokens_are_made_used_listed_and_revoked_from_the_command_line() {
    let server = start("--read signed-in");
    let admin = |line: &str| run_as(TOKEN, &server, &format!("admin {line}"));
    let secret = admin("token create ci --role viewer --group ml,web --expires-in 90d").done();
    assert_contains(&run_as("", &server, "nodes").failed(1), "ALLOT_TOKEN");
    assert_contains(&run_as(secret.trim(), &server, "nodes").done(), "c1");
    let denied = run_as(secret.trim(), &server, "admin cordon c1").failed(1);
    assert_contains(&denied, "this needs the role admin, and `ci` is a viewer");

    let listed = &admin("token list -o json").json()["items"][0];
    let lifetime = listed["expiresAt"].as_u64().unwrap() - listed["createdAt"].as_u64().unwrap();
    assert_eq!(lifetime, 90 * 86_400_000);
    assert_contains(&admin("token list").done(), "ml,web");
    admin(&format!("token revoke {}", listed["id"].as_str().unwrap())).done();
    assert_contains(&run_as(secret.trim(), &server, "nodes").failed(1), "revoked");

    assert_contains(&admin("audit --since 1h").done(), "3 entries.");
    assert_contains(&admin("audit --outcome refused -o csv").done(), ",ci,viewer,127.0.0.1,api,");
    assert_eq!(admin("audit --since 2999-01-01T00:00:00Z -o json").json()["total"], 0);
}

#[test]
fn a_sign_in_has_a_secret_of_its_own_which_signing_out_or_revoking_ends() {
    let server = start("--read signed-in --trusted-proxy 127.0.0.1");
    let made = token(&server, "u1", Role::Viewer);
    let status = |cookie: &str| send(&server, "GET /api/v1/nodes", &[cookie], "").status;
    let page = send(&server, "GET /nodes?selector=zone", &[], "");
    assert_eq!(page.header("location"), "/sign-in?next=%2Fnodes%3Fselector%3Dzone");

    let [first, second] = [(); 2].map(|()| sign_in(&server, &made.secret));
    assert!(first.header("set-cookie").ends_with("; Max-Age=43200; HttpOnly; SameSite=Lax"));
    assert!(!first.head.contains(&made.secret) && first.cookie() != second.cookie());
    let (name, secret) =
        first.header("set-cookie").split(';').next().unwrap().split_once('=').unwrap();
    assert_eq!(status(&format!("authorization: Bearer {secret}")), 401);
    assert_eq!(status(&format!("cookie: {name}={}", made.secret)), 401);
    let behind_tls = ["x-forwarded-proto: https"];
    let secure = send(&server, &format!("GET /sign-in?token={TOKEN}"), &behind_tls, "");
    assert!(secure.header("set-cookie").ends_with("; Secure"));
    // This proxy was not said to sign anybody in.
    assert_eq!(status("x-forwarded-user: u1"), 401);

    send(&server, "POST /sign-out", &[&first.cookie(), &own_origin(&server)], "");
    assert_eq!([status(&first.cookie()), status(&second.cookie())], [401, 200]);
    server.client().revoke_token(&made.token.id).unwrap();
    assert_eq!(status(&second.cookie()), 401);

    assert_eq!(sign_in(&server, "a-guess").header("set-cookie"), "");
    let log = run_as(TOKEN, &server, "admin audit -o csv").done();
    assert_contains(log.lines().nth(1).unwrap(), "console,GET /sign-in,,refused,");
    assert!(log.contains("Signed out.") && !log.contains("a-guess") && !log.contains(secret));
}

#[test]
fn the_submit_form_holds_a_submitter_to_their_name_and_their_queues() {
    let server = start("");
    let config = "queues: [{name: open}, {name: ml, acl: {users: [u2]}}]";
    let admin = format!("authorization: Bearer {TOKEN}");
    assert_eq!(send(&server, "PUT /api/v1/admin/config", &[&admin], config).status, 200);
    let cookie = sign_in(&server, &token(&server, "u1", Role::Submitter).secret).cookie();
    let submit = |queue: &str| {
        let form = format!("id=a&queue={queue}&user=u2&resources=cpu%3D1");
        send(&server, "POST /submit", &[&cookie, &own_origin(&server)], &form)
    };
    let refused = submit("ml");
    assert_eq!(refused.status, 403);
    assert_contains(&refused.body, "does not admit");
    assert_eq!(submit("open").header("location"), "/apps/a");
    assert_contains(&server.get("/api/v1/apps/a"), r#""user":"u1""#);
    let log = run_as(TOKEN, &server, "admin audit --user u1 --search submit -o json").json();
    assert_eq!([&log["items"][0]["outcome"], &log["items"][1]["outcome"]], ["done", "refused"]);
}
