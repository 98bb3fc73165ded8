//! The election of a leader through a Lease, as client-go holds it.
//!
//! No two clocks are compared. A follower waits for the Lease's duration from when it *saw* the last
//! change, and a leader stops after two thirds of it from when it *sent* the last renewal.

use std::time::{Duration, Instant};

use allot_formats::source::SourceError;
use allot_kube::client::request::{Call, quoted};
use allot_kube::client::{PATIENCE, segment};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{sleep_until, timeout, timeout_at};

use crate::connection::update_queue::Term;
use crate::connection::worker::{Reply, Worker};

/// How often the Lease is renewed, or looked at, in its duration.
const TURNS: u32 = 7;
/// How long a leader that resigns waits for its orders, and then for the Lease.
const PARTING: Duration = Duration::from_secs(2);

struct Candidate<'a> {
    worker: &'a Worker,
    identity: String,
    /// The path of the namespace's Leases.
    leases: String,
    /// The Lease as it was last seen, and since when its spec has been so.
    seen: Option<(Value, Instant)>,
    terms: u64,
}

/// Stands for leader until the first resignation.
pub(crate) async fn stand(worker: &Worker, mut resignations: UnboundedReceiver<Reply>) {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "allot".into());
    let namespace = segment(&worker.namespace);
    let mut candidate = Candidate {
        worker,
        identity: format!("{host}_{:016x}", fastrand::u64(..)),
        leases: format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"),
        seen: None,
        terms: 0,
    };
    let reply = tokio::select! {
        biased;
        reply = resignations.recv() => reply,
        () = candidate.campaign() => None,
    };
    // An order that is under way may yet take effect, and then the next leader has to wait.
    let mut open = worker.open_orders.subscribe();
    let is_idle = timeout(PARTING, open.wait_for(|&open| open == 0)).await.is_ok();
    if is_idle {
        timeout(PARTING, candidate.release()).await.ok();
    }
    reply.map(|reply| reply.send(Ok(())));
}

impl Candidate<'_> {
    async fn campaign(&mut self) {
        let Worker { mailbox, options, .. } = self.worker;
        loop {
            let next = Instant::now() + options.lease / TURNS;
            // No request and no pause outlasts the term, so that its end is told at once.
            let in_term = |time: Instant| mailbox.term().map_or(time, |term| term.until.min(time));
            let deadline = in_term(Instant::now() + 2 * PATIENCE);
            let fault = match timeout_at(deadline.into(), self.turn()).await {
                // Another was first.
                Ok(Ok(()) | Err(SourceError { status: Some(409), .. })) => None,
                Ok(Err(error)) => Some(error.message),
                Err(_) => Some("the API server does not answer in time".into()),
            };
            let note =
                fault.map(|it| format!("This replica cannot take part in the election: {it}"));
            mailbox.set_notes("election", note.into_iter().collect());
            self.tell_unless_leading();
            sleep_until(in_term(next).into()).await;
            self.tell_unless_leading();
        }
    }

    fn tell_unless_leading(&self) {
        if self.worker.mailbox.term().is_none() {
            self.worker.mailbox.set_lead(None, self.rival().map(quoted));
        }
    }

    /// Renews the Lease, or takes it if it is free.
    async fn turn(&mut self) -> Result<(), SourceError> {
        if self.worker.mailbox.term().is_some() && self.claim(true).await.is_ok() {
            return Ok(());
        }
        // A Lease that has been deleted still binds for as long as it would have.
        let exists = self.look().await?;
        if self.rival().is_some() {
            self.worker.mailbox.set_lead(None, self.rival().map(quoted));
            return Ok(());
        }
        self.claim(exists).await
    }

    /// Reads the Lease, and tells whether there is one.
    async fn look(&mut self) -> Result<bool, SourceError> {
        match self.worker.api().object("get its Lease", Call::get(self.path())).await {
            Ok(lease) => self.see(lease),
            Err(SourceError { status: Some(404), .. }) => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    fn see(&mut self, lease: Value) {
        let same = self.seen.take().filter(|(old, _)| old["spec"] == lease["spec"]);
        self.seen = Some((lease, same.map_or_else(Instant::now, |(_, since)| since)));
    }

    fn holder(&self) -> Option<&str> {
        self.seen.as_ref()?.0["spec"]["holderIdentity"].as_str().filter(|it| !it.is_empty())
    }

    /// The other replica whose hold on the Lease has not run out.
    fn rival(&self) -> Option<&str> {
        let (lease, since) = self.seen.as_ref()?;
        let duration = Duration::from_secs(lease["spec"]["leaseDurationSeconds"].as_u64()?);
        self.holder().filter(|holder| *holder != self.identity && since.elapsed() < duration)
    }

    /// Writes the Lease as this replica's. That fails if it has changed since it was seen.
    async fn claim(&mut self, exists: bool) -> Result<(), SourceError> {
        let Worker { mailbox, options, .. } = self.worker;
        let (sent, now) = (Instant::now(), json!(format!("{:.6}", Timestamp::now())));
        let old = self.seen.as_ref().filter(|_| exists).map(|(lease, _)| lease);
        let is_held = exists && self.holder() == Some(&self.identity);
        let transitions = old.map_or(0, |old| {
            let before = old["spec"]["leaseTransitions"].as_u64().unwrap_or_default();
            before.saturating_add((!is_held).into())
        });
        let spec = json!({
            "holderIdentity": self.identity,
            "leaseDurationSeconds": options.lease.as_millis().div_ceil(1000) as u64,
            "acquireTime": old.filter(|_| is_held).map_or(&now, |old| &old["spec"]["acquireTime"]),
            "renewTime": now,
            "leaseTransitions": transitions,
        });
        let call = match old {
            Some(old) => Call::put(self.path(), &lease(&old["metadata"], spec)),
            None => {
                Call::post(self.leases.clone(), &lease(&json!({"name": options.scheduler}), spec))
            }
        };
        // A connection that has died leaves time for another.
        let call = call.within(PATIENCE.min(options.lease / 3).max(Duration::from_secs(1)));
        self.see(self.worker.api().object("write its Lease", call).await?);

        let (until, expiry) = (sent + options.lease * 2 / 3, sent + options.lease);
        // Another may have led in between, unless the Lease was this replica's all along.
        let goes_on = is_held && mailbox.extend_term(until, expiry);
        if !goes_on && !self.worker.has_resigned.get() {
            self.terms += 1;
            let term = Term { number: self.terms, since: Instant::now(), until, expiry };
            mailbox.set_lead(Some(term), None);
            self.worker.took_over.notify_one();
        }
        Ok(())
    }

    async fn release(&mut self) -> Result<(), SourceError> {
        // A renewal that was cut short may have been made.
        if self.look().await?
            && self.holder() == Some(&self.identity)
            && let Some((old, _)) = &self.seen
        {
            let transitions = &old["spec"]["leaseTransitions"];
            let spec = json!({"leaseDurationSeconds": 1, "leaseTransitions": transitions});
            let call = Call::put(self.path(), &lease(&old["metadata"], spec));
            self.worker.api().call("give up its Lease", call).await?;
        }
        Ok(())
    }

    fn path(&self) -> String {
        format!("{}/{}", self.leases, segment(&self.worker.options.scheduler))
    }
}

fn lease(metadata: &Value, spec: Value) -> Value {
    json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec})
}
