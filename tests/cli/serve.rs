//! `allot serve`, on a real socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::run::{allot, assert_contains, run};

pub struct Server {
    process: Child,
    out: BufReader<ChildStdout>,
    address: String,
}

impl Server {
    pub fn start(arguments: &str) -> Self {
        Self::of(allot(&format!("serve --listen 127.0.0.1:0 {arguments}")))
    }

    pub fn of(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let out = BufReader::new(process.stdout.take().unwrap());
        let mut server = Self { process, out, address: String::new() };
        let mut line = String::new();
        server.out.read_line(&mut line).unwrap();
        server.address = line.split_once("http://").unwrap().1.trim_end().into();
        server
    }

    /// A whole reply. HTTP/1.0 has no chunks to undo.
    pub fn ask(&self, path: &str) -> String {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        write!(socket, "GET {path} HTTP/1.0\r\nHost: {}\r\n\r\n", self.address).unwrap();
        read_all(socket)
    }

    /// Ends it, and gives its standard error.
    pub fn stop(mut self) -> String {
        self.process.kill().unwrap();
        read_all(self.process.stderr.take().unwrap())
    }

    /// The body of a reply that must succeed.
    pub fn get(&self, path: &str) -> String {
        let reply = self.ask(path);
        assert!(reply.starts_with("HTTP/1.0 200"), "{path}: {reply}");
        reply.split_once("\r\n\r\n").unwrap().1.into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn read_all(mut reader: impl Read) -> String {
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn the_command_line_and_the_api_give_the_same_bytes() {
    let server = Server::start("--file cluster.yaml");
    for (line, route) in [
        ("nodes", "nodes?"),
        ("nodes -l gpu!=t4 --sort -used:cpu", "nodes?selector=gpu!%3Dt4&sort=-used:cpu"),
        ("nodes --queue team --state ready -L gpu", "nodes?queue=team&state=ready&column=gpu"),
        ("nodes --limit 2 --offset 1", "nodes?limit=2&offset=1"),
        ("labels --partition gpu", "labels?partition=gpu"),
        ("labels example.com/pool", "labels/example.com%2Fpool?"),
        ("queues", "queues?"),
        (
            "queues team --partition gpu -l gpu=t4",
            "queues?queue=team&partition=gpu&selector=gpu%3Dt4",
        ),
        ("apps --queue open --state waiting", "apps?queue=open&state=waiting"),
        ("apps --partition gpu --search ana", "apps?partition=gpu&search=ana"),
        ("partitions", "partitions?"),
        ("clusters", "clusters?"),
    ] {
        let printed = |format| run(&format!("{line} --file cluster.yaml -o {format}")).done();
        assert_eq!(printed("json"), server.get(&format!("/api/v1/{route}")) + "\n", "{line}");
        assert_eq!(printed("csv"), server.get(&format!("/api/v1/{route}&format=csv")), "{line}");
    }
}

#[test]
fn the_demo_is_ready_once_its_address_is_printed() {
    let server = Server::start("--demo --demo-nodes 30");
    assert_eq!([server.get("/readyz"), server.get("/healthz")], ["ok\n", "ok\n"]);
    assert_contains(&server.get("/api/v1/nodes"), r#"{"total":30,"#);
    assert_contains(
        &server.get("/metrics"),
        r#"allot_label_used{cluster="demo",key="node.kubernetes.io/instance-type""#,
    );
}

#[test]
fn a_busy_port_is_a_clear_failure() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let error = run(&format!("serve --demo --listen {address}")).failed(1);
    assert_contains(&error, &format!("cannot listen on {address}: the port is in use"));
}

#[test]
#[cfg(unix)]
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
