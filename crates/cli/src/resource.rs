//! Resolves the resource that a user names to the cluster's own name for it.

use allot_model::format::excerpt;
use allot_model::query::QueryError;
use allot_model::{ResourceName, Resources};
use allot_server::columns::title;
use allot_service::fit_and_what_if::cluster_gpu;

/// Finds `wanted` in `known`: by its full name, by its title in tables, or as a bare `gpu`.
pub fn find(wanted: &ResourceName, known: &Resources) -> Result<ResourceName, QueryError> {
    let all: Vec<_> = known.iter().map(|(name, _)| name.clone()).collect();
    let titled = |name: &&ResourceName| title(name, &all).eq_ignore_ascii_case(wanted.as_str());
    let gpu = || if wanted.as_str() == "gpu" { cluster_gpu(&all) } else { None };
    let found = all.iter().find(|&name| name == wanted).or_else(|| all.iter().find(titled));
    found.or_else(gpu).cloned().ok_or_else(|| {
        let nearest = allot_core::nearest(wanted.as_str(), all.iter().map(ResourceName::as_str));
        let (name, nearest) = (excerpt(wanted.as_str()), nearest.map(excerpt));
        QueryError::NotFound { kind: "resource".into(), name, nearest }
    })
}
