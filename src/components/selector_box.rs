//! The label selector's input. It filters as the user types, completes keys and values, and marks
//! syntax errors.

use allot_model::SelectorError;
use allot_model::selector::from_pasted;
use leptos::ev::{ClipboardEvent, KeyboardEvent, MouseEvent};
use leptos::task::spawn_local;
use leptos::web_sys::js_sys::{Function, Reflect};

use super::url_input::UrlInput;
use crate::links::{NODE_FILTERS, parse_selector};
use crate::prelude::*;

/// Completes the selector in the `typed` parameter of `url`, from the labels of the nodes that
/// match its other filters.
#[server(prefix = "/fn", endpoint = "complete", input = GetUrl)]
async fn complete_selector(url: String) -> ServerFnResult<Vec<Completion>> {
    crate::ssr::query_cluster(&url, |request| {
        let filter = NodeFilter::from_params(&request.params)?;
        let typed = request.params.get("typed").unwrap_or_default();
        query::complete(request.cluster, typed, &filter)
    })
}

/// The dropdown of completions under the input.
#[derive(Clone, Copy)]
struct CompletionList {
    param: UrlInput,
    list: RwSignal<Vec<Completion>>,
    chosen: RwSignal<Option<usize>>,
    /// Incremented by each request and when the list closes, so that a late reply is ignored.
    request_id: StoredValue<u32>,
}

impl CompletionList {
    /// The text before the caret and after it.
    fn split_at_caret(self) -> Option<(String, String)> {
        let input = self.param.input.get_untracked()?;
        let units: Vec<u16> = input.value().encode_utf16().collect();
        let (before, after) = units.split_at_checked(input.selection_start().ok()?? as usize)?;
        Some((String::from_utf16_lossy(before), String::from_utf16_lossy(after)))
    }

    fn refresh(self) {
        let Some((before, _)) = self.split_at_caret() else { return };
        let request_id = self.next_request_id();
        let page_url = self.param.page_url.get_untracked();
        let filters = page_url.params.only(&[&NODE_FILTERS[1..], &["cluster"]].concat());
        spawn_local(async move {
            let reply = complete_selector(filters.with("typed", &before).url("/")).await;
            let mut list = reply.ok().and_then(Result::ok).unwrap_or_default();
            if matches!(list.as_slice(), [only] if only.text == before) {
                list.clear();
            }
            if self.request_id.try_get_value() == Some(request_id) {
                self.chosen.set(None);
                self.list.set(list);
            }
        });
    }

    fn next_request_id(self) -> u32 {
        let next = self.request_id.try_get_value().unwrap_or_default().wrapping_add(1);
        self.request_id.try_set_value(next);
        next
    }

    fn close(self) {
        self.next_request_id();
        self.chosen.try_set(None);
        self.list.try_set(Vec::new());
    }

    fn accept(self, index: usize) {
        let completion = self.list.with_untracked(|list| list.get(index).cloned());
        let (Some(completion), Some((_, after))) = (completion, self.split_at_caret()) else {
            return;
        };
        let Some(input) = self.param.input.get_untracked() else { return };
        // The rest of the word under the caret is replaced too.
        let after = after.trim_start_matches(|c: char| c.is_alphanumeric() || "-_./".contains(c));
        let has_operator =
            after.trim_start().starts_with(['=', '!', '<', '>']) || after.starts_with(' ');
        let before =
            if has_operator { completion.text.trim_end_matches('=') } else { &completion.text };
        self.param.show(format!("{before}{after}"));
        let caret = before.encode_utf16().count() as u32;
        _ = input.set_selection_range(caret, caret);
        self.close();
        if before.ends_with('=') && !completion.word.is_empty() {
            // `key=` is a valid selector, but a user who picks a key wants a value next.
            self.refresh();
        } else {
            self.param.edited();
        }
    }

    fn key_pressed(self, event: &KeyboardEvent) {
        let (count, chosen) = (self.list.with_untracked(Vec::len), self.chosen.get_untracked());
        match (event.key().as_str(), chosen) {
            ("ArrowDown", _) if count == 0 => self.refresh(),
            ("ArrowDown", _) => {
                self.chosen.set(Some(chosen.map_or(0, |index| (index + 1) % count)))
            }
            ("ArrowUp", _) if count > 0 => {
                self.chosen.set(Some((chosen.unwrap_or(0) + count - 1) % count))
            }
            ("Enter" | "Tab", Some(index)) => self.accept(index),
            ("Escape", _) => self.close(),
            _ => return,
        }
        event.prevent_default();
    }

