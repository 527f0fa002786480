//! Lists that a forged review cannot use to fill the memory.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// Far more containers or volumes than any node could run.
const MAX_ITEMS: usize = 10_000;

/// A list of at most [`MAX_ITEMS`]. A container written as `{}` grows 200-fold in memory.
#[derive(Debug, Default)]
pub(crate) struct Bounded<T>(Vec<T>);

impl<T> std::ops::Deref for Bounded<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Bounded<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(Items(PhantomData))
    }
}

struct Items<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
    type Value = Bounded<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Bounded<T>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = input.next_element()? {
            if items.len() == MAX_ITEMS {
                return Err(Error::custom(format!("a list has more than {MAX_ITEMS} items")));
            }
            items.push(item);
        }
        Ok(Bounded(items))
    }
}
