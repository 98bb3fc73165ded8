//! The HTML document around the app, and its security headers.

use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY};
use leptos::nonce::use_nonce;
use leptos::prelude::*;
use leptos_axum::ResponseOptions;
use leptos_meta::MetaTags;

use super::assets::{self, HAS_CLIENT};
use crate::app::App;

pub fn document() -> impl IntoView {
    let nonce = use_nonce();
    set_headers(nonce.as_deref().unwrap_or_default());
    let client = HAS_CLIENT.then(|| {
        let start = format!(
            "import init,{{hydrate}} from {:?};init().then(()=>hydrate({:?}))",
            assets::url("allot.js"),
            crate::links::with_base_path("")
        );
        view! { <script type="module" nonce=nonce inner_html=start></script> }
    });
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <meta name="color-scheme" content="light dark" />
                <link rel="stylesheet" href=assets::url("allot.css") />
                <link rel="icon" type="image/svg+xml" href=assets::url("icon.svg") />
                {client}
                <MetaTags />
            </head>
            <body>
                <App />
            </body>
        </html>
    }
}

fn set_headers(nonce: &str) {
    let Some(response) = use_context::<ResponseOptions>() else { return };
    let policy = format!(
        "default-src 'none'; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'; style-src 'self'; \
         img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    );
    if let Ok(policy) = HeaderValue::from_str(&policy) {
        response.insert_header(CONTENT_SECURITY_POLICY, policy);
    }
    response.insert_header(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response.insert_header(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
}
