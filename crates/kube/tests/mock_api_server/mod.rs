//! An API server that lists in pages, replays history to watches, and misbehaves on request. The
//! shim's tests include it too.

#![allow(dead_code, reason = "several test crates include this module, and each uses a part")]

pub mod object_requests;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use allot_kube::KubeOptions;
use allot_model::Params;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::object_requests::{ObjectRequest, merge};

/// Bounds a wait that would otherwise last for ever.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(30);
pub const TOKEN: &str = "a-secret-token";
const PAGE_SIZE: usize = 2;

#[derive(Clone, Default, PartialEq)]
pub enum Behavior {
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
    /// Answers requests that contain this text with this Status.
    Answers(&'static str, Value),
    /// Leaves requests that contain this text unanswered while it lasts.
    Holds(&'static str),
    /// Answers the next request that contains this text with a 429 and a `Retry-After` of 2 s.
    ThrottlesOnce(&'static str),
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Expiry {
    #[default]
    AsStatus,
    AsEvent,
}

#[derive(Default)]
pub struct ServerState {
    /// By resource, name and namespace.
    objects: BTreeMap<(&'static str, String, String), Value>,
    /// Paths that contain one of these texts are answered with its status, whatever the behavior.
    pub refused_paths: Vec<(String, u16)>,
    /// Each event with its resource. Its version is its place here, counted from 1.
    history: Vec<(&'static str, Value)>,
    /// Watches from before this version are refused.
    oldest: usize,
    expiry: Expiry,
    /// Raised to drop the open watches.
    watch_epoch: usize,
    behavior: Behavior,
    /// Each as `METHOD VERB RESOURCE`, with ` next page` after it if it has a token.
    pub requests: Vec<String>,
    /// The requests that are neither lists nor watches.
    pub calls: Vec<ObjectRequest>,
}

impl ServerState {
    pub fn put(&mut self, resource: &'static str, mut object: Value) {
        object["metadata"]["resourceVersion"] = json!((self.history.len() + 1).to_string());
        let name = object["metadata"]["name"].as_str().unwrap().to_owned();
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default().to_owned();
        let old = self.objects.insert((resource, name, namespace), object.clone());
        self.record(resource, if old.is_some() { "MODIFIED" } else { "ADDED" }, object);
    }

    pub fn get(&self, resource: &'static str, name: &str) -> Option<Value> {
        self.objects.get(&self.key(resource, name)?).cloned()
    }

    /// The key of the first object of this name, in any namespace.
    fn key(&self, resource: &'static str, name: &str) -> Option<(&'static str, String, String)> {
        let (key, _) = self.objects.range((resource, name.into(), String::new())..).next()?;
        (key.0 == resource && key.1 == name).then(|| key.clone())
    }

    /// Changes an object, and no watch hears of it.
    pub fn put_unseen(&mut self, resource: &'static str, object: Value) {
        self.put(resource, object);
        self.history.last_mut().unwrap().0 = "unseen";
    }

    pub fn delete(&mut self, resource: &'static str, name: &str) {
        let object = self.objects.remove(&self.key(resource, name).unwrap()).unwrap();
        self.record(resource, "DELETED", object);
    }

    pub fn record(&mut self, resource: &'static str, change: &str, mut object: Value) {
        object["metadata"]["resourceVersion"] = json!((self.history.len() + 1).to_string());
        self.history.push((resource, json!({"type": change, "object": object})));
    }

    pub fn drop_watches(&mut self) {
        self.watch_epoch += 1;
    }

    pub fn expire_history(&mut self, expiry: Expiry) {
        (self.oldest, self.expiry) = (self.history.len(), expiry);
    }

    pub fn set_behavior(&mut self, behavior: Behavior) {
        self.behavior = behavior;
    }

    /// Every second page is empty, as a page may be.
    fn page(&self, resource: &str, params: &Params) -> Value {
        let number: usize = params.get("continue").map_or(0, |token| token.parse().unwrap());
        let all = self.objects.iter().filter(|(key, _)| key.0 == resource).map(|(_, it)| it);
        let all = all.filter(|object| is_selected(object, params));
        let rest: Vec<_> = all.skip(number.div_ceil(2) * PAGE_SIZE).collect();
        let size = if number.is_multiple_of(2) { PAGE_SIZE.min(rest.len()) } else { 0 };
        let next = if size < rest.len() { (number + 1).to_string() } else { String::new() };
        let metadata = json!({"resourceVersion": self.history.len().to_string(), "continue": next});
        json!({"metadata": metadata, "items": rest[..size]})
    }
}

#[derive(Default)]
struct Shared {
    state: Mutex<ServerState>,
    changed: Condvar,
}

pub struct MockApiServer {
    shared: Arc<Shared>,
    pub address: SocketAddr,
    folder: TempDir,
}

impl MockApiServer {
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
    pub fn change(&self, change: impl FnOnce(&mut ServerState)) {
        change(&mut self.shared.lock());
        self.shared.changed.notify_all();
    }

    /// What `look` finds, as soon as it does.
    #[track_caller]
    pub fn until<T>(&self, look: impl Fn(&ServerState) -> Option<T>) -> T {
        let Shared { changed, .. } = &*self.shared;
        let waited =
            changed.wait_timeout_while(self.shared.lock(), TEST_TIMEOUT, |it| look(it).is_none());
        let found = look(&waited.unwrap().0);
        found.expect("the server never came to that")
    }

    pub fn get(&self, resource: &'static str, name: &str) -> Option<Value> {
        self.shared.lock().get(resource, name)
    }

    /// The calls whose requests contain `text`.
    pub fn calls(&self, text: &str) -> Vec<ObjectRequest> {
        self.shared.lock().calls_with(text)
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
    fn lock(&self) -> MutexGuard<'_, ServerState> {
        self.state.lock().unwrap()
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream.try_clone()?);
        if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
            return reply(&mut stream, 400, "this is not TLS");
        }
        let head: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let words: Vec<_> = head[0].split(' ').collect();
        let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
        let (resource, params) = (path.rsplit('/').next().unwrap(), Params::parse(query));
        let verb = if params.get("watch").is_some() { "watch" } else { "list" };
        let page = if params.get("continue").is_some() { " next page" } else { "" };
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let call = ObjectRequest::of(words[0], path, query, &body);
        let request = (call.as_ref()).map_or_else(
            || format!("{} {verb} {resource}{page}", words[0]),
            ObjectRequest::request,
        );

        let mut state =
            self.changed.wait_while(self.lock(), |it| it.behavior == Behavior::Silent).unwrap();
        state.requests.push(request.clone());
        state.calls.extend(call.clone());
        if call.is_some() || matches!(state.behavior, Behavior::Holds(_)) {
            self.changed.notify_all();
        }
        let is_held = |it: &mut ServerState| matches!(it.behavior, Behavior::Holds(text) if request.contains(text));
        let mut state = self.changed.wait_while(state, is_held).unwrap();
        let authorised = head.iter().any(|line| line.ends_with(&format!("Bearer {TOKEN}")));
        let refusal = state.refused_paths.iter().find(|(text, _)| path.contains(text));
        if let Some(&(_, code)) = refusal {
            return refuse(&mut stream, code);
        }
        match &state.behavior {
            Behavior::Stopped => Ok(()),
            Behavior::Always(code, body) => reply(&mut stream, *code, body),
            Behavior::Refuses(text, code) if request.contains(text) => refuse(&mut stream, *code),
            Behavior::Answers(text, status) if request.contains(text) => {
                reply(&mut stream, status["code"].as_u64().unwrap() as u16, status)
            }
            Behavior::ThrottlesOnce(text) if request.contains(text) => {
                state.behavior = Behavior::Normal;
                stream.write_all(b"HTTP/1.1 429 \r\nretry-after: 2\r\nconnection: close\r\n\r\n")
            }
            _ if !authorised => refuse(&mut stream, 401),
            _ if let Some(call) = call => {
                let (code, body) = state.answer(&call);
                self.changed.notify_all();
                reply(&mut stream, code, body)
            }
            _ if resource == "version" => reply(&mut stream, 200, json!({"gitVersion": "v1.34.3"})),
            _ if verb == "list" => reply(&mut stream, 200, state.page(resource, &params)),
            _ => self.watch(state, stream, resource, &params),
        }
    }

    fn watch(
        &self,
        mut state: MutexGuard<'_, ServerState>,
        mut stream: TcpStream,
        resource: &str,
        params: &Params,
    ) -> io::Result<()> {
        let mut seen: usize = params.get("resourceVersion").unwrap().parse().unwrap();
        if seen < state.oldest {
            let event = json!({"type": "ERROR", "object": status(410)});
            return match state.expiry {
                Expiry::AsStatus => refuse(&mut stream, 410),
                Expiry::AsEvent => reply(&mut stream, 200, format!("{event}\n")),
            };
        }
        reply(&mut stream, 200, "")?;
        let watch_epoch = state.watch_epoch;
        while state.watch_epoch == watch_epoch && state.behavior != Behavior::Stopped {
            for (_, event) in state.history[seen..].iter().filter(|it| it.0 == resource) {
                if event["type"] == "ERROR" || is_selected(&event["object"], params) {
                    stream.write_all(format!("{event}\n").as_bytes())?;
                }
            }
            seen = state.history.len();
            state = self.changed.wait(state).unwrap();
        }
        stream.write_all(br#"{"type": "ADDED", "object": {"half an ev"#)
    }
}

/// Of label selectors, it knows one label's value.
fn is_selected(object: &Value, params: &Params) -> bool {
    let field = |path: &str| {
        let path = if path == "source" { "source.component" } else { path };
        path.split('.').fold(object, |value, key| &value[key]).as_str().unwrap_or_default()
    };
    let mut terms = params.get("fieldSelector").into_iter().flat_map(|terms| terms.split(','));
    let label = params.get("labelSelector").and_then(|it| it.split_once('='));
    terms.all(|term| {
        let (path, value) = term.split_once('=').unwrap();
        (field(path.trim_end_matches('!')) == value) != path.ends_with('!')
    }) && label.is_none_or(|(key, value)| object["metadata"]["labels"][key] == value)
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

pub fn node(name: &str, pool: &str) -> Value {
    json!({
        "kind": "Node",
        "metadata": {"name": name, "labels": {"pool": pool}},
        "status": {"allocatable": {"cpu": "8", "pods": "110"}},
    })
}

pub fn pod(name: &str, node: &str, cpu: &str) -> Value {
    json!({
        "kind": "Pod",
        "metadata": {"namespace": "ml", "name": name},
        "spec": {"nodeName": node, "containers": [{"resources": {"requests": {"cpu": cpu}}}]},
    })
}

/// A server with these nodes, all in pool `a`.
pub fn serving(nodes: &[&str]) -> MockApiServer {
    let mock = MockApiServer::start();
    mock.change(|state| nodes.iter().for_each(|name| state.put("nodes", node(name, "a"))));
    mock
}

/// A waiting pod of Allot's in the namespace `ml`, with `more` merged into it.
pub fn allot_pod(name: &str, more: Value) -> Value {
    let container = json!({"name": "main", "resources": {"requests": {"cpu": "1"}}});
    let mut pod = json!({
        "metadata": {"namespace": "ml", "name": name, "uid": format!("uid-{name}")},
        "spec": {"schedulerName": "allot", "containers": [container]},
    });
    merge(&mut pod, &more);
    pod
}
