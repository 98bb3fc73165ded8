//! An API server that lists in pages, replays history to watches, and misbehaves on request.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;

use allot_model::Params;
use allot_sources::kubernetes::KubeOptions;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const TOKEN: &str = "a-secret-token";
const PAGE_SIZE: usize = 2;

#[derive(Clone, Default, PartialEq)]
pub enum Mood {
    #[default]
    Normal,
    /// Closes every connection.
    Stopped,
    /// Keeps connections open and sends nothing.
    Silent,
    /// Answers every request with this status and body.
    Always(u16, String),
    /// Answers requests that contain this text with this status.
    Refuses(&'static str, u16),
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Expiry {
    #[default]
    AsStatus,
    AsEvent,
}

#[derive(Default)]
pub struct State {
    /// By resource and name.
    objects: BTreeMap<(&'static str, String), Value>,
    /// Each event with its resource. Its version is its place here, counted from 1.
    history: Vec<(&'static str, Value)>,
    /// Watches from before this version are refused.
    oldest: usize,
    expiry: Expiry,
    /// Raised to drop the open watches.
    era: usize,
    mood: Mood,
    /// Each as `METHOD VERB RESOURCE`, with ` next page` after it if it has a token.
    requests: Vec<String>,
}

impl State {
    pub fn put(&mut self, resource: &'static str, object: Value) {
        let name = object["metadata"]["name"].as_str().unwrap().to_owned();
        let old = self.objects.insert((resource, name), object.clone());
        self.record(resource, if old.is_some() { "MODIFIED" } else { "ADDED" }, object);
    }

    pub fn delete(&mut self, resource: &'static str, name: &str) {
        let object = self.objects.remove(&(resource, name.into())).unwrap();
        self.record(resource, "DELETED", object);
    }

    pub fn record(&mut self, resource: &'static str, change: &str, mut object: Value) {
        object["metadata"]["resourceVersion"] = json!((self.history.len() + 1).to_string());
        self.history.push((resource, json!({"type": change, "object": object})));
    }

    pub fn drop_watches(&mut self) {
        self.era += 1;
    }

    pub fn expire_history(&mut self, expiry: Expiry) {
        (self.oldest, self.expiry) = (self.history.len(), expiry);
    }

    pub fn set_mood(&mut self, mood: Mood) {
        self.mood = mood;
    }

    /// Every second page is empty, as a page may be.
    fn page(&self, resource: &str, token: Option<&str>) -> Value {
        let number: usize = token.map_or(0, |token| token.parse().unwrap());
        let all = self.objects.iter().filter(|(key, _)| key.0 == resource).map(|(_, it)| it);
        let rest: Vec<_> = all.skip(number.div_ceil(2) * PAGE_SIZE).collect();
        let size = if number.is_multiple_of(2) { PAGE_SIZE.min(rest.len()) } else { 0 };
        let next = if size < rest.len() { (number + 1).to_string() } else { String::new() };
        let metadata = json!({"resourceVersion": self.history.len().to_string(), "continue": next});
        json!({"metadata": metadata, "items": rest[..size]})
    }
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub struct Mock {
    shared: Arc<Shared>,
    pub address: SocketAddr,
    folder: TempDir,
}

impl Mock {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, shared) = (listener.local_addr().unwrap(), Arc::<Shared>::default());
        let serving = shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = serving.clone();
                thread::spawn(move || shared.serve(stream));
            }
        });
        Self { shared, address, folder: TempDir::new().unwrap() }
    }

