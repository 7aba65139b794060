//! From CBOR to serde's values, exactly or not at all.

use std::collections::HashMap;

use minicbor::Decoder;
use minicbor::data::Type;
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde::{Serialize, forward_to_deserialize_any};

use super::{Error, SOME, deeper, write};
use crate::model::step::Fault;

/// Takes a value off the front. It may leave out fields that were saved.
pub(crate) fn read<T: DeserializeOwned>(bytes: &mut &[u8]) -> Result<T, Fault> {
    Ok(take(bytes)?.0)
}

/// The same, but refuses a type that has no place for a field, or that rounds a number.
pub(crate) fn read_whole<T: Serialize + DeserializeOwned>(bytes: &mut &[u8]) -> Result<T, Fault> {
    let saved = *bytes;
    let (value, unseen) = take(bytes)?;
    if unseen.is_empty() {
        return Ok(value);
    }
    // A type has a place for whatever it writes itself, such as its tag.
    let mut again = Vec::new();
    write(&value, &mut again)?;
    if saved.starts_with(&again) {
        return Ok(value);
    }
    let (saved, kept) = (count_parts(saved)?, count_parts(&again)?);
    let fault = match unseen.into_iter().find(|part| kept.get(part) < saved.get(part)) {
        Some(Unseen::Field(field)) => format!("the saved field `{field}` has no place in its type"),
        Some(Unseen::Integer(integer)) => format!("{integer} is not exact in its type"),
        Some(Unseen::Float(bits)) => format!("{} is not exact in its type", f64::from_bits(bits)),
        None => return Ok(value),
    };
    Err(fault.into())
}

/// What was not seen to go into the value as it was. serde reads a tagged enum, for one, from a buffer of
/// its own, and rounds numbers there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Unseen<'de> {
    Field(&'de str),
    /// A whole number, however it was written.
    Integer(i128),
    Float(u64),
}

fn count_parts(mut value: &[u8]) -> Result<HashMap<Unseen<'_>, usize>, Error> {
    let (mut counts, (IgnoredAny, parts)) = (HashMap::new(), take(&mut value)?);
    parts.into_iter().for_each(|part| *counts.entry(part).or_default() += 1);
    Ok(counts)
}

fn take<'de, T: DeserializeOwned>(bytes: &mut &'de [u8]) -> Result<(T, Vec<Unseen<'de>>), Error> {
    let mut reader = CborReader { decoder: Decoder::new(bytes), unseen: Vec::new(), depth: 0 };
    let value = T::deserialize(&mut reader)?;
    *bytes = &bytes[reader.decoder.position()..];
    Ok((value, reader.unseen))
}

struct CborReader<'de> {
    decoder: Decoder<'de>,
    unseen: Vec<Unseen<'de>>,
    depth: u32,
}

impl<'de> CborReader<'de> {
    fn take_some(&mut self) -> bool {
        self.decoder.probe().tag().is_ok_and(|tag| tag == SOME) && self.decoder.tag().is_ok()
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.depth = deeper(self.depth)?;
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// Notes the next value, if it is a number that an `f32` would round.
    fn note_number(&mut self) -> Result<(), Error> {
        let number = match self.decoder.datatype()? {
            Type::U32 | Type::U64 | Type::I32 | Type::I64 => {
                Unseen::Integer(self.decoder.probe().i128()?)
            }
            Type::F64 => match self.decoder.probe().f64()? {
                float if float.is_nan() || f64::from(float as f32) == float => return Ok(()),
                float if float as i128 as f64 == float => Unseen::Integer(float as i128),
                float => Unseen::Float(float.to_bits()),
            },
            _ => return Ok(()),
        };
        if !matches!(number, Unseen::Integer(integer) if integer as f32 as i128 == integer) {
            self.unseen.push(number);
        }
        Ok(())
    }

    /// `fields` are those that the type is known to have.
    fn visit<V: Visitor<'de>>(&mut self, fields: &[&str], visitor: V) -> Result<V::Value, Error> {
        let kind = self.decoder.datatype()?;
        let decoder = &mut self.decoder;
        match kind {
            Type::Bool => visitor.visit_bool(decoder.bool()?),
            Type::U8 | Type::U16 | Type::U32 | Type::U64 => visitor.visit_u64(decoder.u64()?),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => visitor.visit_i64(decoder.i64()?),
            Type::F32 => visitor.visit_f32(decoder.f32()?),
            Type::F64 => visitor.visit_f64(decoder.f64()?),
            Type::String => visitor.visit_borrowed_str(decoder.str()?),
            Type::Bytes => visitor.visit_borrowed_bytes(decoder.bytes()?),
            Type::Null => decoder.null().map_err(Error::from).and_then(|()| visitor.visit_none()),
            Type::Undefined => {
                decoder.undefined().map_err(Error::from).and_then(|()| visitor.visit_unit())
            }
            Type::Array | Type::ArrayIndef => {
                let mut elements = Elements { left: decoder.array()?, reader: self, fields };
                visitor.visit_seq(&mut elements).and_then(|value| elements.end(value))
            }
            Type::Map | Type::MapIndef => {
                let mut elements = Elements { left: decoder.map()?, reader: self, fields };
                visitor.visit_map(&mut elements).and_then(|value| elements.end(value))
            }
            _ if self.take_some() => self.nested(|it| visitor.visit_some(it)),
            _ if self.decoder.probe().u128().is_ok() => visitor.visit_u128(self.decoder.u128()?),
            _ => visitor.visit_i128(self.decoder.i128()?),
        }
    }

