//! The link's thread, on which everything runs side by side.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, mpsc};

use allot_formats::source::SourceError;
use allot_kube::client::Api;
use allot_kube::watcher::{LastWord, Monitor, persist};
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::{Notify, watch};

use super::dispatcher;
use crate::config::node_patch;
use crate::connection::update_queue::Mailbox;
use crate::informer::store::{Books, Shelf};
use crate::status::writer::Notices;
use crate::{LinkOptions, NodePatch, Notice, Order, PodId, informer, leader_election};

pub(crate) type Reply = mpsc::Sender<Result<(), String>>;

pub(crate) enum Command {
    /// With the term in which they were decided.
    Orders(Option<u64>, Vec<Order>),
    Notices(Vec<(PodId, Notice)>),
    PatchNodes(Vec<(String, NodePatch)>, Reply),
    WriteConfig {
        text: String,
        version: Option<String>,
        reply: Reply,
    },
    Resign(Reply),
}

pub(crate) struct Worker {
    pub options: LinkOptions,
    /// That of the Lease and the ConfigMap.
    pub namespace: String,
    pub mailbox: Arc<Mailbox>,
    pub books: RefCell<Books>,
    /// How many orders are queued or under way.
    pub open_orders: watch::Sender<usize>,
    /// Rung when a term begins.
    pub took_over: Notify,
    pub has_resigned: Cell<bool>,
    api: RefCell<Api>,
}

impl Worker {
    /// The server, with the latest credentials.
    pub fn api(&self) -> Api {
        self.api.borrow().clone()
    }
}

impl Monitor for Worker {
    const IS_LENIENT: bool = false;

    fn set_health(&self, health: Result<(), SourceError>) {
        self.mailbox.set_trouble(health.err().map(|error| error.message));
    }

    fn is_current(&self) -> bool {
        self.mailbox.is_current()
    }

    fn set_version(&self, version: Option<String>) {
        self.mailbox.set_version(version);
    }

    fn set_api(&self, api: &Api) {
        self.api.replace(api.clone());
    }

    /// A watch may lag, and only a list shows for certain all that the last leader bound.
    async fn doubted(&self) -> &'static str {
        self.took_over.notified().await;
        Shelf::Pods.resource()
    }
}

pub(crate) async fn run(
    api: Api,
    options: LinkOptions,
    mailbox: Arc<Mailbox>,
    mut inbox: UnboundedReceiver<Command>,
) {
    let worker = Rc::new(Worker {
        namespace: options.namespace.clone().unwrap_or_else(|| api.namespace().into()),
        books: RefCell::new(Books::new(options.scheduler.clone(), mailbox.clone())),
        options,
        mailbox,
        open_orders: watch::Sender::new(0),
        took_over: Notify::new(),
        has_resigned: Cell::new(false),
        api: RefCell::new(api.clone()),
    });
    let (followers, worker) = (informer::followers(&worker), &*worker);
    let _last_word = LastWord(worker);
    let notices = Notices::new(worker);
    let ((orders, queued), (resignations, resigned)) = (unbounded_channel(), unbounded_channel());

    // Each is polled only when it has been woken, so a bind's answer costs the watches nothing.
    let mut jobs = FuturesUnordered::<LocalBoxFuture<()>>::new();
    jobs.push(persist(api, worker.options.kube.clone(), followers, worker).boxed_local());
    jobs.push(leader_election::stand(worker, resigned).boxed_local());
    jobs.push(dispatcher::carry_out(worker, queued).boxed_local());
    jobs.push(notices.send().boxed_local());
    loop {
        let command = tokio::select! {
            command = inbox.recv() => command,
            _ = jobs.next() => continue,
        };
        match command {
            Some(Command::Orders(term, given)) => {
                worker.open_orders.send_modify(|open| *open += given.len());
                given.into_iter().for_each(|order| drop(orders.send((term, order))));
            }
            Some(Command::Notices(given)) => notices.add(given),
            Some(Command::PatchNodes(patches, reply)) => {
                let patched = node_patch::patch_nodes(worker.api(), patches);
                jobs.push(patched.map(move |result| drop(reply.send(result))).boxed_local());
            }
            Some(Command::WriteConfig { text, version, reply }) => {
                let written = node_patch::write_config(worker, text, version);
                jobs.push(written.map(move |result| drop(reply.send(result))).boxed_local());
            }
            Some(Command::Resign(reply)) => {
                worker.has_resigned.set(true);
                worker.mailbox.set_lead(None, None);
                resignations.send(reply).ok();
            }
            None => return,
        }
    }
}
