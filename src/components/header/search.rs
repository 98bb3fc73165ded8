//! The box that finds anything, with its suggestions. Without JavaScript it is a plain form that
//! leads to `/search`.

use leptos::ev::{self, KeyboardEvent, MouseEvent, SubmitEvent};
use leptos::html::Input;
use leptos::task::spawn_local;
use leptos::wasm_bindgen::JsCast;
use leptos::web_sys::HtmlElement;
use leptos_router::hooks::use_navigate;

use crate::page_url::{PageUrl, SelectedCluster};
use crate::prelude::*;

/// How many options there are, and their HTML. The option at `index` has the id `found-INDEX`.
type Options = (usize, ServerHtml);

#[server(prefix = "/fn", endpoint = "suggest", input = GetUrl)]
async fn suggest(url: String) -> ServerFnResult<Options> {
    crate::ssr::query_cluster(&url, |request| crate::pages::search::server::suggestions(&request))
}

#[derive(Clone, Copy)]
struct Suggestions {
    input: NodeRef<Input>,
    cluster: SelectedCluster,
    options: RwSignal<Option<Options>>,
    chosen: RwSignal<Option<usize>>,
    /// Incremented by each request and when the list closes, so that a late reply is ignored.
    request_id: StoredValue<u32>,
}

fn option_at(index: usize) -> Option<HtmlElement> {
    Some(document().get_element_by_id(&format!("found-{index}"))?.unchecked_into())
}

impl Suggestions {
    /// The URL of all results for the text in the box, unless that is blank.
    fn results_url(self) -> Option<String> {
        let typed = self.input.get_untracked()?.value();
        let url = || links::with_cluster(param("q", &typed).url("/search"), self.cluster.name());
        (!typed.trim().is_empty()).then(|| untrack(url))
    }

    fn next_request_id(self) -> u32 {
        self.request_id.update_value(|id| *id = id.wrapping_add(1));
        self.request_id.get_value()
    }

    fn refresh(self) {
        let Some(url) = self.results_url() else { return self.close() };
        let request_id = self.next_request_id();
        self.choose(None);
        spawn_local(async move {
            let reply = suggest(url).await;
            if self.request_id.try_get_value() == Some(request_id) {
                self.choose(None);
                self.options.set(reply.ok().and_then(Result::ok));
            }
        });
    }

    fn close(self) {
        self.next_request_id();
        self.choose(None);
        self.options.set(None);
    }

    fn choose(self, index: Option<usize>) {
        for (index, is_chosen) in [(self.chosen.get_untracked(), "false"), (index, "true")] {
            if let Some(option) = index.and_then(option_at) {
                _ = option.set_attribute("aria-selected", is_chosen);
            }
        }
        self.chosen.set(index);
    }

    fn leave(self) {
        _ = self.input.get_untracked().map(|input| input.blur());
    }

    fn key_pressed(self, event: &KeyboardEvent) {
        let count = self.options.with_untracked(|options| options.as_ref().map_or(0, |all| all.0));
        match (event.key().as_str(), self.chosen.get_untracked()) {
            _ if event.is_composing() => return,
            ("ArrowDown", _) if count == 0 => self.refresh(),
            ("ArrowDown", chosen) => self.choose(Some(chosen.map_or(0, |at| (at + 1) % count))),
            ("ArrowUp", chosen) if count > 0 => {
                self.choose(Some((chosen.unwrap_or(0) + count - 1) % count));
            }
            ("Enter", Some(index)) => _ = option_at(index).map(|option| option.click()),
            ("Escape", _) if count > 0 => self.close(),
            ("Escape", _) => self.leave(),
            _ => return,
        }
        event.prevent_default();
    }

    /// Takes the focus on Ctrl-K or Command-K, and on `/` unless that is being typed into a field.
    fn shortcut_pressed(self, event: &KeyboardEvent) {
        let has_modifier = event.ctrl_key() || event.meta_key();
        let is_typing = || {
            matches!(document().query_selector(":is(input, textarea, select):focus"), Ok(Some(_)))
        };
        let is_shortcut = match event.key().as_str() {
            "k" => has_modifier,
            "/" => !has_modifier && !is_typing(),
            _ => false,
        };
        if let Some(input) = self.input.get_untracked().filter(|_| is_shortcut) {
            event.prevent_default();
            _ = input.focus();
            input.select();
        }
    }
}

/// The text that the box shows on the page at `page_url`.
fn shown_text(page_url: &PageUrl) -> String {
    page_url.params.get("q").filter(|_| page_url.section() == "search").unwrap_or_default().into()
}

pub fn search_box(page_url: Memo<PageUrl>, cluster: SelectedCluster) -> AnyView {
    let suggestions = Suggestions {
        input: NodeRef::new(),
        cluster,
        options: RwSignal::new(None),
        chosen: RwSignal::new(None),
        request_id: StoredValue::new(0),
    };
    Effect::new(move |has_run: Option<()>| {
        let text = page_url.with(shown_text);
        if has_run.is_none() {
            window_event_listener(ev::keydown, move |event| suggestions.shortcut_pressed(&event));
        } else if let Some(input) = suggestions.input.get_untracked()
            && input.matches(":focus") == Ok(false)
        {
            input.set_value(&text);
        }
    });
    let navigate = use_navigate();
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        if let Some(url) = suggestions.results_url() {
            suggestions.leave();
            navigate(&url, Default::default());
        }
    };
    // The router has yet to see the click, and needs the link to be there still.
    let followed = move |_| {
        request_animation_frame(move || {
            suggestions.leave();
            if let Some(input) = suggestions.input.get_untracked() {
                input.set_value(&page_url.with_untracked(shown_text));
            }
        })
    };
    let is_open = move || suggestions.options.with(Option::is_some);
    let placeholder = move || {
        let nouns = nouns();
        format!("Find {}, nodes, {}, labels…", nouns.app.many, nouns.queue.many)
    };
    let kept = move || hidden_fields(&param("cluster", cluster.name().unwrap_or_default()));
    view! {
        <form class="search" role="search" aria-label="Whole cluster" method="get" action=links::with_base_path("/search") on:submit=submit>
            <input
                node_ref=suggestions.input
                name="q"
                value=page_url.with_untracked(shown_text)
                placeholder=placeholder
                role="combobox"
                aria-label="Find anything"
                aria-keyshortcuts="/ Control+K Meta+K"
                aria-autocomplete="list"
                aria-controls="found"
                aria-expanded=move || is_open().to_string()
                aria-activedescendant=move || suggestions.chosen.get().map(|index| format!("found-{index}"))
                autocomplete="off"
                autocapitalize="off"
                spellcheck="false"
                on:input=move |_| suggestions.refresh()
                on:blur=move |_| suggestions.close()
                on:keydown=move |event| suggestions.key_pressed(&event)
            />
            {kept.into_any()}
            <div
                id="found"
                role="listbox"
                aria-label="Suggestions"
                hidden=move || !is_open()
                inner_html=move || suggestions.options.get().map(|(_, html)| html.into_string())
                on:mousedown=|event: MouseEvent| event.prevent_default()
                on:click=followed
            ></div>
        </form>
    }
    .into_any()
}
