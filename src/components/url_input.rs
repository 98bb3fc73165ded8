//! A text input that is bound to one parameter of the page's URL.
//!
//! Typing changes the URL after a short pause, and all edits up to a submit make one entry in the
//! browser's history. Without JavaScript the input is in a plain GET form.

use std::time::Duration;

use leptos::ev::SubmitEvent;
use leptos::html::Input;
use leptos_router::NavigateOptions;
use leptos_router::hooks::use_navigate;

use crate::prelude::*;

const DEBOUNCE: Duration = Duration::from_millis(120);

#[derive(Clone, Copy)]
pub struct UrlInput {
    pub input: NodeRef<Input>,
    pub text: RwSignal<String>,
    pub page_url: Memo<PageUrl>,
    name: &'static str,
    /// Whether a text may go into the URL. While it may not, the last result stays on screen.
    is_valid: fn(&str) -> bool,
    timer: StoredValue<Option<TimeoutHandle>>,
    /// The parameters that this input last put into the URL. While the URL still has just those, a
    /// further edit replaces the history entry and does not add one.
    last_sent: StoredValue<Option<Params>>,
    navigate: Callback<(String, bool)>,
}

impl UrlInput {
    pub fn new(name: &'static str, is_valid: fn(&str) -> bool) -> Self {
        let (page_url, navigate) = (use_page_url(), use_navigate());
        let in_url = Memo::new(move |_| {
            page_url.with(|page_url| page_url.params.get(name).unwrap_or_default().to_owned())
        });
        let navigate = Callback::new(move |(url, replace): (String, bool)| {
            let options = NavigateOptions { replace, scroll: false, ..NavigateOptions::default() };
            navigate(&url, options);
        });
        let (input, text) = (NodeRef::new(), RwSignal::new(in_url.get_untracked()));
        let (timer, last_sent) = (StoredValue::new(None), StoredValue::new(None));
        let this = Self { input, text, page_url, name, is_valid, timer, last_sent, navigate };
        Effect::new(move |hydrated: Option<bool>| {
            let (value, Some(input)) = (in_url.get(), input.get()) else { return false };
            if hydrated != Some(true) {
                // Applies whatever the user typed before the page was hydrated.
                if input.value() != value && !value.contains('\n') {
                    this.edited();
                }
            } else if last_sent.get_value().is_none_or(|sent| sent.get(name).unwrap_or("") != value)
            {
                this.end_history_entry();
                this.show(value);
            }
            true
        });
        on_cleanup(move || this.cancel());
        this
    }

    /// Puts `text` in the input, and leaves the URL alone.
    pub fn show(self, text: String) {
        if let Some(input) = self.input.get_untracked() {
            input.set_value(&text);
        }
        self.text.set(text);
    }

    /// Reads the input, and puts its text into the URL once typing pauses.
    pub fn edited(self) {
        self.text.set(self.input.get_untracked().map(|input| input.value()).unwrap_or_default());
        self.cancel();
        self.timer.set_value(set_timeout_with_handle(move || self.send(), DEBOUNCE).ok());
    }

    /// Puts the text into the URL at once. The next edit starts a new history entry.
    fn submit(self) {
        self.cancel();
        self.send();
        self.end_history_entry();
    }

    fn end_history_entry(self) {
        self.last_sent.set_value(None);
    }

    fn cancel(self) {
        if let Some(timer) = self.timer.try_update_value(Option::take).flatten() {
            timer.clear();
        }
    }

    fn send(self) {
        let (text, page_url) = (self.text.get_untracked(), self.page_url.get_untracked());
        if (self.is_valid)(&text) && page_url.params.get(self.name).unwrap_or_default() != text {
            let continues = self.last_sent.get_value().as_ref() == Some(&page_url.params);
            let url = page_url.with(self.name, text);
            self.last_sent.set_value(Some(PageUrl::parse(&url).params));
            self.navigate.run((url, continues));
        }
    }

    /// The form around `field`, which holds the input. `before_submit` may still change the text.
    pub fn form(
        self,
        field: AnyView,
        button: &'static str,
        before_submit: impl Fn() + 'static,
    ) -> AnyView {
        let submit = move |event: SubmitEvent| {
            event.prevent_default();
            before_submit();
            self.submit();
        };
        // Without JavaScript, the form's fields replace the whole query string.
        let other_params = move || {
            self.page_url.with(|page_url| {
                hidden_fields(&page_url.params.without(self.name).without("offset"))
            })
        };
        view! {
            <form class="finder" role="search" method="get" on:submit=submit>
                <div class="finder-field">{field}</div>
                {other_params.into_any()}
                <button class="button" type="submit">{button}</button>
            </form>
        }
        .into_any()
    }
}
