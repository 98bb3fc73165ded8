//! Live sources: the captures of real ones, served over HTTP on the loopback address.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::mock::{Mock, down, reply, target};
use crate::run::{Run, allot, assert_contains, run, run_on, run_with};
use crate::serve::Server;

const CAPTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/sources/tests/captures");

/// The capture in `folder` that is named after the end of the route that `head` asks for.
fn captured(folder: &str, head: &str) -> String {
    let route = target(head).split('?').next().unwrap();
    let starts = ["/ws/v1/partition/default/", "/ws/v1/cluster/", "/ws/v1/", "/debug/"];
    let name = starts.iter().find_map(|start| route.strip_prefix(start)).unwrap_or("info");
    std::fs::read_to_string(format!("{CAPTURES}/{folder}/{}.json", name.replace('/', "-")))
        .map_or_else(|_| reply(404, "", ""), |body| reply(200, "", &body))
}

fn yunikorn() -> Mock {
    Mock::new(|head| captured("yunikorn", head))
}

fn yarn() -> Mock {
    Mock::new(|head| captured("yarn/3.4.1", head))
}

/// The API server under the captured YuniKorn. Its watches stay open and say nothing.
fn kubernetes() -> Mock {
    let capture = std::fs::read_to_string(format!("{CAPTURES}/yunikorn/kubernetes.json")).unwrap();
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

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The server's `source` report, once it passes `done`.
fn source_when(server: &Server, done: impl Fn(&Value) -> bool) -> Value {
    let deadline = Instant::now() + Duration::from_secs(300);
    loop {
        let source = parsed(&server.get("/api/v1/clusters"))["items"][0]["source"].take();
        if done(&source) {
            return source;
        }
        assert!(Instant::now() < deadline, "it stayed {source}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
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

#[test]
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

#[test]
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
        run(&format!("queues team --file {CAPTURES}/../attach/fixtures/export-1.json")).done();
    let words = table.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [" -2 draining", "A queue's note.", "E 10.4", "ops group 1 CPU 2 CPU 1 2 H: 1"] {
        assert_contains(&words, part);
    }
}

#[test]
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

#[test]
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

#[test]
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

#[test]
fn viewers_cost_the_source_nothing() {
    // After its first reading the source holds every request, so the reader stops at the next.
    let is_read = AtomicBool::new(false);
    let mock = Mock::new(move |head| {
        while target(head) == "/ws/v1/partitions" && is_read.load(Ordering::SeqCst) {
            std::thread::park();
        }
        is_read.store(true, Ordering::SeqCst);
        captured("yunikorn", head)
    });
    let server = Server::start(&format!("--yunikorn {} --timeout 3600", mock.url));
    source_when(&server, |source| source["readAt"].is_u64());
    let asked = mock.requests().len();
    for path in ["/", "/queues", "/api/v1/nodes", "/api/v1/queues", "/metrics"].repeat(10) {
        server.get(path);
    }
    assert!(mock.requests().len() <= asked + 1);
}

#[test]
fn no_credential_is_in_any_output() {
    let (good, bad) = (yunikorn(), Mock::new(|head| reply(500, "", &head.replace("\r\n", " "))));
    let login = |mock: &Mock| mock.url.replace("//", "//ana:hunter2@") + "/?key=hunter3";
    let sources = format!("--yunikorn {} --yarn {}", login(&good), login(&bad));
    let with_header = |line: &str| {
        let mut command = allot(line);
        command.env("ALLOT_SOURCE_HEADER", "X-Key: hunter4");
        command
    };
    let mut outputs = Vec::new();
    for line in [
        format!("export {sources}"),
        format!("clusters {sources} -o json"),
        format!("nodes {sources} --cluster yarn"),
        format!("nodes --yarn {}", login(&bad).replace("http", "htp")),
        format!("nodes --demo {}", bad.url.replace("//", "//ana:hunter2@")),
        "--help".into(),
    ] {
        let run = Run::of(with_header(&line), "");
        outputs.extend([run.out, run.err]);
    }
    let server = Server::of(with_header(&format!("serve --listen 127.0.0.1:0 {sources}")));
    source_when(&server, |source| source["readAt"].is_u64());
    let paths = ["/", "/?cluster=yarn", "/clusters", "/api/v1/clusters", "/metrics", "/readyz"];
    outputs.extend(paths.map(|path| server.ask(path)));
    outputs.push(server.stop());
    for output in outputs {
        assert!(!output.contains("hunter") && !output.contains("YW5hOmh1"), "{output}");
    }
    assert!(
        good.requests().iter().all(|head| head.contains("YW5hOmh1") && head.contains("hunter4"))
    );
}

#[test]
fn an_export_replaces_its_file_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("saved.json");
    let export = |source: &str| {
        let mut command = allot(&format!("export {source} --to"));
        command.arg(&file);
        Run::of(command, "")
    };
    std::fs::write(&file, "old").unwrap();
    export("--file missing.yaml").failed(1);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "old");
    assert_eq!(export("--file cluster.yaml").done(), "");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), run("export --file cluster.yaml").done());
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}
