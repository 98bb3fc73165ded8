//! What objects other than pods add to a quota's terms.

use std::collections::BTreeMap;

use allot_model::Amount;
use allot_model::admission::ObjectUse;

use crate::objects::cluster::ClusterObjects;
use crate::objects::storage::ClaimSpec;

/// The kinds that a quota can also count without the prefix `count/`.
const BARE_TERMS: [&str; 6] = [
    "configmaps",
    "persistentvolumeclaims",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
];

/// One object of a manifest, of any kind.
pub fn object(api_version: &str, kind: &str, name: &str) -> ObjectUse {
    let resource = plural(kind);
    let terms = match api_version.split_once('/') {
        Some((group, _)) => vec![format!("count/{resource}.{group}")],
        None if BARE_TERMS.contains(&resource.as_str()) => {
            vec![format!("count/{resource}"), resource]
        }
        None => vec![format!("count/{resource}")],
    };
    let amounts = terms.into_iter().map(|term| (term, 1)).collect();
    ObjectUse { title: format!("the {kind} {name}"), amounts, ..ObjectUse::default() }.once()
}

/// A PersistentVolumeClaim, of which each pod has its own.
pub fn volume_claim(name: &str, spec: &ClaimSpec, objects: &ClusterObjects) -> ObjectUse {
    let plain = [("persistentvolumeclaims", 1), ("requests.storage", spec.size)];
    let mut amounts = BTreeMap::from(plain.map(|(term, amount)| (term.to_owned(), amount)));
    amounts.insert("count/persistentvolumeclaims".into(), 1);
    let class = spec.class.as_deref().or_else(|| objects.default_storage_class());
    if let Some(class) = class.filter(|class| !class.is_empty()) {
        let of_class =
            |(term, amount)| (format!("{class}.storageclass.storage.k8s.io/{term}"), amount);
        amounts.extend(plain.map(of_class));
    }
    ObjectUse {
        title: format!("the volume claim {name}"),
        is_shared: false,
        amounts,
        storage: Some(spec.size),
        volume_class: spec.attributes_class.clone(),
    }
}

/// The ResourceClaim that each pod gets from `template`. `devices` has a class and a number for
/// each of its requests.
pub(super) fn device_claim(template: &str, devices: &[(&str, u64)]) -> ObjectUse {
    let mut amounts = BTreeMap::from([("count/resourceclaims.resource.k8s.io".to_owned(), 1)]);
    for &(class, count) in devices {
        let term = format!("{class}.deviceclass.resource.k8s.io/devices");
        *amounts.entry(term).or_default() += Amount::from(count);
    }
    ObjectUse { title: format!("a device claim from {template}"), amounts, ..ObjectUse::default() }
}

/// The name of a kind in URLs and in quotas, by the convention that nearly every kind follows.
fn plural(kind: &str) -> String {
    let name = kind.to_lowercase();
    match name.strip_suffix('y') {
        _ if name == "endpoints" => name,
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if name.ends_with(['s', 'x']) || name.ends_with("ch") || name.ends_with("sh") => {
            name + "es"
        }
        _ => name + "s",
    }
}
