//! Makes Back and Forward return to each step, at its scroll position.
//!
//! The browser restores the position at once, while the page that is being left is still shown, so
//! it is restored again here when the data has come.

use leptos::ev;
use leptos::prelude::*;
use leptos::wasm_bindgen::JsValue;
use leptos_router::hooks::use_location;

use crate::page_url::PageUrl;

const MAX_POSITIONS: usize = 100;

#[derive(Clone, Copy)]
pub struct BrowserHistory {
    /// The last scroll position of each address, latest last.
    positions: StoredValue<Vec<(String, f64)>>,
    /// The position to return to, from a step back or forward until its page is shown.
    returning_to: StoredValue<Option<f64>>,
    /// The address that the router shows.
    routed: Memo<String>,
}

/// The path and query in the address bar.
fn address() -> String {
    let location = window().location();
    location.pathname().unwrap_or_default() + &location.search().unwrap_or_default()
}

impl BrowserHistory {
    pub fn provide() {
        let location = use_location();
        let (path, search) = (location.pathname, location.search);
        let routed = Memo::new(move |_| [path.get(), search.get()].join("?"));
        let history = Self {
            positions: StoredValue::default(),
            returning_to: StoredValue::new(None),
            routed,
        };
        provide_context(history);
        Effect::new(move || history.listen());
    }

    fn listen(self) {
        window_event_listener(ev::scroll, move |_| self.remember_position());
        window_event_listener(ev::click, move |_| {
            // A step to a `#fragment` loads no page, and so is never completed.
            self.returning_to.set_value(None);
            self.remember_position();
        });
        window_event_listener(ev::popstate, move |_| {
            let address = address();
            let known = self.positions.with_value(|positions| {
                positions.iter().find(|(known, _)| *known == address).map(|&(_, top)| top)
            });
            self.returning_to.set_value(known);
        });
    }

    fn remember_position(self) {
        if self.returning_to.get_value().is_some() {
            return;
        }
        let address = address();
        self.positions.update_value(|positions| {
            positions.retain(|(known, _)| *known != address);
            if positions.len() == MAX_POSITIONS {
                positions.remove(0);
            }
            positions.push((address, window().scroll_y().unwrap_or_default()));
        });
    }

    /// Call once the page at a new address is on screen.
    pub fn page_shown(self, shown: &PageUrl) {
        if let Some(top) = self.returning_to.try_update_value(Option::take).flatten() {
            window().scroll_to_with_x_and_y(0.0, top);
        }
        // The router keeps a list of addresses that ignores Forward, and adds no entry to the
        // history for a link to the last address on that list.
        let routed = self.routed.get_untracked();
        if shown.is_at(&routed) && !shown.is_at(&address()) {
            let url = crate::links::with_base_path(&shown.url());
            _ = window()
                .history()
                .map(|all| all.push_state_with_url(&JsValue::NULL, "", Some(&url)));
        }
    }
}
