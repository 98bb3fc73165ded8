//! The export's amounts, times and selectors, and the macro that mirrors a type of the model.

use std::collections::BTreeMap;
use std::time::Duration;

use allot_model::selector::{self, Requirement};
use allot_model::{LabelKey, ResourceName, Resources};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// Declares a record of the file with the same fields as a type of the model. A field that the
/// model gains stops the build until it is given a place here. The fields after `;` are optional:
/// one at its default value is not written. `as "key"` gives a field's key in the file.
macro_rules! mirror {
    // With no needed field, the record has the model's default.
    ($name:ident of $model:path {; $($optional:tt)* }) => {
        mirror!(@declare $name of $model {; $($optional)* });

        impl Default for $name {
            fn default() -> Self {
                <$model>::default().into()
            }
        }
    };
    ($name:ident of $model:path { $($fields:tt)* }) => {
        mirror!(@declare $name of $model { $($fields)* });
    };
    (@declare $name:ident of $model:path {
        $($needed:ident: $needed_type:ty),*;
        $($optional:ident $(as $key:literal)?: $optional_type:ty),* $(,)?
    }) => {
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub(super) struct $name {
            $($needed: $needed_type,)*
            $(#[serde(default, skip_serializing_if = "crate::export::values::is_default")]
            $(#[serde(rename = $key)])?
            $optional: $optional_type,)*
        }

        impl From<$model> for $name {
            fn from(model: $model) -> Self {
                Self { $($needed: model.$needed.into(),)* $($optional: model.$optional.into(),)* }
            }
        }

        impl From<$name> for $model {
            fn from(saved: $name) -> Self {
                Self { $($needed: saved.$needed.into(),)* $($optional: saved.$optional.into(),)* }
            }
        }
    };
}
pub(super) use mirror;

/// Like [`mirror!`], for an enum whose variants hold at most one value.
macro_rules! mirror_enum {
    ($(#[$derive:meta])? $name:ident of $model:ty {
        $($(#[$attribute:meta])? $variant:ident $(($value:ident: $type:ty))?),* $(,)?
    }) => {
        $(#[$derive])?
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub(super) enum $name {
            $($(#[$attribute])? $variant $(($type))?,)*
        }

        const _: () = {
            type Model = $model;

            impl From<Model> for $name {
                fn from(model: Model) -> Self {
                    match model {
                        $(Model::$variant $(($value))? => Self::$variant $(($value.into()))?,)*
                    }
                }
            }

            impl From<$name> for Model {
                fn from(saved: $name) -> Self {
                    match saved {
                        $($name::$variant $(($value))? => Self::$variant $(($value.into()))?,)*
                    }
                }
            }
        };
    };
}
pub(super) use mirror_enum;

/// Converts between newtypes that only choose a value's JSON form and the values inside them.
macro_rules! newtypes {
    ($($name:ident($inner:ty)),*) => {$(
        impl From<$inner> for $name {
            fn from(inner: $inner) -> Self {
                Self(inner)
            }
        }

        impl From<$name> for $inner {
            fn from(saved: $name) -> Self {
                saved.0
            }
        }
    )*};
}
newtypes!(Amount(u128), ExactFloat(f64), Factor(allot_model::Factor));

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) fn each<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

// `List`, `Maybe` and `Map` exist so that `.into()` converts the values inside a collection.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct List<T>(Vec<T>);

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Maybe<T>(pub Option<T>);

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Map<K: Ord, T>(BTreeMap<K, T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Default for Maybe<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: Ord, T> Default for Map<K, T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<A: Into<B>, B> From<Vec<A>> for List<B> {
    fn from(items: Vec<A>) -> Self {
        Self(each(items))
    }
}

impl<A: Into<B>, B> From<List<A>> for Vec<B> {
    fn from(list: List<A>) -> Self {
        each(list.0)
    }
}

impl<A: Into<B>, B> From<Option<A>> for Maybe<B> {
    fn from(item: Option<A>) -> Self {
        Self(item.map(Into::into))
    }
}

/// `Option` has a conversion from any type, so each record that may be absent needs its own.
macro_rules! maybe {
    ($saved:ty => $model:ty) => {
        impl From<$crate::export::values::Maybe<$saved>> for Option<$model> {
            fn from(saved: $crate::export::values::Maybe<$saved>) -> Self {
                saved.0.map(Into::into)
            }
        }
    };
}
pub(super) use maybe;

/// Like [`maybe!`], for a value that the model shares through an `Arc`.
macro_rules! maybe_shared {
    ($saved:ty => $model:ty) => {
        $crate::export::values::maybe!($saved => std::sync::Arc<$model>);

        impl From<std::sync::Arc<$model>> for $saved {
            fn from(shared: std::sync::Arc<$model>) -> Self {
                std::sync::Arc::unwrap_or_clone(shared).into()
            }
        }

        impl From<$saved> for std::sync::Arc<$model> {
            fn from(saved: $saved) -> Self {
                Self::new(saved.into())
            }
        }
    };
}
pub(super) use maybe_shared;

impl<K: Ord, A: Into<B>, B> From<BTreeMap<K, A>> for Map<K, B> {
    fn from(items: BTreeMap<K, A>) -> Self {
        Self(items.into_iter().map(|(key, item)| (key, item.into())).collect())
    }
}

impl<K: Ord, A: Into<B>, B> From<Map<K, A>> for BTreeMap<K, B> {
    fn from(map: Map<K, A>) -> Self {
        map.0.into_iter().map(|(key, item)| (key, item.into())).collect()
    }
}

/// An amount in its resource's smallest unit, written with every digit.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Amount(#[serde(deserialize_with = "bounded_amount")] u128);

/// The bound is a hundred times the largest quantity, and far below what sums can hold.
fn bounded_amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u128, D::Error> {
    let amount = u128::deserialize(deserializer)?;
    if amount < 1 << 80 {
        Ok(amount)
    } else {
        Err(D::Error::custom(format!("{amount} is too large")))
    }
}

/// A decimal as text, so that nothing rounds it.
#[derive(PartialEq)]
pub(super) struct Factor(allot_model::Factor);

impl Serialize for Factor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Factor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Amounts(BTreeMap<ResourceName, Amount>);

impl From<Resources> for Amounts {
    fn from(resources: Resources) -> Self {
        Self(resources.iter().map(|(name, amount)| (name.clone(), Amount(amount))).collect())
    }
}

impl From<Amounts> for Resources {
    fn from(amounts: Amounts) -> Self {
        amounts.0.into_iter().map(|(name, Amount(amount))| (name, amount)).collect()
    }
}

/// A float that reads back to the same bits, which serde_json's own parsing does not promise.
#[derive(PartialEq, Serialize)]
pub(super) struct ExactFloat(f64);

impl<'de> Deserialize<'de> for ExactFloat {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Box::<RawValue>::deserialize(deserializer)?.get() {
            // JSON writes NaN as `null`.
            "null" => Ok(Self(f64::NAN)),
            text => text.parse().map(Self).map_err(|_| D::Error::custom("expected a number")),
        }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Milliseconds(u64);

impl From<Duration> for Milliseconds {
    fn from(duration: Duration) -> Self {
        Self(duration.as_millis().try_into().unwrap_or(u64::MAX))
    }
}

impl From<Milliseconds> for Duration {
    fn from(time: Milliseconds) -> Self {
        Self::from_millis(time.0)
    }
}

maybe!(Milliseconds => Duration);

/// A selector by its parts, since an affinity can say things that a selector's text cannot.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Selector(Vec<(LabelKey, SavedOperator)>);

mirror_enum!(SavedOperator of selector::Operator {
    Exists,
    Absent,
    In(values: Vec<String>),
    NotIn(values: Vec<String>),
    Above(bound: i64),
    Below(bound: i64),
});

impl From<selector::Selector> for Selector {
    fn from(selector: selector::Selector) -> Self {
        let requirements = selector.requirements().iter().cloned();
        Self(requirements.map(|Requirement { key, test }| (key, test.into())).collect())
    }
}

impl From<Selector> for selector::Selector {
    fn from(selector: Selector) -> Self {
        selector.0.into_iter().map(|(key, test)| Requirement { key, test: test.into() }).collect()
    }
}
maybe!(Selector => selector::Selector);