    fn options(self) -> AnyView {
        let option = |(index, completion): (usize, Completion)| {
            // On mouse down, with the default prevented, so that the input keeps the focus.
            let accept = move |event: MouseEvent| {
                event.prevent_default();
                self.accept(index);
            };
            let is_chosen = move || (self.chosen.get() == Some(index)).to_string();
            view! {
                <li id=format!("offer-{index}") role="option" aria-selected=is_chosen on:mousedown=accept>
                    <span class="mono">{value_text(&completion.word).to_owned()}</span>
                    <span class="muted">{format::count(completion.nodes, "node")}</span>
                </li>
            }
        };
        self.list.get().into_iter().enumerate().map(option).collect_view().into_any()
    }
}

#[component]
pub fn SelectorBox(placeholder: &'static str) -> impl IntoView {
    let param = UrlInput::new("selector", |text| parse_selector(text).is_ok());
    let completions = CompletionList {
        param,
        list: RwSignal::default(),
        chosen: RwSignal::new(None),
        request_id: StoredValue::new(0),
    };
    let error = Memo::new(move |_| param.text.with(|text| parse_selector(text).err()));
    let is_open = move || completions.list.with(|list| !list.is_empty());
    let edited = move |_| {
        param.edited();
        completions.refresh();
    };
    // Converts a pasted YAML block at once: the input would join its lines, and a `#` comment would
    // then swallow the rest.
    let pasted = move |event: ClipboardEvent| {
        if let Some(selector) = pasted_text(&event).as_deref().and_then(from_pasted) {
            event.prevent_default();
            completions.close();
            param.show(selector.to_string());
            param.edited();
        }
    };
    let before_submit = move || {
        completions.close();
        if let Some(pasted) = param.text.with_untracked(|text| from_pasted(text)) {
            param.show(pasted.to_string());
        }
    };
    let field = view! {
        <input
            node_ref=param.input
            class="mono"
            name="selector"
            value=param.text.get_untracked().replace('\n', " ")
            placeholder=placeholder
            role="combobox"
            aria-label="Label selector"
            aria-autocomplete="list"
            aria-controls="offers"
            aria-describedby="selector-fault"
            aria-expanded=move || is_open().to_string()
            aria-activedescendant=move || completions.chosen.get().map(|index| format!("offer-{index}"))
            aria-invalid=move || error.with(Option::is_some).to_string()
            autocomplete="off"
            autocapitalize="off"
            spellcheck="false"
            on:input=edited
            on:paste=pasted
            on:click=move |_| completions.refresh()
            on:blur=move |_| completions.close()
            on:keydown=move |event| completions.key_pressed(&event)
        />
        <div id="selector-fault" aria-live="polite">
            {move || error.get().map(|error| param.text.with(|text| syntax_error(text, &error)))}
        </div>
        <ul id="offers" role="listbox" aria-label="Completions" hidden=move || !is_open()>
            {move || completions.options()}
        </ul>
    };
    param.form(field.into_any(), "Filter", before_submit)
}

fn pasted_text(event: &ClipboardEvent) -> Option<String> {
    let clipboard = Reflect::get(event, &"clipboardData".into()).ok()?;
    let read = Function::from(Reflect::get(&clipboard, &"getData".into()).ok()?);
    read.call1(&clipboard, &"text/plain".into()).ok()?.as_string()
}

/// The selector's text around a syntax error, with the position marked, and the error's message.
fn syntax_error(text: &str, error: &SelectorError) -> AnyView {
    const CONTEXT: usize = 40;
    let part = |from: usize, count: usize| text.chars().skip(from).take(count).collect::<String>();
    let start = error.position.saturating_sub(CONTEXT);
    let invalid_char = text.chars().nth(error.position).unwrap_or(' ').to_string();
    view! {
        <p class="fault">
            <code>{part(start, error.position - start)} <mark>{invalid_char}</mark> {part(error.position + 1, CONTEXT)}</code>
            <span>{error.to_string()}</span>
        </p>
    }
    .into_any()
}