    /// Checks that the next value, if it is a number, is the same after rounding.
    fn check_exact(&mut self, round: fn(f64) -> f64, name: &str) -> Result<(), Error> {
        let inexact = match (self.decoder.probe().f64(), self.decoder.probe().i128()) {
            (Ok(float), _) if round(float) != float && !float.is_nan() => float.to_string(),
            (_, Ok(integer)) if round(integer as f64) as i128 != integer => integer.to_string(),
            _ => return Ok(()),
        };
        Err(Error::of(format_args!("{inexact} is not exact as an {name}")))
    }
}

/// serde refuses a number that does not fit an integer, so these need not be noted.
macro_rules! exact_integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.visit(&[], visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut CborReader<'de> {
    type Error = Error;

    exact_integers!(deserialize_i32 deserialize_i64 deserialize_u32 deserialize_u64);

    forward_to_deserialize_any! {
        bool i8 i16 i128 u8 u16 u128 char str string bytes byte_buf unit unit_struct seq
        tuple tuple_struct map identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.note_number()?;
        self.visit(&[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.visit(fields, visitor)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.decoder.datatype()? != Type::F32 {
            self.check_exact(|number| (number as f32).into(), "f32")?;
        }
        self.visit(&[], visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.decoder.datatype()? != Type::F64 {
            self.check_exact(|number| number, "f64")?;
        }
        self.visit(&[], visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.decoder.datatype()? {
            Type::Null => self.deserialize_any(visitor),
            _ => {
                self.take_some();
                self.nested(|it| visitor.visit_some(it))
            }
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.decoder.datatype()? {
            Type::String => visitor.visit_enum(BorrowedStrDeserializer::new(self.decoder.str()?)),
            Type::Map => {
                let mut only =
                    Elements { left: self.decoder.map()?, reader: self, fields: variants };
                visitor
                    .visit_enum(MapAccessDeserializer::new(&mut only))
                    .and_then(|it| only.end(it))
            }
            _ => self.deserialize_any(visitor),
        }
    }
}

/// Those of an array or a map.
struct Elements<'r, 'de> {
    reader: &'r mut CborReader<'de>,
    /// None if a break ends them.
    left: Option<u64>,
    fields: &'r [&'r str],
}

impl Elements<'_, '_> {
    fn has_next(&mut self) -> Result<bool, Error> {
        let decoder = &mut self.reader.decoder;
        if self.left.is_none() && decoder.datatype()? == Type::Break {
            decoder.set_position(decoder.position() + 1);
            self.left = Some(0);
        }
        let has_next = self.left != Some(0);
        self.left = self.left.map(|left| left.saturating_sub(1));
        Ok(has_next)
    }

    fn end<T>(&mut self, value: T) -> Result<T, Error> {
        if self.has_next()? {
            return Err(Error::of("more elements were saved than their type has"));
        }
        Ok(value)
    }
}

impl<'de> SeqAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        self.has_next()?.then(|| self.reader.nested(|it| seed.deserialize(it))).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        let decoder = &self.reader.decoder;
        Some(usize::try_from(self.left?).ok()?.min(decoder.input().len() - decoder.position()))
    }
}

impl<'de> MapAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        if !self.has_next()? {
            return Ok(None);
        }
        let CborReader { decoder, unseen, .. } = self.reader;
        if decoder.datatype()? == Type::String {
            let name = decoder.probe().str()?;
            unseen.extend((!self.fields.contains(&name)).then_some(Unseen::Field(name)));
        }
        self.reader.nested(|it| seed.deserialize(it)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        self.reader.nested(|it| seed.deserialize(it))
    }
}
