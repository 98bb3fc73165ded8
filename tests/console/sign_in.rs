//! Signing in to the console, and what its submit form lets a signed-in user do.

use allot_model::access::Role;

use crate::http::{own_origin, send, sign_in, token};
use crate::support::{Server, TOKEN, assert_contains, run_as};

#[test]
fn a_sign_in_has_a_secret_of_its_own_which_signing_out_or_revoking_ends() {
    let server = Server::scheduling_with("--read signed-in --trusted-proxy 127.0.0.1");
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
    // This proxy is not configured to name users.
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
    let server = Server::scheduling_with("");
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
