//! Finds the route for a request.
//!
//! Label keys and application ids contain `/`, so a route's first path parameter takes all the
//! segments that the rest of its pattern leaves. If two routes with the request's method match, the
//! longer pattern wins. A `%2F` never divides segments, so it can be used to remove ambiguity.

use allot_model::format::excerpt;
use allot_model::query::QueryError;
use axum::http::{Method, StatusCode};
use percent_encoding::percent_decode_str;

use super::routes::{self, Route};
use super::{BASE, OPENAPI_PATH};
use crate::problem::Problem;

/// The route, and its path parameters, decoded.
pub(super) fn find(method: &Method, path: &str) -> Result<(&'static Route, Vec<String>), Problem> {
    let below = path.strip_prefix(BASE).unwrap_or_default();
    let matches = || routes::all().filter_map(|route| Some((route, names(route.path, below)?)));
    let wanted = if method == Method::HEAD { &Method::GET } else { method };
    let best = matches().filter(|(route, _)| route.method == wanted);
    let Some((route, names)) = best.max_by_key(|(route, _)| route.path.split('/').count()) else {
        let allowed: Vec<_> = matches().map(|(route, _)| route.method).collect();
        if allowed.is_empty() {
            return Err(unknown(path));
        }
        return Err(Problem::method_not_allowed(allowed, method));
    };
    let decoded = names.into_iter().map(|name| Ok(percent_decode_str(name).decode_utf8()?.into()));
    let names = decoded.collect::<Result<_, std::str::Utf8Error>>();
    Ok((route, names.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the path is not UTF-8"))?))
}

/// The values in `path` of the parameters of `pattern`, if it matches.
fn names<'a>(pattern: &str, path: &'a str) -> Option<Vec<&'a str>> {
    let Some((start, end)) = pattern.split_once('{') else {
        return (pattern == path).then(Vec::new);
    };
    let (mut rest, mut names) = (path.strip_prefix(start)?, Vec::new());
    let (_first, end) = end.split_once('}')?;
    for expected in end.rsplit('/').filter(|segment| !segment.is_empty()) {
        let (before, segment) = rest.rsplit_once('/')?;
        if expected.starts_with('{') {
            names.insert(0, segment);
        } else if expected != segment {
            return None;
        }
        rest = before;
    }
    names.insert(0, rest);
    names.iter().all(|name| !name.is_empty()).then_some(names)
}

fn unknown(path: &str) -> Problem {
    let known: Vec<_> = routes::all().map(Route::address).chain([OPENAPI_PATH.into()]).collect();
    let nearest = allot_core::nearest(path, known.iter().map(String::as_str));
    let (name, nearest) = (excerpt(path), nearest.map(Into::into));
    QueryError::NotFound { kind: "route".into(), name, nearest }.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_may_look_like_any_route() {
        for (method, path, id, names) in [
            (Method::GET, "apps/ml/train", "app", vec!["ml/train"]),
            (Method::GET, "apps/a/heartbeat", "app", vec!["a/heartbeat"]),
            (Method::GET, "apps/ml/train/why", "why", vec!["ml/train"]),
            (Method::GET, "apps/ml%2Fwhy", "app", vec!["ml/why"]),
            (Method::GET, "apps/why", "app", vec!["why"]),
            (Method::DELETE, "apps/a/requests/b", "removeApp", vec!["a/requests/b"]),
            (Method::POST, "apps/a/finish/finish", "finish", vec!["a/finish"]),
            (
                Method::PUT,
                "apps/a/requests/b/requests/c%2Fd",
                "request",
                vec!["a/requests/b", "c/d"],
            ),
            (Method::POST, "apps/ml%2Ftrain/tasks/3/release", "release", vec!["ml/train", "3"]),
        ] {
            let (route, found) = find(&method, &format!("{BASE}/{path}")).unwrap();
            assert_eq!(route.id, id);
            assert_eq!(found, names);
        }
    }
}
