//! JSON as Jersey, YARN's REST framework, writes it: a scalar may be quoted, a list of one may be
//! just its item, and `null` is empty.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{
    DeserializeSeed, Error, Expected, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor,
};
use serde::{Deserialize, Deserializer};

/// A finite number, or a flag as 1 or 0. One that is absent, `null` or not finite is unknown: it
/// reads as 0, so a caller asks [`Self::known`] first wherever 0 would be a claim.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct JerseyNumber(Option<f64>);

impl JerseyNumber {
    pub fn of(number: f64) -> Self {
        Self(number.is_finite().then_some(number))
    }

    pub fn known(self) -> Option<Self> {
        self.0.map(|_| self)
    }

    /// `other`, if this is unknown.
    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    /// Whether it is known to be 0.
    pub fn is_zero(self) -> bool {
        self.0 == Some(0.0)
    }

    /// As a whole number. YARN's -1 for "none" is 0.
    pub fn count(self) -> u64 {
        self.0.unwrap_or(0.0) as u64
    }

    /// To four places, which drops the noise of YARN's 32-bit floats, as in 15.000001.
    pub fn number(self) -> f64 {
        (self.0.unwrap_or(0.0).clamp(-1e15, 1e15) * 1e4).round() / 1e4
    }

    pub fn flag(self) -> bool {
        self.0.is_some_and(|number| number != 0.0)
    }
}

impl<'de> Deserialize<'de> for JerseyNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl Visitor<'_> for JerseyNumber {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a flag")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Self, E> {
        Ok(Self::of(flag.into()))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self, E> {
        Ok(Self::of(number as f64))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self, E> {
        Ok(Self::of(number as f64))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self, E> {
        // A share of an empty partition can be `"NaN"` or `"INF"`.
        Ok(Self::of(number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        match (text.parse(), text.parse()) {
            (Ok(flag), _) => self.visit_bool(flag),
            (_, Ok(number)) => self.visit_f64(number),
            _ => refuse_text(text, &self).map(|()| self),
        }
    }
}

pub(crate) type List<T> = crate::lenient_json::OneOrMany<T, true>;

/// Declares parts of replies: objects with camelCase keys, any of which may be absent.
macro_rules! objects {
    ($($object:item)*) => {$(
        #[derive(Debug, Default, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "an object")]
        $object
    )*};
}
pub(crate) use objects;

/// An object, or `None` for `null` and for `""`, which is what an empty XML element becomes.
pub(crate) struct Blankable<T>(pub Option<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Blankable<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(None))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Blankable<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        refuse_text(text, &self).map(|()| self)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(|object| Self(Some(object)))
    }
}

fn refuse_text<E: Error>(text: &str, expected: &dyn Expected) -> Result<(), E> {
    match text.trim() {
        "" => Ok(()),
        _ => Err(E::invalid_type(Unexpected::Other("text"), expected)),
    }
}

/// Reads a list as YARN wraps it, `{"key": [...]}`. It may also be `{}`, `null`, `""` or bare.
pub(crate) struct WrappedList<T> {
    pub key: &'static str,
    pub items: Vec<T>,
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for WrappedList<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object with a list under `{}`", self.key)
    }

    fn visit_unit<E: Error>(self) -> Result<Vec<T>, E> {
        Ok(self.items)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        refuse_text(text, &self).map(|()| self.items)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(array))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Vec<T>, A::Error> {
        // Jersey may write a list by repeating its key.
        while let Some(is_list) = map.next_key_seed(KeyIs(self.key))? {
            if !is_list {
                map.next_value::<IgnoredAny>()?;
            } else if self.items.is_empty() {
                self.items = map.next_value::<List<T>>()?.0;
            } else {
                self.items.extend(map.next_value::<List<T>>()?.0);
            }
        }
        Ok(self.items)
    }
}

/// Compares a key without copying it.
struct KeyIs(&'static str);

impl<'de> DeserializeSeed<'de> for KeyIs {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeyIs {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<bool, E> {
        Ok(key == self.0)
    }
}

/// Declares a [`WrappedList`].
macro_rules! wrapped_list {
    ($name:ident, $key:literal, $item:ty) => {
        #[derive(Debug, Default)]
        pub(crate) struct $name(pub Vec<$item>);

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let list =
                    $crate::yarn::rest::lenient::WrappedList { key: $key, items: Vec::new() };
                deserializer.deserialize_any(list).map(Self)
            }
        }
    };
}
pub(crate) use wrapped_list;
