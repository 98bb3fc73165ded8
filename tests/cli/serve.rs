//! `allot serve`, on a real socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStdout, Command, Stdio};

use allot_client::Client;
use allot_model::body::Node;

use crate::run::{Run, allot, assert_contains, run};

pub const TOKEN: &str = "s3cret";

pub struct Server {
    process: Child,
    out: BufReader<ChildStdout>,
    pub address: String,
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

    /// Schedules `scheduled.yaml`, with [`TOKEN`] as its admin token.
    pub fn scheduling() -> Self {
        let mut command = allot("serve --listen 127.0.0.1:0 --file scheduled.yaml --schedule");
        command.env("ALLOT_ADMIN_TOKEN", TOKEN);
        Self::of(command)
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn client(&self) -> Client {
        Client::new(&self.url()).unwrap().with_token(TOKEN).unwrap()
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
fn with_no_token_given_it_makes_one_and_prints_the_link() {
    let mut server = Server::start("--file scheduled.yaml --schedule");
    let mut line = String::new();
    server.out.read_line(&mut line).unwrap();
    let (start, token) = line.trim_end().split_once("/sign-in?token=").unwrap();
    assert!(start.ends_with(&server.url()) && token.len() >= 32, "{line}");
    assert_eq!(server.client().put_node("new", &Node::default()).unwrap_err().status(), Some(401));
    let node = server.client().with_token(token).unwrap().put_node("new", &Node::default());
    assert_eq!(node.unwrap().name, "new");
}

#[test]
fn a_token_that_was_given_is_never_printed_and_must_fit_a_header() {
    let mut server = Server::scheduling();
    server.process.kill().unwrap();
    assert_eq!(read_all(&mut server.out), "");
    assert!(!server.stop().contains(TOKEN));

    let mut command = allot("serve --demo --listen 127.0.0.1:0");
    command.env("ALLOT_ADMIN_TOKEN", "two words");
    assert_contains(&Run::of(command, "").failed(2), "ALLOT_ADMIN_TOKEN: a token is made of");
}

#[test]
fn a_live_source_is_not_scheduled() {
    let other = Server::start("--file cluster.yaml");
    let error = run(&format!("serve --listen 127.0.0.1:0 --schedule --yarn {}", other.url()));
    assert_contains(
        &error.failed(2),
        "--schedule is for --file, --kube and --demo; cluster `yarn`",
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