    /// Makes several changes as one.
    pub fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.lock());
        self.shared.changed.notify_all();
    }

    pub fn requests(&self) -> Vec<String> {
        self.shared.lock().requests.clone()
    }

    pub fn count(&self, request: &str) -> usize {
        self.requests().iter().filter(|made| *made == request).count()
    }

    pub fn options(&self) -> KubeOptions {
        self.kubeconfig(&[("only", format!("http://{}", self.address))], json!({"token": TOKEN}))
    }

    /// A kubeconfig with a context for each name and URL. The first is the current one.
    pub fn kubeconfig(&self, servers: &[(&str, String)], user: Value) -> KubeOptions {
        let contexts = (servers.iter())
            .map(|(name, _)| json!({"name": name, "context": {"cluster": name, "user": "me"}}));
        let clusters = servers.iter().map(|(name, url)| {
            json!({"name": name, "cluster": {"server": url, "insecure-skip-tls-verify": true}})
        });
        let config = json!({
            "current-context": servers[0].0,
            "contexts": contexts.collect::<Vec<_>>(),
            "clusters": clusters.collect::<Vec<_>>(),
            "users": [{"name": "me", "user": user}],
        });
        KubeOptions { kubeconfig: Some(self.write("kubeconfig", config)), context: None }
    }

    pub fn write(&self, name: &str, content: impl ToString) -> std::path::PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content.to_string()).unwrap();
        path
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream.try_clone()?);
        if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
            return reply(&mut stream, 400, "this is not TLS");
        }
        let head: Vec<_> =
            reader.lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let words: Vec<_> = head[0].split(' ').collect();
        let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
        let (resource, params) = (path.rsplit('/').next().unwrap(), Params::parse(query));
        let verb = if params.get("watch").is_some() { "watch" } else { "list" };
        let page = if params.get("continue").is_some() { " next page" } else { "" };
        let request = format!("{} {verb} {resource}{page}", words[0]);

        let mut state = self.changed.wait_while(self.lock(), |it| it.mood == Mood::Silent).unwrap();
        state.requests.push(request.clone());
        let authorised = head.iter().any(|line| line.ends_with(&format!("Bearer {TOKEN}")));
        match &state.mood {
            Mood::Stopped => Ok(()),
            Mood::Always(code, body) => reply(&mut stream, *code, body),
            Mood::Refuses(text, code) if request.contains(text) => refuse(&mut stream, *code),
            _ if !authorised => refuse(&mut stream, 401),
            _ if resource == "version" => reply(&mut stream, 200, json!({"gitVersion": "v1.34.3"})),
            _ if verb == "list" => {
                reply(&mut stream, 200, state.page(resource, params.get("continue")))
            }
            _ => {
                let from = params.get("resourceVersion").unwrap().parse().unwrap();
                self.watch(state, stream, resource, from)
            }
        }
    }

    fn watch(
        &self,
        mut state: MutexGuard<'_, State>,
        mut stream: TcpStream,
        resource: &str,
        mut seen: usize,
    ) -> io::Result<()> {
        if seen < state.oldest {
            let event = json!({"type": "ERROR", "object": status(410)});
            return match state.expiry {
                Expiry::AsStatus => refuse(&mut stream, 410),
                Expiry::AsEvent => reply(&mut stream, 200, format!("{event}\n")),
            };
        }
        reply(&mut stream, 200, "")?;
        let era = state.era;
        while state.era == era && state.mood != Mood::Stopped {
            for (_, event) in state.history[seen..].iter().filter(|it| it.0 == resource) {
                stream.write_all(format!("{event}\n").as_bytes())?;
            }
            seen = state.history.len();
            state = self.changed.wait(state).unwrap();
        }
        stream.write_all(br#"{"type": "ADDED", "object": {"half an ev"#)
    }
}

fn status(code: u16) -> Value {
    json!({"kind": "Status", "status": "Failure", "code": code, "message": format!("no {TOKEN}")})
}

fn refuse(stream: &mut TcpStream, code: u16) -> io::Result<()> {
    reply(stream, code, status(code))
}

fn reply(stream: &mut TcpStream, code: u16, body: impl std::fmt::Display) -> io::Result<()> {
    stream.write_all(format!("HTTP/1.1 {code} \r\nconnection: close\r\n\r\n{body}").as_bytes())
}
