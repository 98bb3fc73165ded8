//! The timer that makes the pages of a live cluster refresh themselves.

use std::time::Duration;

use leptos::prelude::*;

const REFRESH_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct AutoRefresh {
    /// Fires when pages should fetch their data again: never in a hidden tab, and while paused only
    /// to probe an unreachable server.
    pub tick: Trigger,
    /// Fires when the header should ask how the sources are. It does so while paused too, so that
    /// a source's failure is never hidden.
    pub source_tick: Trigger,
    /// Whether any cluster's data can change. Nothing ticks for static files.
    pub has_live_source: RwSignal<bool>,
    pub paused: RwSignal<bool>,
    /// For how many seconds the server has not answered; `None` while it does.
    pub offline_seconds: RwSignal<Option<u64>>,
}

impl AutoRefresh {
    /// Starts the timer, in the browser, and provides it to the pages as context.
    pub fn provide() -> Self {
        let refresh = Self {
            tick: Trigger::new(),
            source_tick: Trigger::new(),
            has_live_source: RwSignal::new(false),
            paused: RwSignal::new(false),
            offline_seconds: RwSignal::new(None),
        };
        provide_context(refresh);
        Effect::new(move || set_interval(move || refresh.on_interval(), REFRESH_INTERVAL));
        refresh
    }

    fn on_interval(self) {
        let offline_seconds = self.offline_seconds.get_untracked();
        if let Some(seconds) = offline_seconds {
            self.offline_seconds.set(Some(seconds + REFRESH_INTERVAL.as_secs()));
        }
        let is_offline = offline_seconds.is_some();
        if document().hidden() || !(is_offline || self.has_live_source.get_untracked()) {
            return;
        }
        self.source_tick.notify();
        if is_offline || !self.paused.get_untracked() {
            self.tick.notify();
        }
    }

    pub fn record_reply(self, answered: bool) {
        if answered == self.offline_seconds.get_untracked().is_some() {
            self.offline_seconds.set((!answered).then_some(0));
        }
    }
}
