//! What `allot serve` says of the console that is built into it.

use std::io::Write;
use std::net::TcpStream;
use std::process::Command;

use crate::support::{Server, assert_contains, read_all};

#[test]
fn a_signal_ends_it_cleanly_though_a_client_hangs_on() {
    for signal in ["TERM", "INT"] {
        let mut server =
            Server::start("--file cluster.yaml --metrics-label gpu --metrics-label gpus");
        let mut idler = TcpStream::connect(&server.address).unwrap();
        idler.write_all(b"GET /healthz HTT").unwrap();
        assert_contains(&server.get("/metrics"), r#"key="gpu",value="t4""#);

        let kill = format!("kill -{signal} {}", server.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(server.process.wait().unwrap().code(), Some(0));
        assert_eq!(read_all(&mut server.out), "", "standard output has one line");

        let error = read_all(server.process.stderr.take().unwrap());
        assert_contains(&error, "warning: --metrics-label: there is no label key `gpus`");
        assert_eq!(error.contains("server-rendered only"), !allot::console::HAS_CLIENT);
    }
}
