//! An `allot serve` process on a free loopback port, which is killed when it is dropped.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};

use allot_client::Client;

use super::{RunOutput, allot};

pub const TOKEN: &str = "s3cret";

pub struct Server {
    pub process: Child,
    pub out: BufReader<ChildStdout>,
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
        Self::scheduling_with("")
    }

    pub fn scheduling_with(flags: &str) -> Self {
        let mut command = allot("serve --listen 127.0.0.1:0 --file scheduled.yaml --schedule");
        command.args(flags.split_whitespace()).env("ALLOT_ADMIN_TOKEN", TOKEN);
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

    /// A whole reply. It asks in HTTP/1.0, so that the body is not chunked.
    pub fn ask(&self, path: &str) -> String {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        write!(socket, "GET {path} HTTP/1.0\r\nHost: {}\r\n\r\n", self.address).unwrap();
        read_all(socket)
    }

    /// Ends the server, and gives its standard error.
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

pub fn read_all(mut reader: impl Read) -> String {
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    text
}

/// Runs `line` against `server`, with `token` in `ALLOT_TOKEN`.
pub fn run_as(token: &str, server: &Server, line: &str) -> RunOutput {
    let mut command = allot(&format!("{line} --server {}", server.url()));
    command.env("ALLOT_TOKEN", token);
    RunOutput::of(command, "")
}
