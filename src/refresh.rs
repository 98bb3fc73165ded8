//! The beat by which pages of a changing cluster refresh themselves.

use std::time::Duration;

use leptos::prelude::*;

const BEAT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Live {
    /// Fires when the page should ask again. Never while paused, or in a hidden tab.
    pub beat: Trigger,
    /// Whether the source's figures change at all.
    pub changing: RwSignal<bool>,
    pub paused: RwSignal<bool>,
    /// For how many seconds the server has not answered; `None` while it does.
    pub silent_for: RwSignal<Option<u64>>,
}

impl Live {
    /// Starts the beat, in the browser, and shares it with the pages.
    pub fn provide() -> Self {
        let live = Self {
            beat: Trigger::new(),
            changing: RwSignal::new(false),
            paused: RwSignal::new(false),
            silent_for: RwSignal::new(None),
        };
        provide_context(live);
        Effect::new(move || set_interval(move || live.tick(), BEAT));
        live
    }

    fn tick(self) {
        let silent_for = self.silent_for.get_untracked();
        if let Some(seconds) = silent_for {
            self.silent_for.set(Some(seconds + BEAT.as_secs()));
        }
        let wanted =
            silent_for.is_some() || (self.changing.get_untracked() && !self.paused.get_untracked());
        if wanted && !document().hidden() {
            self.beat.notify();
        }
    }

    pub fn note_answer(self, answered: bool) {
        if answered == self.silent_for.get_untracked().is_some() {
            self.silent_for.set((!answered).then_some(0));
        }
    }
}
