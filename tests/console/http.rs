//! Raw HTTP requests, for tests that choose every header.

use std::io::{Read, Write};
use std::net::TcpStream;

use allot_model::access::Role;
use allot_model::report::{NewToken, TokenRequest};

use crate::support::Server;

/// The comment on every token that these tests make. Only admins may see it.
pub const COMMENT: &str = "for-admins-eyes";

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("")
    }

    /// The request header that sends back the cookie which this reply sets.
    pub fn cookie(&self) -> String {
        format!("cookie: {}", self.header("set-cookie").split(';').next().unwrap())
    }
}

/// Sends a request such as `GET /nodes` with whole lines of headers. A stream's body is not read.
pub fn send(server: &Server, line: &str, headers: &[&str], body: &str) -> Reply {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let (host, length) = (&server.address, body.len());
    let request = format!(
        "{line} HTTP/1.0\r\nhost: {host}\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
    );
    let mut socket = TcpStream::connect(host).unwrap();
    socket.write_all(request.as_bytes()).unwrap();
    let (mut bytes, mut part) = (Vec::new(), [0; 1 << 16]);
    while let length @ 1.. = socket.read(&mut part).unwrap() {
        bytes.extend(&part[..length]);
        if line.contains("/events/stream") && bytes.windows(4).any(|four| four == b"\r\n\r\n") {
            break;
        }
    }
    let text = String::from_utf8_lossy(&bytes);
    let (head, body) = text.split_once("\r\n\r\n").unwrap();
    Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
}

pub fn own_origin(server: &Server) -> String {
    format!("origin: {}", server.url())
}

pub fn token(server: &Server, user: &str, role: Role) -> NewToken {
    let (user, comment) = (user.into(), COMMENT.into());
    let request = TokenRequest { user, role, groups: Vec::new(), comment, lifetime_seconds: None };
    server.client().create_token(&request).unwrap()
}

pub fn sign_in(server: &Server, token: &str) -> Reply {
    send(server, &format!("GET /sign-in?token={token}"), &[], "")
}
