//! Serves the style sheet, the icon and the WebAssembly client, which build.rs compresses and
//! embeds.
//!
//! Their URLs contain a hash of their content, so browsers may cache them for ever.

use axum::extract::Path;
use axum::http::header::{ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, VARY};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};

struct Asset {
    name: &'static str,
    plain: &'static [u8],
    brotli: &'static [u8],
    gzip: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));

/// Whether this build has the WebAssembly client. Without it the pages do not update themselves.
pub const HAS_CLIENT: bool = CLIENT_IS_EMBEDDED;

pub fn url(name: &str) -> String {
    crate::links::with_base_path(&format!("{BASE}/{name}"))
}

pub async fn serve(Path((hash, name)): Path<(String, String)>, request: HeaderMap) -> Response {
    let is_current = BASE.strip_prefix("/assets/") == Some(&hash);
    let Some(asset) = ASSETS.iter().find(|asset| is_current && asset.name == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        _ => "application/octet-stream",
    };
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (VARY, "accept-encoding"),
    ];
    let codings = [("br", asset.brotli), ("gzip", asset.gzip)];
    match codings.into_iter().find(|(coding, _)| accepts(&request, coding)) {
        Some((coding, bytes)) => (headers, [(CONTENT_ENCODING, coding)], bytes).into_response(),
        None => (headers, asset.plain).into_response(),
    }
}

fn accepts(request: &HeaderMap, coding: &str) -> bool {
    let accepted =
        request.get(ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    accepted.split(',').any(|entry| {
        let (name, weight) = entry.split_once(';').unwrap_or((entry, ""));
        name.trim() == coding
            && weight.trim().strip_prefix("q=").is_none_or(|q| q.parse() != Ok(0.0))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_coding_of_weight_zero_is_refused() {
        let request =
            HeaderMap::from_iter([(ACCEPT_ENCODING, "gzip;q=0.5, br; q=0".parse().unwrap())]);
        assert_eq!(
            ["gzip", "br", "zstd"].map(|coding| accepts(&request, coding)),
            [true, false, false]
        );
    }
}
