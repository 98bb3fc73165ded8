//! Polls a system repeatedly, pausing as `pacing` says, and builds a cluster from each reading.

use std::thread;
use std::time::{Duration, Instant};

use allot_core::{Cluster, SpecIssue};
use allot_formats::source::{ClusterReading, LiveSource, Partitioning, SourceError};
use allot_model::format::{count, duration};
use allot_model::spec::ClusterSpec;

use super::credentials::RequestCredentials;
use super::{FetchResult, HttpClient, PolledSource, pacing};
use crate::registry;

/// A system behind a REST API, as a [`LiveSource`].
pub struct Poller {
    source: Box<dyn PolledSource>,
    http: HttpClient,
    partition_by: Partitioning,
    /// How many attempts in a row have failed.
    failures: u32,
    /// When the latest poll ended, and how long to pause from then.
    pause: Option<(Instant, Duration)>,
    refusal: Option<PasswordRefusal>,
}

/// A password that the source has refused, and that is not sent again for a while.
struct PasswordRefusal {
    credentials: Vec<RequestCredentials>,
    error: SourceError,
    at: Instant,
    /// How many times in a row these credentials have been refused.
    count: u32,
}

impl Poller {
    pub fn new(
        source: impl PolledSource + 'static,
        http: HttpClient,
        partition_by: impl Into<Partitioning>,
    ) -> Self {
        Self {
            source: Box::new(source),
            http,
            partition_by: partition_by.into(),
            failures: 0,
            pause: None,
            refusal: None,
        }
    }

    /// Reads now, whether or not a reading is due, unless that would repeat a refused password.
    pub fn read(&mut self) -> Result<Vec<ClusterReading>, SourceError> {
        let specs = self.read_unless_refused();
        let readings = specs.and_then(|all| all.into_iter().map(|spec| self.build(spec)).collect());
        self.failures = if readings.is_ok() { 0 } else { self.failures.saturating_add(1) };
        self.pause =
            Some((Instant::now(), pacing::pause(self.http.take_response_time(), self.failures)));
        readings.map_err(|error| SourceError { message: self.http.redact(&error.message), ..error })
    }

    fn read_unless_refused(&mut self) -> FetchResult<Vec<ClusterReading<ClusterSpec>>> {
        let current = self.http.current_credentials()?;
        self.refusal.take_if(|refusal| refusal.credentials != current);
        if let Some(refusal) = &self.refusal
            && refusal.at.elapsed() < pacing::password_pause(refusal.count)
        {
            return Err(refusal.error.clone());
        }
        let outcome = self.source.read(&mut self.http);
        let count = self.refusal.take().map_or(1, |refusal| refusal.count.saturating_add(1));
        let refused = self.http.refused_credentials().unwrap_or_default();
        match outcome {
            Err(mut error) if refused.iter().any(RequestCredentials::has_password) => {
                error.message += &format!(
                    ". So as not to lock the account, Allot waits {} before it sends this password \
                     again; it tries a changed one at once",
                    duration(pacing::password_pause(count).as_secs())
                );
                let (credentials, at) = (refused.to_vec(), Instant::now());
                self.refusal =
                    Some(PasswordRefusal { credentials, error: error.clone(), at, count });
                Err(error)
            }
            outcome => outcome,
        }
    }

    fn build(&self, reading: ClusterReading<ClusterSpec>) -> Result<ClusterReading, SourceError> {
        let ClusterReading { subcluster, state: mut spec, version, notes } = reading;
        if self.partition_by.label().is_some()
            && let Some(refusal) = registry::partition_by_refusal(spec.config.owner)
        {
            return Err(SourceError::new(refusal));
        }
        let pool_labels = registry::pool_labels(&spec);
        self.partition_by.apply(&mut spec.config, pool_labels);
        let state = Cluster::build(spec).map_err(|issues| does_not_build(&issues))?;
        let notes = notes.iter().map(|note| self.http.redact(note)).collect();
        Ok(ClusterReading { subcluster, state, version, notes })
    }
}

impl LiveSource for Poller {
    fn next(&mut self) -> Result<Vec<ClusterReading>, SourceError> {
        if let Some((since, pause)) = self.pause {
            thread::sleep(pause.saturating_sub(since.elapsed()));
        }
        self.read()
    }
}

fn does_not_build(issues: &[SpecIssue]) -> SourceError {
    let first = issues.first().map_or("", |issue| &issue.message);
    let others = match issues.len() {
        0 | 1 => String::new(),
        all => format!(" (and {})", count(all as u64 - 1, "more fault")),
    };
    SourceError::new(format!("the replies do not make a cluster: {first}{others}"))
}
