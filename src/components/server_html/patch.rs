//! Updates the server's HTML in place, so that a refresh does not disturb the reader.
//!
//! Only what differs between the server's last HTML and its next is applied. All else stays as the
//! reader has left it: a selection, an open `<details>`, half-typed text, a scrolled table.

use leptos::prelude::*;
use leptos::wasm_bindgen::JsCast;
use leptos::web_sys::{Element, Node};

/// Changes the content of `live`, which was made from the HTML `last`, to `next`.
pub fn patch(live: &Element, last: &str, next: &str) {
    let parse = |html| {
        let holder = document().create_element("div").ok()?;
        holder.set_inner_html(html);
        Some(holder)
    };
    if let (Some(last), Some(next)) = (parse(last), parse(next)) {
        patch_children(live, &last, &next);
    }
}

fn patch_children(parent: &Node, last: &Node, next: &Node) {
    let mut children = (parent.first_child(), last.first_child(), next.first_child());
    loop {
        let (live, last, next) = children;
        let after = |node: &Option<Node>| node.as_ref().and_then(Node::next_sibling);
        // Taken first, since a node that is moved or removed loses its siblings.
        children = (after(&live), after(&last), after(&next));
        match (live, last, next) {
            (None, _, None) => return,
            (Some(live), _, None) => _ = parent.remove_child(&live),
            (None, _, Some(next)) => _ = parent.append_child(&next),
            (Some(_), Some(last), Some(next)) if last.is_equal_node(Some(&next)) => {}
            (Some(live), Some(last), Some(next)) if can_patch(&live, &next) => {
                patch_node(&live, &last, &next);
            }
            (Some(live), _, Some(next)) => _ = parent.replace_child(&next, &live),
        }
    }
}

/// A form that differs is replaced: a field that was typed in would ignore its new `value`.
fn can_patch(live: &Node, next: &Node) -> bool {
    let name = next.node_name();
    name == live.node_name() && name != "FORM"
}

fn patch_node(live: &Node, last: &Node, next: &Node) {
    let [Some(live), Some(last), Some(next)] = [live, last, next].map(JsCast::dyn_ref::<Element>)
    else {
        return live.set_node_value(next.node_value().as_deref());
    };
    let names = last.get_attribute_names().concat(&next.get_attribute_names());
    for name in names.iter().filter_map(|name| name.as_string()) {
        match next.get_attribute(&name) {
            value if value == last.get_attribute(&name) => {}
            Some(value) => _ = live.set_attribute(&name, &value),
            None => _ = live.remove_attribute(&name),
        }
    }
    patch_children(live, last, next);
}
