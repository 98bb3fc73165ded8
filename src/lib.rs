//! Allot's console: a Leptos app, rendered on the server and hydrated by WebAssembly.
//!
//! Every view is a URL and is complete without JavaScript. A page is a server function, which
//! queries the core and returns report types, and a pure function from those to HTML.
//!
//! The feature `ssr` builds the server's half, and `hydrate` the browser's. The module `ssr`, and
//! every module called `server`, is compiled only for the server.

#![recursion_limit = "256"]

mod app;
mod browser_history;
mod components;
mod links;
mod nouns;
mod page_data;
mod page_url;
mod pages;
mod prelude;
mod refresh;
#[cfg(feature = "ssr")]
mod ssr;

/// What `allot serve` needs in order to serve the console.
#[cfg(feature = "ssr")]
pub mod console {
    pub use crate::ssr::{HAS_CLIENT, router};
}

/// Hydrates the server-rendered page. The browser calls it once the module has loaded, with the
/// server's base path.
#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate(base: String) {
    console_error_panic_hook::set_once();
    _ = leptos::server_fn::client::try_set_server_url(base.leak());
    leptos::mount::hydrate_body(app::App);
}
