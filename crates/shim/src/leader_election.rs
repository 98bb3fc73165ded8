//! Elects a leader through a Lease, as client-go does.
//!
//! No two clocks are compared. A follower waits for the Lease's duration from when it *saw* the
//! last change, and a leader stops after two thirds of that from when it *sent* the last renewal.

use std::time::{Duration, Instant};

use allot_kube::client::{ApiError, ApiRequest, REQUEST_TIMEOUT, sanitize_message, segment};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{sleep_until, timeout, timeout_at};

use crate::connection::update_queue::LeaderTerm;
use crate::connection::worker::{ReplySender, Worker};

/// How often the Lease is renewed, or read by a follower, within its duration.
const RENEWALS_PER_LEASE: u32 = 7;
/// How long a resigning leader waits for its actions to finish, and then for the Lease's release.
const RESIGN_TIMEOUT: Duration = Duration::from_secs(2);

struct LeaderElector<'a> {
    worker: &'a Worker,
    identity: String,
    /// The path of the namespace's Leases.
    leases: String,
    /// The Lease as it was last read, and when its spec was last seen to change.
    observed: Option<(Value, Instant)>,
    /// How many terms as leader this replica has begun.
    terms: u64,
}

/// Takes part in the election until the first resignation.
pub(crate) async fn run(worker: &Worker, mut resignations: UnboundedReceiver<ReplySender>) {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "allot".into());
    let namespace = segment(&worker.namespace);
    let mut elector = LeaderElector {
        worker,
        identity: format!("{host}_{:016x}", fastrand::u64(..)),
        leases: format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"),
        observed: None,
        terms: 0,
    };
    let reply = tokio::select! {
        biased;
        reply = resignations.recv() => reply,
        () = elector.campaign() => None,
    };
    // An action in flight may still take effect. If one remains, keep the Lease, so that the next
    // leader waits for it to expire.
    let mut open = worker.open_actions.subscribe();
    let is_idle = timeout(RESIGN_TIMEOUT, open.wait_for(|&open| open == 0)).await.is_ok();
    if is_idle {
        timeout(RESIGN_TIMEOUT, elector.release()).await.ok();
    }
    reply.map(|reply| reply.send(Ok(())));
}

impl LeaderElector<'_> {
    async fn campaign(&mut self) {
        let Worker { updates, options, .. } = self.worker;
        loop {
            let next = Instant::now() + options.lease / RENEWALS_PER_LEASE;
            // No request or sleep outlasts the term, so that the term's end is reported at once.
            let in_term = |time: Instant| updates.term().map_or(time, |term| term.until.min(time));
            let deadline = in_term(Instant::now() + 2 * REQUEST_TIMEOUT);
            let error = match timeout_at(deadline.into(), self.try_acquire_or_renew()).await {
                // Another replica wrote the Lease first.
                Ok(Err(error)) if error.status() == Some(409) => None,
                Ok(result) => result.err().map(|error| error.to_string()),
                Err(_) => Some("the API server does not answer in time".into()),
            };
            let note = error
                .map(|error| format!("This replica cannot take part in the election: {error}"));
            updates.set_notes("election", note.into_iter().collect());
            self.report_if_follower();
            sleep_until(in_term(next).into()).await;
            self.report_if_follower();
        }
    }

    fn report_if_follower(&self) {
        if self.worker.updates.term().is_none() {
            self.worker.updates.set_leader(None, self.other_leader().map(sanitize_message));
        }
    }

    /// Renews the Lease, or takes it if it is free.
    async fn try_acquire_or_renew(&mut self) -> Result<(), ApiError> {
        if self.worker.updates.term().is_some() && self.write_lease(true).await.is_ok() {
            return Ok(());
        }
        // A deleted Lease is still respected until it would have expired.
        let exists = self.get_lease().await?;
        if self.other_leader().is_some() {
            self.worker.updates.set_leader(None, self.other_leader().map(sanitize_message));
            return Ok(());
        }
        self.write_lease(exists).await
    }

    /// Reads the Lease, and returns whether it exists.
    async fn get_lease(&mut self) -> Result<bool, ApiError> {
        match self.worker.api().object("get its Lease", ApiRequest::get(self.path())).await {
            Ok(lease) => self.observe(lease),
            Err(error) if error.status() == Some(404) => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    fn observe(&mut self, lease: Value) {
        let same = self.observed.take().filter(|(old, _)| old["spec"] == lease["spec"]);
        self.observed = Some((lease, same.map_or_else(Instant::now, |(_, since)| since)));
    }

    fn holder(&self) -> Option<&str> {
        let (lease, _) = self.observed.as_ref()?;
        lease["spec"]["holderIdentity"].as_str().filter(|holder| !holder.is_empty())
    }

    /// The other replica whose hold on the Lease has not run out.
    fn other_leader(&self) -> Option<&str> {
        let (lease, since) = self.observed.as_ref()?;
        let duration = Duration::from_secs(lease["spec"]["leaseDurationSeconds"].as_u64()?);
        self.holder().filter(|holder| *holder != self.identity && since.elapsed() < duration)
    }

    /// Writes the Lease with this replica as holder. That fails if it has changed since the read.
    async fn write_lease(&mut self, exists: bool) -> Result<(), ApiError> {
        let Worker { updates, options, .. } = self.worker;
        let (sent, now) = (Instant::now(), json!(format!("{:.6}", Timestamp::now())));
        let old = if exists { self.observed.as_ref().map(|(lease, _)| lease) } else { None };
        let is_held = exists && self.holder() == Some(&self.identity);
        let transitions = old.map_or(0, |old| {
            let before = old["spec"]["leaseTransitions"].as_u64().unwrap_or_default();
            before.saturating_add((!is_held).into())
        });
        let acquired = match old {
            Some(old) if is_held => &old["spec"]["acquireTime"],
            _ => &now,
        };
        let spec = json!({
            "holderIdentity": self.identity,
            "leaseDurationSeconds": options.lease.as_millis().div_ceil(1000) as u64,
            "acquireTime": acquired,
            "renewTime": now,
            "leaseTransitions": transitions,
        });
        let named = json!({"name": options.scheduler});
        let call = match old {
            Some(old) => ApiRequest::put(self.path(), &lease(&old["metadata"], spec)),
            None => ApiRequest::post(self.leases.clone(), &lease(&named, spec)),
        };
        // A short timeout leaves time to retry within the term if a connection has died.
        let call =
            call.with_timeout(REQUEST_TIMEOUT.min(options.lease / 3).max(Duration::from_secs(1)));
        self.observe(self.worker.api().object("write its Lease", call).await?);

        let (until, expiry) = (sent + options.lease * 2 / 3, sent + options.lease);
        // Another may have led in between, unless the Lease was this replica's all along.
        let is_same_term = is_held && updates.extend_term(until, expiry);
        if !is_same_term && !self.worker.has_resigned.get() {
            self.terms += 1;
            let term = LeaderTerm { number: self.terms, since: Instant::now(), until, expiry };
            updates.set_leader(Some(term), None);
            self.worker.term_started.notify_one();
        }
        Ok(())
    }

    async fn release(&mut self) -> Result<(), ApiError> {
        // Read it again, since a renewal that was cancelled may still have been written.
        if self.get_lease().await?
            && self.holder() == Some(&self.identity)
            && let Some((old, _)) = &self.observed
        {
            let transitions = &old["spec"]["leaseTransitions"];
            let spec = json!({"leaseDurationSeconds": 1, "leaseTransitions": transitions});
            let call = ApiRequest::put(self.path(), &lease(&old["metadata"], spec));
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
