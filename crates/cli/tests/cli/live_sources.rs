//! Live sources: the captures of real ones, served over HTTP on the loopback address.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::captures::{captured, captures, parsed, source_when, yarn, yunikorn};
use crate::support::mock::{Mock, down, reply, target};
use crate::support::{RunOutput, Server, allot, assert_contains, run, run_on, run_with};

/// The API server under the captured YuniKorn. Its watches stay open and say nothing.
fn kubernetes() -> Mock {
    let capture = std::fs::read_to_string(captures("yunikorn/kubernetes.json")).unwrap();
    let objects = parsed(&capture)["items"].take();
    Mock::writing(
        |socket| socket,
        move |head, socket| {
            if target(head).starts_with("/version") {
                return socket.write_all(reply(200, "", r#"{"gitVersion":"v1.33.0"}"#).as_bytes());
            }
            if target(head).contains("watch=true") {
                socket.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
                return io::copy(socket, &mut io::sink()).map(drop);
            }
            let is_wanted = |object: &&Value| {
                let kind = object["kind"].as_str().unwrap().to_lowercase();
                target(head).starts_with(&format!("/api/v1/{kind}s"))
            };
            let items: Vec<_> = objects.as_array().unwrap().iter().filter(is_wanted).collect();
            let list = json!({"metadata": {"resourceVersion": "1"}, "items": items});
            socket.write_all(reply(200, "", &list.to_string()).as_bytes())
        },
    )
}

#[apply(cli_test!)]
fn a_live_cluster_and_its_export_give_the_same_answers() {
    for (flag, mock) in [("--yunikorn", yunikorn()), ("--yarn", yarn())] {
        let source = format!("{flag} {}", mock.url);
        let export = run(&format!("export {source}")).done();
        for command in ["nodes", "labels", "queues", "partitions"] {
            let live = run(&format!("{command} {source} -o json")).json();
            assert_ne!(live["total"], 0, "{command} {flag}");
            assert_eq!(run_on(&format!("{command} --file - -o json"), &export).json(), live);
        }
        let saved = &run_on("clusters --file - -o json", &export).json()["items"][0]["source"];
        assert_contains(saved["description"].as_str().unwrap(), &mock.url);
        assert!(saved["readAt"].is_u64() && saved["live"] == false, "{saved}");
        assert!(!mock.requests().is_empty());
    }
}

#[apply(cli_test!)]
fn a_context_is_a_cluster_of_its_own_or_the_labels_of_a_yunikorn() {
    let (api, (gone, _port), scheduler) = (kubernetes(), down(), yunikorn());
    let servers = [("up", &api.url), ("gone", &gone)];
    let config = json!({
        "current-context": "up",
        "clusters": servers.map(|(name, url)| json!({"name": name, "cluster": {"server": url}})),
        "contexts": servers.map(|(name, _)| json!({"name": name, "context": {"cluster": name}})),
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, config.to_string()).unwrap();
    let run = |line: &str| {
        run_with(&format!("{line} --kube --kubeconfig"), file.path().to_str().unwrap())
    };

    let list = run(&format!("clusters -o json --yunikorn {}", scheduler.url)).json();
    assert_eq!(
        (&list["total"], &list["items"][0]["source"]["name"]),
        (&json!(1), &json!("yunikorn"))
    );
    assert!(api.requests().iter().any(|head| target(head).starts_with("/api/v1/nodes")));
    assert!(api.requests().iter().any(|head| target(head).starts_with("/api/v1/pods")));

    let (live, export) = (run("queues -o json").json(), run("export").done());
    assert_ne!(live["items"][0]["used"]["cpu"], 0);
    assert_eq!(run_on("queues -o json --file -", &export).json(), live);
    assert_contains(&run("nodes --context west=gone").failed(1), "cannot read cluster `west`");
}

#[apply(cli_test!)]
fn tables_show_what_the_owner_says() {
    let (yunikorn, yarn) = (yunikorn(), yarn());
    assert_contains(
        &run(&format!("queues --yunikorn {}", yunikorn.url)).done(),
        "OWNER'S HEADROOM",
    );
    assert_contains(
        &run(&format!("queues root --yarn {}", yarn.url)).done(),
        "What YARN says of root",
    );
    assert_contains(&run(&format!("apps --yarn {}", yarn.url)).done(), " NAME ");

    let table =
        run(&format!("queues team --wide --file {}", captures("../loader/export-1.json"))).done();
    let words = table.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [" -2 draining", "A queue's note.", "E 10.4", "ops group 1 CPU 2 CPU 1 2 H: 1"] {
        assert_contains(&words, part);
    }
}

#[apply(cli_test!)]
fn only_the_chosen_cluster_is_read() {
    let (first, second) = (yunikorn(), yarn());
    let sources = format!("--yunikorn {} --yarn batch={} --demo", first.url, second.url);
    run(&format!("nodes {sources} --cluster batch")).done();
    assert!(first.requests().is_empty());
    let asked = second.requests().len();
    let note = run(&format!("nodes {sources}")).err;
    assert_contains(&note, "This is cluster yunikorn; --cluster chooses another: batch, demo.");
    assert_eq!(second.requests().len(), asked);
    let error = run(&format!("nodes {sources} --cluster bach")).failed(1);
    assert_contains(&error, "there is no cluster `bach`; did you mean `batch`?");
}

#[apply(cli_test!)]
fn a_source_that_is_down_fails_a_command_and_keeps_its_row_among_the_clusters() {
    let (url, _port) = down();
    for command in ["nodes", "queues", "export"] {
        let error = run(&format!("{command} --yarn {url}")).failed(1);
        assert_contains(&error, &format!("cannot read cluster `yarn`: {url}"));
    }
    let list = run(&format!("clusters --yarn {url} --file cluster.yaml -o json"));
    let rows = &parsed(&list.out)["items"];
    assert_eq!((list.status, &rows[0]["totals"]), (1, &json!(null)));
    assert_contains(rows[0]["source"]["stale"].as_str().unwrap(), "cannot be reached");
    assert_eq!(rows[1]["totals"]["nodes"], 4);

    let error = run(&format!("serve --yarn {url} --partition-by zone")).failed(2);
    assert_contains(&error, "cannot divide a YARN cluster");
}

#[apply(cli_test!)]
fn a_server_starts_while_its_source_is_down_and_follows_it_up_and_down_again() {
    let is_up = Arc::new(AtomicBool::new(false));
    let flag = is_up.clone();
    let mock = Mock::new(move |head| match flag.load(Ordering::SeqCst) {
        true => captured("yunikorn", head),
        false => reply(200, "", "<html>Please sign in</html>"),
    });
    let server = Server::start(&format!("--yunikorn {} --file cluster.yaml", mock.url));
    source_when(&server, |source| source["stale"].is_string());
    assert_contains(&server.ask("/api/v1/nodes"), "503 Service Unavailable");
    assert_eq!(parsed(&server.get("/api/v1/nodes?cluster=files"))["total"], 4);

    is_up.store(true, Ordering::SeqCst);
    source_when(&server, |source| source["stale"].is_null());
    let nodes = parsed(&server.get("/api/v1/nodes"))["capacity"].take();

    is_up.store(false, Ordering::SeqCst);
    let source = source_when(&server, |source| source["stale"].is_string());
    assert_contains(source["stale"].as_str().unwrap(), "answers with a login page");
    assert_eq!(parsed(&server.get("/api/v1/nodes"))["capacity"], nodes);
    assert_contains(&server.ask("/api/v1/nodes"), "allot-stale: true");
}

#[apply(cli_test!)]
fn an_export_replaces_its_file_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("saved.json");
    let export = |source: &str| {
        let mut command = allot(&format!("export {source} --to"));
        command.arg(&file);
        RunOutput::of(command, "")
    };
    std::fs::write(&file, "old").unwrap();
    export("--file missing.yaml").failed(1);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "old");
    assert_eq!(export("--file cluster.yaml").done(), "");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), run("export --file cluster.yaml").done());
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}

#[apply(cli_test!)]
fn a_missing_path_in_kubeconfig_is_skipped() {
    let (api, folder) = (kubernetes(), tempfile::tempdir().unwrap());
    let [missing, contexts, clusters] = ["missing", "a", "b"].map(|name| folder.path().join(name));
    let context = json!({"name": "up", "context": {"cluster": "up"}});
    let cluster = json!({"name": "up", "cluster": {"server": api.url}});
    std::fs::write(&contexts, json!({"current-context": "up", "contexts": [context]}).to_string())
        .unwrap();
    std::fs::write(&clusters, json!({"clusters": [cluster]}).to_string()).unwrap();
    let mut command = allot("nodes --kube -o json");
    command.env("KUBECONFIG", std::env::join_paths([missing, contexts, clusters]).unwrap());
    assert!(RunOutput::of(command, "").json()["total"].as_u64().unwrap() > 0);
}
