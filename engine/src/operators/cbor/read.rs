//! From CBOR to serde's values, exactly or not at all.

use std::collections::HashMap;

use minicbor::Decoder;
use minicbor::data::Type;
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde::{Serialize, forward_to_deserialize_any};

use super::{Error, SOME, write};
use crate::model::step::Fault;

/// Takes a value off the front. It may leave out fields that were saved.
pub(crate) fn read<T: DeserializeOwned>(bytes: &mut &[u8]) -> Result<T, Fault> {
    Ok(take(bytes)?.0)
}

/// The same, but refuses a type that has no place for a field.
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
    let (saved, kept) = (count_fields(saved)?, count_fields(&again)?);
    match unseen.into_iter().find(|field| kept.get(field) < saved.get(field)) {
        Some(field) => Err(format!("the saved field `{field}` has no place in its type").into()),
        None => Ok(value),
    }
}

fn count_fields(mut value: &[u8]) -> Result<HashMap<&str, usize>, Error> {
    let (mut counts, (IgnoredAny, fields)) = (HashMap::new(), take(&mut value)?);
    fields.into_iter().for_each(|field| *counts.entry(field).or_default() += 1);
    Ok(counts)
}

fn take<'de, T: DeserializeOwned>(bytes: &mut &'de [u8]) -> Result<(T, Vec<&'de str>), Error> {
    let mut reader = Reader { decoder: Decoder::new(bytes), unseen: Vec::new() };
    let value = T::deserialize(&mut reader)?;
    *bytes = &bytes[reader.decoder.position()..];
    Ok((value, reader.unseen))
}

struct Reader<'de> {
    decoder: Decoder<'de>,
    /// The fields that were not seen to go into the value. serde reads a tagged enum, for one, from a
    /// buffer of its own.
    unseen: Vec<&'de str>,
}

impl<'de> Reader<'de> {
    fn take_some(&mut self) -> bool {
        self.decoder.probe().tag().is_ok_and(|tag| tag == SOME) && self.decoder.tag().is_ok()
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
            _ if self.take_some() => visitor.visit_some(self),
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

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 char str string bytes byte_buf unit unit_struct seq
        tuple tuple_struct map identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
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
        self.deserialize_any(visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.decoder.datatype()? != Type::F64 {
            self.check_exact(|number| number, "f64")?;
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.decoder.datatype()? {
            Type::Null => self.deserialize_any(visitor),
            Type::Tag if self.take_some() => visitor.visit_some(self),
            _ => visitor.visit_some(self),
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
    reader: &'r mut Reader<'de>,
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
        self.has_next()?.then(|| seed.deserialize(&mut *self.reader)).transpose()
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
        let Reader { decoder, unseen } = self.reader;
        if decoder.datatype()? == Type::String {
            unseen.extend(Some(decoder.probe().str()?).filter(|name| !self.fields.contains(name)));
        }
        seed.deserialize(&mut *self.reader).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(&mut *self.reader)
    }
}
