//! The console's pages on a live source: what they ask of it, and what they reveal of it.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::captures::{captured, source_when, yunikorn};
use crate::support::mock::{Mock, reply, target};
use crate::support::{RunOutput, Server, allot};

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
        let run = RunOutput::of(with_header(&line), "");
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
