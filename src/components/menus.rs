//! Closes an open menu on Escape, and on a click outside it. A menu is a `<details class="menu">`.

use leptos::ev;
use leptos::prelude::*;
use leptos::wasm_bindgen::JsCast;
use leptos::web_sys::{Element, HtmlElement};

const OPEN_MENU: &str = "details.menu[open]";

fn open_menu() -> Option<Element> {
    document().query_selector(OPEN_MENU).ok().flatten()
}

/// Listens for as long as the tab is open.
pub fn close_menus_when_left() {
    window_event_listener(ev::keydown, |event| {
        let Some(menu) = open_menu().filter(|_| event.key() == "Escape") else { return };
        _ = menu.remove_attribute("open");
        // The focus would be lost with the hidden list.
        if let Some(summary) = menu.first_element_child()
            && menu.matches(":focus-within") == Ok(true)
        {
            _ = summary.unchecked_into::<HtmlElement>().focus();
        }
    });
    // The listener runs before a click opens another menu, so at most one is ever open.
    window_event_listener(ev::click, |event| {
        if let Some(menu) = open_menu()
            && !event.composed_path().includes(&menu, 0)
        {
            _ = menu.remove_attribute("open");
        }
    });
}
