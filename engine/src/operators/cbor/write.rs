//! From serde's values to CBOR.

use minicbor::data::Type;
use minicbor::{Decoder, Encoder};
use serde::ser::{self, Serialize, Serializer};

use super::{Error, SOME, deeper};
use crate::model::step::Fault;

type Written = Result<(), Error>;

/// Appends a value.
#[inline]
pub(crate) fn write<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<(), Fault> {
    Ok(value.serialize(CborWriter { out, depth: 0 })?)
}

struct CborWriter<'o> {
    out: &'o mut Vec<u8>,
    depth: u32,
}

/// The elements of an array or a map.
struct Elements<'o> {
    out: &'o mut Vec<u8>,
    depth: u32,
    /// Their number was not known, so a break must end them.
    is_open: bool,
}

impl<'o> CborWriter<'o> {
    #[inline]
    fn encoder(&mut self) -> Encoder<&mut Vec<u8>> {
        Encoder::new(self.out)
    }

    /// Begins a map from the variant's name to its contents.
    #[inline]
    fn variant(mut self, name: &str) -> Result<Self, Error> {
        self.encoder().map(1)?.str(name)?;
        Ok(Self { depth: deeper(self.depth)?, ..self })
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) => $encode:ident,)*) => {$(
        #[inline]
        fn $method(mut self, value: $type) -> Written {
            Ok(self.encoder().$encode(value)?.ok()?)
        }
    )*};
}

impl<'o> Serializer for CborWriter<'o> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Elements<'o>;
    type SerializeTuple = Elements<'o>;
    type SerializeTupleStruct = Elements<'o>;
    type SerializeTupleVariant = Elements<'o>;
    type SerializeMap = Elements<'o>;
    type SerializeStruct = Elements<'o>;
    type SerializeStructVariant = Elements<'o>;

    scalars! {
        serialize_bool(bool) => bool,
        serialize_i8(i8) => i8,
        serialize_i16(i16) => i16,
        serialize_i32(i32) => i32,
        serialize_i64(i64) => i64,
        serialize_i128(i128) => i128,
        serialize_u8(u8) => u8,
        serialize_u16(u16) => u16,
        serialize_u32(u32) => u32,
        serialize_u64(u64) => u64,
        serialize_u128(u128) => u128,
        serialize_f32(f32) => f32,
        serialize_f64(f64) => f64,
        serialize_str(&str) => str,
        serialize_bytes(&[u8]) => bytes,
    }

    fn serialize_char(self, value: char) -> Written {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_none(mut self) -> Written {
        Ok(self.encoder().null()?.ok()?)
    }

    /// It is the value alone if it can be, so that a field may become optional.
    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(mut self, value: &T) -> Written {
        let start = self.out.len();
        value.serialize(CborWriter { out: self.out, depth: deeper(self.depth)? })?;
        let mut written = Decoder::new(&self.out[start..]);
        let kind = written.datatype()?;
        if matches!(kind, Type::Null | Type::Undefined)
            || kind == Type::Tag && written.tag()? == SOME
        {
            let end = self.out.len();
            self.encoder().tag(SOME)?;
            self.out[start..].rotate_left(end - start);
        }
        Ok(())
    }

    #[inline]
    fn serialize_unit(mut self) -> Written {
        Ok(self.encoder().undefined()?.ok()?)
    }

    fn serialize_unit_struct(self, _: &str) -> Written {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Written {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Written {
        value.serialize(self.variant(variant)?)
    }

    #[inline]
    fn serialize_seq(mut self, len: Option<usize>) -> Result<Elements<'o>, Error> {
        match len {
            Some(len) => self.encoder().array(len as u64)?.ok()?,
            None => self.encoder().begin_array()?.ok()?,
        }
        Ok(Elements { out: self.out, depth: deeper(self.depth)?, is_open: len.is_none() })
    }

    #[inline]
    fn serialize_map(mut self, len: Option<usize>) -> Result<Elements<'o>, Error> {
        match len {
            Some(len) => self.encoder().map(len as u64)?.ok()?,
            None => self.encoder().begin_map()?.ok()?,
        }
        Ok(Elements { out: self.out, depth: deeper(self.depth)?, is_open: len.is_none() })
    }

    #[inline]
    fn serialize_tuple(self, len: usize) -> Result<Elements<'o>, Error> {
        self.serialize_seq(Some(len))
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<Elements<'o>, Error> {
        self.serialize_tuple(len)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        len: usize,
    ) -> Result<Elements<'o>, Error> {
        self.variant(variant)?.serialize_tuple(len)
    }

    #[inline]
    fn serialize_struct(self, _: &str, len: usize) -> Result<Elements<'o>, Error> {
        self.serialize_map(Some(len))
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        len: usize,
    ) -> Result<Elements<'o>, Error> {
        self.variant(variant)?.serialize_map(Some(len))
    }
}

/// Implements one of serde's traits for elements. Each method takes a value, after its name if it has one.
macro_rules! elements {
    ($trait:ident: $($method:ident($($name:ident)?)),*) => {
        impl ser::$trait for Elements<'_> {
            type Ok = ();
            type Error = Error;

            $(
                #[inline]
                fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Written {
                    $(CborWriter { out: self.out, depth: self.depth }.serialize_str($name)?;)?
                    value.serialize(CborWriter { out: self.out, depth: self.depth })
                }
            )*

            #[inline]
            fn end(self) -> Written {
                if self.is_open {
                    Encoder::new(self.out).end()?;
                }
                Ok(())
            }
        }
    };
}

elements!(SerializeSeq: serialize_element());
elements!(SerializeTuple: serialize_element());
elements!(SerializeTupleStruct: serialize_field());
elements!(SerializeTupleVariant: serialize_field());
elements!(SerializeMap: serialize_key(), serialize_value());
elements!(SerializeStruct: serialize_field(name));
elements!(SerializeStructVariant: serialize_field(name));
