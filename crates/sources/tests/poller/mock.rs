//! An HTTP server on the loopback address, which answers as it is told and records what it is asked.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    /// `answer` gives the whole reply to the head of a request.
    pub fn new<R: AsRef<[u8]>>(answer: impl Fn(&str) -> R + Send + Sync + 'static) -> Self {
        Self::writing(|socket| socket, move |head, out| out.write_all(answer(head).as_ref()))
    }

    /// `answer` writes to each connection, once `wrap` has made it a stream.
    pub fn writing<S: Read + Write + Send + 'static>(
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
        answer: impl Fn(&str, &mut S) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (requests, answer) = (Arc::<Mutex<Vec<String>>>::default(), Arc::new(answer));
        let log = requests.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten().map(wrap) {
                let (log, answer) = (log.clone(), answer.clone());
                thread::spawn(move || {
                    let head = read_head(&mut stream)?;
                    log.lock().unwrap().push(head.clone());
                    answer(&head, &mut stream).and_then(|()| stream.flush())
                });
            }
        });
        Self { url, requests }
    }

    /// The head of each request so far. Every one must have been a GET.
    pub fn requests(&self) -> Vec<String> {
        let requests = self.requests.lock().unwrap().clone();
        assert!(requests.iter().all(|head| head.starts_with("GET ")), "{requests:?}");
        requests
    }
}

fn read_head(stream: &mut impl Read) -> io::Result<String> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    Ok(String::from_utf8_lossy(&head).into())
}

/// The path and query that a request asks for.
pub fn target(head: &str) -> &str {
    head.split(' ').nth(1).unwrap()
}

/// A whole reply. Each of `headers` ends with CRLF.
pub fn reply(status: u16, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}"
    )
}

/// A URL that refuses connections, for as long as the returned sockets keep its port from others.
pub fn down() -> (String, [TcpStream; 2]) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let url = format!("http://{}", client.local_addr().unwrap());
    (url, [client, listener.accept().unwrap().0])
}
