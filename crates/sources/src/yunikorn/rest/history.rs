//! The applications that have ended. YuniKorn keeps them for three days and lists them all at once,
//! so they are read seldom.
//!
//! Invariant: no failure here fails a reading, and an application that leaves the active list stays
//! among the ended ones until a later list tells how it ended.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::mem;
use std::time::Instant;

use allot_model::format::integer;

use super::reply::Application;
use super::slow_request::{EAGER_INTERVAL, INTERVAL, SlowRequest};
use crate::poller::RestApi;

/// The most applications that each list keeps, since every reading converts them all.
const MAX_ENDED: usize = 20_000;

/// One partition's ended applications.
#[derive(Default)]
pub(super) struct History {
    rejected: EndedList,
    completed: EndedList,
    /// Those that were active at the last reading, as they will be shown if they end unseen, and
    /// whether their state then told how they would end.
    active: Vec<(Application, bool)>,
}

#[derive(Default)]
struct EndedList {
    apps: Vec<Application>,
    last: Option<SlowRequest>,
    /// Whether this release lacks the route.
    is_absent: bool,
    /// Whether older applications were dropped.
    is_cut: bool,
}

impl History {
    /// Reads the lists under `base` that are due. `active` was read just before.
    pub fn refresh(&mut self, http: &mut dyn RestApi, base: &str, active: &[Application]) {
        let ids: HashSet<_> = active.iter().map(|app| (&app.id, app.submitted.0)).collect();
        let before = mem::replace(&mut self.active, active.iter().map(as_ended).collect());
        let left = before.into_iter().filter(|(app, _)| !ids.contains(&(&app.id, app.submitted.0)));
        let (left, are_sure): (Vec<_>, Vec<_>) = left.unzip();
        if !self.completed.is_absent {
            // They come last, so an entry that YuniKorn gave for the same application wins.
            self.completed.apps.extend(left);
        }
        http.set_paced(false);
        self.rejected.refresh(http, &format!("{base}/applications/rejected"), false);
        let is_eager = are_sure.contains(&false);
        self.completed.refresh(http, &format!("{base}/applications/completed"), is_eager);
        http.set_paced(true);
    }

    pub fn apps(&self) -> impl Iterator<Item = Application> {
        self.rejected.apps.iter().chain(&self.completed.apps).cloned()
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        [self.rejected.note("rejected"), self.completed.note("completed")].into_iter().flatten()
    }
}

impl EndedList {
    fn refresh(&mut self, http: &mut dyn RestApi, route: &str, is_eager: bool) {
        let min = if is_eager { EAGER_INTERVAL } else { INTERVAL };
        if self.last.as_ref().is_none_or(|last| last.is_due(min)) {
            let started = Instant::now();
            let outcome = super::optional(http, route).map(|listed| {
                (self.is_absent, self.is_cut) = (listed.is_none(), false);
                self.apps = listed.unwrap_or_default();
            });
            self.last = Some(SlowRequest::since(started, outcome.err()));
        }
        if self.apps.len() > MAX_ENDED {
            self.apps.sort_by_key(|app| Reverse(app.submitted));
            self.apps.truncate(MAX_ENDED);
            self.apps.shrink_to_fit();
            self.is_cut = true;
        }
    }

    fn note(&self, state: &str) -> Option<String> {
        match &self.last.as_ref()?.failure {
            Some(error) => Some(format!(
                "Some {state} applications may be missing, since their list cannot be read: {error}."
            )),
            None => self.is_cut.then(|| {
                format!(
                    "Only the latest {} {state} applications are shown.",
                    integer(MAX_ENDED as u128)
                )
            }),
        }
    }
}

fn as_ended(app: &Application) -> (Application, bool) {
    let state = match app.state.as_str() {
        "Failing" => "Failed",
        own if app.has_ended() => own,
        _ => "Completed",
    };
    let ended = Application {
        id: app.id.clone(),
        queue: app.queue.clone(),
        user: app.user.clone(),
        state: state.into(),
        rejection: app.rejection.clone(),
        submitted: app.submitted,
        peak: app.peak.clone(),
        ..Application::default()
    };
    (ended, app.has_ended() || matches!(app.state.as_str(), "Completing" | "Failing"))
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Read};

    use allot_formats::source::SourceError;

    use super::*;

    /// Gives one list of completed applications, and records whether each request was paced.
    struct Scheduler(&'static str, bool, Vec<bool>);

    impl RestApi for Scheduler {
        fn get(&mut self, path: &str) -> Result<Box<dyn Read + '_>, SourceError> {
            self.2.push(self.1);
            Ok(Box::new(Cursor::new(if path.ends_with("completed") { self.0 } else { "[]" })))
        }

        fn set_paced(&mut self, is_paced: bool) {
            self.1 = is_paced;
        }
    }

    #[test]
    fn an_unforeseen_end_is_looked_up_early_and_outside_the_pacing() {
        let app =
            |state: &str| Application { id: "a".into(), state: state.into(), ..Default::default() };
        for (last_seen, requests, state) in
            [("Running", 3, "Failed"), ("Completing", 2, "Completed")]
        {
            let (mut http, mut history) = (Scheduler("[]", true, Vec::new()), History::default());
            history.refresh(&mut http, "", &[app(last_seen)]);
            history.completed.last.iter_mut().for_each(|last| last.ended -= EAGER_INTERVAL * 2);
            http.0 = r#"[{"applicationID": "a", "applicationState": "Failed"}]"#;
            history.refresh(&mut http, "", &[]);
            assert_eq!(Vec::from_iter(history.apps().map(|app| app.state)), [state]);
            assert_eq!((http.1, http.2), (true, vec![false; requests]));
        }
    }
}
