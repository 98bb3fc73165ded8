//! The URL of a page, which holds all of the page's state.

use allot_model::Params;
use leptos::prelude::*;
use leptos_router::hooks::use_location;
use percent_encoding::percent_decode_str;

use crate::nouns::{Schedulers, scheduler_list};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PageUrl {
    /// Percent-encoded, and without the base path.
    pub path: String,
    pub params: Params,
}

impl PageUrl {
    pub fn parse(url: &str) -> Self {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        Self { path: path.into(), params: Params::parse(query) }
    }

    /// The first segment of the path, such as `nodes`, and the rest.
    fn split(&self) -> (&str, &str) {
        let path = self.path.trim_start_matches('/');
        path.split_once('/').unwrap_or((path, ""))
    }

    pub fn section(&self) -> &str {
        self.split().0
    }

    /// The name of what the page is about: `a/b` for `/apps/a%2Fb`.
    pub fn name(&self) -> String {
        percent_decode_str(self.split().1).decode_utf8_lossy().into_owned()
    }

    fn is_same_page(&self, other: &Self) -> bool {
        self.section() == other.section() && self.split().1.is_empty() == other.split().1.is_empty()
    }

    /// Whether `address`, which has the base path, is this URL, however it is encoded.
    pub fn is_at(&self, address: &str) -> bool {
        let other = Self::parse(address.strip_prefix(router_base()).unwrap_or(address));
        (self.section(), self.name(), &self.params)
            == (other.section(), other.name(), &other.params)
    }

    pub fn url(&self) -> String {
        self.params.url(&self.path)
    }

    /// This URL with the parameter `name` set to `value`, or removed if that is empty. It drops
    /// `offset`, so a list starts again at its first row.
    pub fn with(&self, name: &str, value: impl ToString) -> String {
        self.params.without("offset").with(name, value).url(&self.path)
    }

    pub fn toggled(&self, name: &str, value: &str) -> String {
        self.params.toggled(name, value).url(&self.path)
    }
}

/// The prefix of the router's paths. In the browser that is the base path. On the server it is
/// empty, because the base path is stripped from a request before it reaches the console.
pub fn router_base() -> &'static str {
    leptos::server_fn::client::get_server_url()
}

/// The current location, without the base path.
pub fn use_current_url() -> Memo<PageUrl> {
    let location = use_location();
    let (path, search) = (location.pathname, location.search);
    Memo::new(move |_| PageUrl {
        path: path.with(|path| path.strip_prefix(router_base()).unwrap_or(path).into()),
        params: Params::parse(&search.get()),
    })
}

/// The URL of the calling page. A page stays on screen while the next one loads, so this stops
/// following the location once that belongs to another page.
pub fn use_page_url() -> Memo<PageUrl> {
    let current = use_current_url();
    Memo::new(move |shown: Option<&PageUrl>| {
        let next = current.get();
        shown.filter(|shown| !shown.is_same_page(&next)).cloned().unwrap_or(next)
    })
}

/// The `cluster` parameter, which every link passes on. Without it, the server's first cluster is
/// shown.
#[derive(Clone, Copy)]
pub struct SelectedCluster(Memo<Option<String>>);

impl SelectedCluster {
    pub fn provide() -> Self {
        let search = use_location().search;
        let selected =
            Self(Memo::new(move |_| Params::parse(&search.get()).get("cluster").map(Into::into)));
        provide_context(selected);
        Schedulers::provide(SharedValue::new_str(scheduler_list).into_inner(), selected.0);
        selected
    }

    /// Provides the cluster of `page_url`, for HTML that the server renders outside the router.
    #[cfg(feature = "ssr")]
    pub fn provide_for(page_url: &PageUrl) {
        let name = page_url.params.get("cluster").map(String::from);
        let name = Memo::new(move |_| name.clone());
        provide_context(Self(name));
        Schedulers::provide(scheduler_list(), name);
    }

    pub fn name(self) -> Option<String> {
        self.0.get()
    }
}
