//! JSON as Jersey writes it: a scalar may be quoted, a list of one may be just its item, and
//! `null` is empty. Nothing here buffers a value, so replies are parsed as they stream.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// Reads `null` as the default. Unlike an `Option`, a field that uses it can still be required.
pub(super) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// A finite number, or a flag as 1 or 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Scalar(f64);

impl Scalar {
    /// As a whole number. YARN's -1 for "none" is 0.
    pub fn count(self) -> u64 {
        self.0 as u64
    }

    /// To four places, which drops the noise of YARN's 32-bit floats, as in 15.000001.
    pub fn number(self) -> f64 {
        (self.0.clamp(-1e15, 1e15) * 1e4).round() / 1e4
    }

    pub fn flag(self) -> bool {
        self.0 != 0.0
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl Visitor<'_> for Scalar {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a flag")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Self, E> {
        Ok(Self(flag.into()))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self, E> {
        Ok(Self(number as f64))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number as f64))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self, E> {
        // A share of an empty partition can be `"NaN"` or `"INF"`.
        Ok(if number.is_finite() { Self(number) } else { self })
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        match (text.parse(), text.parse()) {
            (Ok(flag), _) => self.visit_bool(flag),
            (_, Ok(number)) => self.visit_f64(number),
            _ => Err(E::invalid_type(Unexpected::Other("text"), &self)),
        }
    }
}

/// Any number of items.
#[derive(Debug)]
pub(crate) struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Items(PhantomData)).map(Self)
    }
}

struct Items<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or one item")
    }

    fn visit_unit<E: Error>(self) -> Result<Vec<T>, E> {
        Ok(Vec::new())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        T::deserialize(StrDeserializer::new(text)).map(|item| vec![item])
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(|item| vec![item])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Vec<T>, A::Error> {
        std::iter::from_fn(|| array.next_element().transpose()).collect()
    }
}

/// Declares a list as YARN wraps it, `{"key": [...]}`, which may also be `{}` or `null`.
macro_rules! wrapped_list {
    ($name:ident, $key:literal, $item:ty) => {
        #[derive(Debug, Default)]
        pub(crate) struct $name(pub Vec<$item>);

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                struct Wrapper {
                    #[serde(default, rename = $key)]
                    items: $crate::yarn::lenient::List<$item>,
                }
                let wrapper = Option::<Wrapper>::deserialize(deserializer)?;
                Ok(Self(wrapper.map(|wrapper| wrapper.items.0).unwrap_or_default()))
            }
        }
    };
}
pub(super) use wrapped_list;
