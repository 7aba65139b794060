//! Output through gzip or zstd, in parts that are compressed on their own.
//!
//! The parts of a gzip file make one member, since some readers stop after the first. Those of a zstd
//! file are a frame each.

use std::io::{self, Write};
use std::{fmt, mem};

use flate2::Crc;
use flate2::write::DeflateEncoder;

/// Speed counts for more than the last few bytes.
const GZIP_LEVEL: flate2::Compression = flate2::Compression::new(3);
/// Deflate, with no name, time or system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const PART_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    /// The extension of a file's name in lower case, under that of its compression.
    pub(super) fn split(name: &str) -> (String, Option<Self>) {
        let name = name.rsplit(['/', '\\']).next().unwrap_or(name).to_ascii_lowercase();
        let (inner, compression) = match name.rsplit_once('.') {
            Some((inner, "gz" | "gzip")) => (inner, Some(Self::Gzip)),
            Some((inner, "zst" | "zstd")) => (inner, Some(Self::Zstd)),
            _ => (&*name, None),
        };
        (inner.rsplit_once('.').map_or("", |(_, extension)| extension).into(), compression)
    }

    pub(super) fn pack(self, text: &[u8], is_last: bool) -> io::Result<Packed> {
        let mut checksum = Crc::new();
        let bytes = if self == Self::Gzip {
            checksum.update(text);
            let mut encoder = DeflateEncoder::new(Vec::new(), GZIP_LEVEL);
            encoder.write_all(text)?;
            if is_last { encoder.finish() } else { encoder.flush_finish() }
        } else {
            let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            encoder.write_all(text)?;
            encoder.finish()
        }?;
        Ok(Packed { bytes, checksum })
    }
}

pub(super) struct Packed {
    bytes: Vec<u8>,
    checksum: Crc,
}

/// Compresses what is written to it, if a file's name asks for that.
pub struct Compressor<W> {
    output: W,
    compression: Option<Compression>,
    /// Less than a part.
    text: Vec<u8>,
    /// For gzip: that of the parts so far, once there is one.
    checksum: Option<Crc>,
}

impl<W: Write> Compressor<W> {
    /// Uses gzip if the name ends in `.gz`, and zstd if it ends in `.zst`.
    pub fn for_name(name: &str, output: W) -> Self {
        Self::new(output, Compression::split(name).1)
    }

    pub(super) fn new(output: W, compression: Option<Compression>) -> Self {
        Self { output, compression, text: Vec::new(), checksum: None }
    }

    /// Completes the archive, and flushes the output.
    ///
    /// # Errors
    ///
    /// If the write fails.
    pub fn finish(&mut self) -> io::Result<()> {
        if let Some(compression) = self.compression {
            let last = compression.pack(&mem::take(&mut self.text), true)?;
            self.append(&last)?;
        }
        if let Some(all) = self.checksum.take() {
            self.output
                .write_all([all.sum(), all.amount()].map(u32::to_le_bytes).as_flattened())?;
        }
        self.output.flush()
    }

    /// Gives the parts that the text completes. Text that is not to be compressed is written at once.
    pub(super) fn gather(&mut self, mut text: &[u8]) -> io::Result<Vec<(Compression, Vec<u8>)>> {
        let Some(by) = self.compression else {
            return self.output.write_all(text).map(|()| vec![]);
        };
        let mut parts = Vec::new();
        while let Some(end) = text.split_off(..PART_BYTES - self.text.len()) {
            self.text.extend_from_slice(end);
            parts.push((by, mem::replace(&mut self.text, Vec::with_capacity(PART_BYTES))));
        }
        self.text.extend_from_slice(text);
        Ok(parts)
    }

    pub(super) fn append(&mut self, part: &Packed) -> io::Result<()> {
        if self.compression == Some(Compression::Gzip) {
            if self.checksum.is_none() {
                self.output.write_all(&GZIP_HEADER)?;
            }
            self.checksum.get_or_insert_default().combine(&part.checksum);
        }
        self.output.write_all(&part.bytes)
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (compression, text) in self.gather(bytes)? {
            self.append(&compression.pack(&text, false)?)?;
        }
        Ok(bytes.len())
    }

    /// The start of a part stays here until it is whole, or until [`finish`](Self::finish).
    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

impl<W> fmt::Debug for Compressor<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Compressor").field(&self.compression).finish()
    }
}
