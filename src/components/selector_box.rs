//! The selector box: it filters as you type, completes keys and values, and points at a fault.

use allot_model::report::Completion;
use allot_model::{SelectorError, format};
use leptos::ev::{ClipboardEvent, KeyboardEvent, MouseEvent, SubmitEvent};
use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;
use leptos::task::spawn_local;
use leptos::web_sys::js_sys::{Function, Reflect};

use super::chips::value_text;
use super::url_input::TypedParam;
use crate::links::{NODE_FILTERS, read_selector};
use crate::page_data::Reply;

/// The ways to finish the `typed` parameter of `url`, among the nodes of its other filters.
#[server(prefix = "/fn", endpoint = "complete", input = GetUrl)]
async fn complete_selector(url: String) -> Reply<Vec<Completion>> {
    crate::ssr::answer(&url, |request| {
        let filter = allot_model::query::NodeFilter::from_params(&request.params)?;
        allot_core::query::complete(
            request.cluster,
            request.params.get("typed").unwrap_or_default(),
            &filter,
        )
    })
}

/// The list of completions under the box.
#[derive(Clone, Copy)]
struct Offers {
    param: TypedParam,
    list: RwSignal<Vec<Completion>>,
    chosen: RwSignal<Option<usize>>,
    /// Rises with each request and each closing, so that a late reply is dropped.
    round: StoredValue<u32>,
}

impl Offers {
    /// The text before the caret and after it.
    fn halves(self) -> Option<(String, String)> {
        let input = self.param.input.get_untracked()?;
        let units: Vec<u16> = input.value().encode_utf16().collect();
        let (before, after) = units.split_at_checked(input.selection_start().ok()?? as usize)?;
        Some((String::from_utf16_lossy(before), String::from_utf16_lossy(after)))
    }

    fn refresh(self) {
        let Some((before, _)) = self.halves() else { return };
        let round = self.next_round();
        let filters = self
            .param
            .address
            .get_untracked()
            .params
            .only(&[&NODE_FILTERS[1..], &["cluster"]].concat());
        spawn_local(async move {
            let mut list = complete_selector(filters.with("typed", &before).url("/"))
                .await
                .ok()
                .and_then(Result::ok)
                .unwrap_or_default();
            if matches!(list.as_slice(), [only] if only.text == before) {
                list.clear();
            }
            if self.round.try_get_value() == Some(round) {
                self.chosen.set(None);
                self.list.set(list);
            }
        });
    }

    fn next_round(self) -> u32 {
        self.round
            .try_update_value(|round| {
                *round = round.wrapping_add(1);
                *round
            })
            .unwrap_or_default()
    }

    fn close(self) {
        self.next_round();
        self.chosen.try_set(None);
        self.list.try_set(Vec::new());
    }

    fn take(self, index: usize) {
        let offer = self.list.with_untracked(|list| list.get(index).cloned());
        let (Some(offer), Some((_, after)), Some(input)) =
            (offer, self.halves(), self.param.input.get_untracked())
        else {
            return;
        };
        // The rest of the word under the caret is replaced too.
        let after = after.trim_start_matches(|c: char| c.is_alphanumeric() || "-_./".contains(c));
        let has_operator =
            after.trim_start().starts_with(['=', '!', '<', '>']) || after.starts_with(' ');
        let before = if has_operator { offer.text.trim_end_matches('=') } else { &offer.text };
        self.param.show(format!("{before}{after}"));
        let caret = before.encode_utf16().count() as u32;
        _ = input.set_selection_range(caret, caret);
        self.close();
        if before.ends_with('=') && !offer.word.is_empty() {
            // `key=` is a selector too, but nobody who picks a key means it: wait for the value.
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
            ("Enter" | "Tab", Some(index)) => self.take(index),
            ("Escape", _) => self.close(),
            _ => return,
        }
        event.prevent_default();
    }

    fn options(self) -> AnyView {
        let option = |(index, offer): (usize, Completion)| {
            // On mouse down, and with no default, so that the box keeps the focus.
            let take = move |event: MouseEvent| {
                event.prevent_default();
                self.take(index);
            };
            let is_chosen = move || (self.chosen.get() == Some(index)).to_string();
            view! {
                <li id=format!("offer-{index}") role="option" aria-selected=is_chosen on:mousedown=take>
                    <span class="mono">{value_text(&offer.word).to_owned()}</span>
                    <span class="muted">{format::count(offer.nodes, "node")}</span>
                </li>
            }
        };
        self.list.get().into_iter().enumerate().map(option).collect_view().into_any()
    }
}

#[component]
pub fn SelectorBox(placeholder: &'static str) -> impl IntoView {
    let param = TypedParam::new("selector", |text| read_selector(text).is_ok());
    let offers = Offers {
        param,
        list: RwSignal::default(),
        chosen: RwSignal::new(None),
        round: StoredValue::new(0),
    };
    let error = Memo::new(move |_| param.text.with(|text| read_selector(text).err()));
    let is_open = move || offers.list.with(|list| !list.is_empty());
    let edited = move |_| {
        param.edited();
        offers.refresh();
    };
    // The box would run a block's lines together, and a comment would then swallow the rest.
    let pasted = move |event: ClipboardEvent| {
        if let Some(selector) =
            pasted_text(&event).as_deref().and_then(allot_model::selector::from_pasted)
        {
            event.prevent_default();
            offers.close();
            param.show(selector.to_string());
            param.edited();
        }
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        offers.close();
        if let Some(pasted) =
            param.text.with_untracked(|text| allot_model::selector::from_pasted(text))
        {
            param.show(pasted.to_string());
        }
        param.submit();
    };
    view! {
        <form class="finder" role="search" method="get" on:submit=submit>
            <div class="finder-field">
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
                    aria-activedescendant=move || offers.chosen.get().map(|index| format!("offer-{index}"))
                    aria-invalid=move || error.with(Option::is_some).to_string()
                    autocomplete="off"
                    autocapitalize="off"
                    spellcheck="false"
                    on:input=edited
                    on:paste=pasted
                    on:click=move |_| offers.refresh()
                    on:blur=move |_| offers.close()
                    on:keydown=move |event| offers.key_pressed(&event)
                />
                <div id="selector-fault" aria-live="polite">
                    {move || error.get().map(|error| param.text.with(|text| fault(text, &error)))}
                </div>
                <ul id="offers" role="listbox" aria-label="Completions" hidden=move || !is_open()>
                    {move || offers.options()}
                </ul>
            </div>
            {param.hidden_fields()}
            <button class="button" type="submit">"Filter"</button>
        </form>
    }
    .into_any()
}

fn pasted_text(event: &ClipboardEvent) -> Option<String> {
    let clipboard = Reflect::get(event, &"clipboardData".into()).ok()?;
    let read = Function::from(Reflect::get(&clipboard, &"getData".into()).ok()?);
    read.call1(&clipboard, &"text/plain".into()).ok()?.as_string()
}

/// The selector around its fault, with the place marked, and what is wrong there.
fn fault(text: &str, error: &SelectorError) -> AnyView {
    const CONTEXT: usize = 40;
    let part = |from: usize, count: usize| text.chars().skip(from).take(count).collect::<String>();
    let start = error.position.saturating_sub(CONTEXT);
    let culprit = Some(part(error.position, 1))
        .filter(|culprit| !culprit.is_empty())
        .unwrap_or_else(|| " ".into());
    view! {
        <p class="fault">
            <code>{part(start, error.position - start)} <mark>{culprit}</mark> {part(error.position + 1, CONTEXT)}</code>
            <span>{error.to_string()}</span>
        </p>
    }
    .into_any()
}
