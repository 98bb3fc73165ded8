//! The response headers that say how current a reply's data is, whatever its format.

use allot_model::report::SourceStatus;
use axum::http::{HeaderMap, HeaderValue};

/// Not `Age`, which caches would take as their own.
pub(super) const AGE: &str = "allot-age";
pub(super) const STALE: &str = "allot-stale";

pub(super) const DESCRIPTIONS: [(&str, &str); 2] = [
    (AGE, "Seconds since the figures were read; absent if their source does not say."),
    (STALE, "`true` if the latest attempt to read them failed; `/api/v1/source` has the cause."),
];

pub(super) fn headers(source: &SourceStatus) -> HeaderMap {
    let mut headers = HeaderMap::new();
    if let Some(age) = source.age_seconds {
        headers.insert(AGE, age.into());
    }
    if source.stale.is_some() {
        headers.insert(STALE, HeaderValue::from_static("true"));
    }
    headers
}
