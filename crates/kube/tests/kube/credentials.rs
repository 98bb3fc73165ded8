//! Kubeconfigs, contexts and refusals. The mock echoes the token, and no message may.

use allot_kube::{KubeOptions, watch_cluster};
use serde_json::json;

use crate::mock_api_server::{Behavior, MockApiServer, TOKEN, serving};
use crate::support::{attached, names, next, until};

/// Why nothing is read, whether that shows on attaching or on reading.
#[track_caller]
fn check(options: KubeOptions, expected: &[&str]) {
    let error = watch_cluster(options, None).and_then(|mut source| next(&mut source)).unwrap_err();
    assert!(expected.iter().all(|part| error.message.contains(part)), "{error}");
    assert!(!error.message.contains(TOKEN), "{error}");
}

fn only(mock: &MockApiServer) -> [(&'static str, String); 1] {
    [("only", format!("http://{}", mock.address))]
}

#[test]
fn a_403_names_the_verb_the_resource_and_the_manifest() {
    for missing in ["list pods", "watch nodes"] {
        let mock = serving(&["n1"]);
        mock.change(|state| state.set_behavior(Behavior::Refuses(missing, 403)));
        let permission = format!("permission to {missing}");
        check(mock.options(), &[&permission, "deploy/kubernetes/read-only.yaml"]);
    }
}

#[test]
fn a_hidden_version_is_no_failure() {
    let mock = serving(&["n1"]);
    mock.change(|state| state.set_behavior(Behavior::Refuses("version", 403)));
    assert_eq!(next(&mut attached(&mock)).unwrap().version, None);
}

#[test]
fn after_a_401_the_same_context_is_read_again() {
    let (mock, other) = (serving(&["n1"]), serving(&["elsewhere"]));
    let stale = mock.kubeconfig(&only(&mock), json!({"token": "expired"}));
    check(stale.clone(), &["does not accept the credentials (401)"]);

    let mut source = watch_cluster(stale, None).unwrap();
    assert_eq!(next(&mut source).unwrap_err().status, Some(401));
    let [allot_pod] = only(&mock);
    mock.kubeconfig(
        &[("other", format!("http://{}", other.address)), allot_pod],
        json!({"token": TOKEN}),
    );
    assert_eq!(names(&until(&mut source, |_| true).state, ""), ["n1"]);
}

#[test]
fn a_login_page_or_a_redirect_is_named() {
    for (code, body) in [(200, format!("<html>Sign in, {TOKEN}</html>")), (302, String::new())] {
        let mock = MockApiServer::start();
        mock.change(|state| state.set_behavior(Behavior::Always(code, body)));
        check(mock.options(), &["a login page, a redirect"]);
    }
}

#[test]
fn a_failure_of_tls_is_named_without_the_credentials_in_the_url() {
    let mock = MockApiServer::start();
    let url = format!("https://me:{TOKEN}@{}", mock.address);
    let expected = format!("TLS with the API server at {} fails", mock.address);
    check(mock.kubeconfig(&[("only", url)], json!({})), &[&expected]);
}

#[test]
fn a_server_that_is_down_fails_the_first_reading_and_not_the_attaching() {
    let mock = MockApiServer::start();
    mock.change(|state| state.set_behavior(Behavior::Stopped));
    let error = next(&mut attached(&mock)).unwrap_err();
    assert!(error.message.starts_with("cannot reach the API server at 127.0.0.1:"), "{error}");
}

#[test]
fn a_context_chooses_the_cluster() {
    let (east, west) = (serving(&["e1"]), serving(&["w1"]));
    let servers = [("east", &east), ("west", &west)];
    let servers = servers.map(|(name, mock)| (name, format!("http://{}", mock.address)));
    let current = east.kubeconfig(&servers, json!({"token": TOKEN}));
    let named = |name: &str| KubeOptions { context: Some(name.into()), ..current.clone() };
    let nodes =
        |options| names(&next(&mut watch_cluster(options, None).unwrap()).unwrap().state, "");
    assert_eq!(nodes(current.clone()), ["e1"]);
    assert_eq!(nodes(named("west")), ["w1"]);
    check(named("north"), &["no context `north`; choose one with --context: `east`, `west`"]);
}

#[test]
fn a_bad_kubeconfig_is_never_quoted() {
    let mock = MockApiServer::start();
    let at = |path| KubeOptions { kubeconfig: Some(path), context: None };
    let broken = mock.write("broken", format!("kind: Config\nusers: {TOKEN}\n"));
    check(at(broken.with_file_name("absent")), &["cannot read the kubeconfig", "absent"]);
    check(at(broken), &["the kubeconfig is malformed at line 2"]);
    check(at(mock.write("empty", "kind: Config\n")), &["no current context; it has no contexts"]);
}

#[cfg(unix)]
#[test]
fn a_credential_plugin_is_run_and_never_quoted() {
    let mock = serving(&["n1"]);
    let running = |script: String| {
        let version = "client.authentication.k8s.io/v1";
        let exec = json!({"apiVersion": version, "command": "sh", "args": ["-c", script]});
        mock.kubeconfig(&only(&mock), json!({"exec": exec}))
    };
    let working = running(format!("echo '{}'", json!({"status": {"token": TOKEN}})));
    assert_eq!(names(&next(&mut watch_cluster(working, None).unwrap()).unwrap().state, ""), ["n1"]);
    check(
        running(format!("echo {TOKEN}; exit 3")),
        &["credential plugin ends with exit status: 3"],
    );
}

#[test]
fn refused_credentials_are_tried_ever_more_rarely() {
    let mock = serving(&["n1"]);
    let stale = mock.kubeconfig(&only(&mock), json!({"token": "expired"}));
    let mut source = watch_cluster(stale, None).unwrap();
    // A reading comes every 3 s, so these span about 12: the fifth attempt is due after 21.
    for _ in 0..5 {
        assert_eq!(next(&mut source).unwrap_err().status, Some(401));
    }
    assert!(mock.requests().len() <= 5, "{:?}", mock.requests());
}

#[cfg(unix)]
#[test]
fn a_401_on_every_kind_runs_the_credential_plugin_once_for_each_attempt() {
    let mock = serving(&["n1"]);
    // `/version` still answers, so that every watcher gets as far as its own 401.
    mock.change(|state| state.refused_paths.push(("/api".into(), 401)));
    let (runs, reply) = (mock.write("runs", ""), json!({"status": {"token": TOKEN}}));
    let script = format!("echo run >> '{}'; echo '{reply}'", runs.display());
    let version = "client.authentication.k8s.io/v1";
    let exec = json!({"apiVersion": version, "command": "sh", "args": ["-c", script]});
    let options = mock.kubeconfig(&only(&mock), json!({"exec": exec}));
    let mut source = watch_cluster(options, None).unwrap();
    for _ in 0..3 {
        assert_eq!(next(&mut source).unwrap_err().status, Some(401));
    }
    let runs = std::fs::read_to_string(runs).unwrap().lines().count();
    // The client library runs the plugin up to three times to make one client.
    let clients = mock.count("GET list nodes") + 1;
    assert!(clients <= 5 && runs <= 3 * clients, "{runs} runs for {clients} clients");
}
