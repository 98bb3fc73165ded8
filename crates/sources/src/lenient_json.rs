//! Deserializers for the irregular JSON of both YARN and YuniKorn. Nothing here buffers a value,
//! so replies are parsed as they stream in.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// Reads `null` as the default. Unlike an `Option`, a field that uses it can still be required.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// An array, or an object that stands for an array of one. With `SCALARS`, so does a string, and
/// `null` is an empty array.
#[derive(Debug)]
pub(crate) struct OneOrMany<T, const SCALARS: bool = false>(pub Vec<T>);

impl<T, const SCALARS: bool> Default for OneOrMany<T, SCALARS> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>, const SCALARS: bool> Deserialize<'de> for OneOrMany<T, SCALARS> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default()).map(Self)
    }
}

impl<'de, T: Deserialize<'de>, const SCALARS: bool> Visitor<'de> for OneOrMany<T, SCALARS> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if SCALARS { "a list or one item" } else { "an object or an array" })
    }

    fn visit_unit<E: Error>(self) -> Result<Vec<T>, E> {
        if SCALARS { Ok(Vec::new()) } else { Err(E::invalid_type(Unexpected::Unit, &self)) }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        if !SCALARS {
            return Err(E::invalid_type(Unexpected::Str(text), &self));
        }
        T::deserialize(StrDeserializer::new(text)).map(|item| vec![item])
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(|item| vec![item])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Vec<T>, A::Error> {
        std::iter::from_fn(|| array.next_element().transpose()).collect()
    }
}
