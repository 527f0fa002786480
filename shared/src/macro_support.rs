//! What the code that [`view!`](crate::view!) expands to calls, in any crate.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

pub trait Fields: Default {
    fn read<'de, D: Deserializer<'de>>(fields: D) -> Result<Self, D::Error>;
}

pub fn null_as_default<'de, D, T>(input: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

pub fn object<'de, D: Deserializer<'de>, T: Fields>(input: D) -> Result<T, D::Error> {
    struct ObjectOrNull<T>(PhantomData<T>);

    impl<'de, T: Fields> Visitor<'de> for ObjectOrNull<T> {
        type Value = T;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_unit<E>(self) -> Result<T, E> {
            Ok(T::default())
        }

        fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<T, A::Error> {
            T::read(MapAccessDeserializer::new(fields))
        }
    }

    input.deserialize_any(ObjectOrNull(PhantomData))
}
