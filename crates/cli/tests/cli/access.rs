//! The access flags of `allot serve`, and the commands for tokens and the audit log.

use crate::support::{Server, TOKEN, assert_contains, run, run_as};

#[apply(cli_test!)]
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

#[apply(cli_test!)]
fn tokens_are_made_used_listed_and_revoked_from_the_command_line() {
    let server = Server::scheduling_with("--read signed-in");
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
