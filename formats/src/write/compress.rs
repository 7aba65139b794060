//! Output through gzip or zstd, as one member or frame, since some readers stop after the first.
//!
//! Any thread can deflate a part of a gzip file. zstd has threads of its own.

use std::io::{self, Write};
use std::mem;

use flate2::Crc;
use flate2::write::DeflateEncoder;
use zstd::zstd_safe::CParameter;

/// Speed counts for more than the last few bytes.
const GZIP_LEVEL: flate2::Compression = flate2::Compression::new(3);
/// Deflate, with no name, time or system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const PART_BYTES: usize = 1 << 20;
/// What one of zstd's threads takes at a time. With this fixed, their number changes no byte.
const ZSTD_JOB_BYTES: u32 = 2 << 20;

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
}

pub(super) struct Deflated {
    bytes: Vec<u8>,
    checksum: Crc,
}

pub(super) fn deflate(text: &[u8], is_last: bool) -> io::Result<Deflated> {
    let (mut encoder, mut checksum) = (DeflateEncoder::new(Vec::new(), GZIP_LEVEL), Crc::new());
    checksum.update(text);
    encoder.write_all(text)?;
    let bytes = if is_last { encoder.finish() } else { encoder.flush_finish() }?;
    Ok(Deflated { bytes, checksum })
}

/// Compresses what is written to it, if a file's name asks for that.
#[derive(derive_more::Debug)]
#[debug("Compressor({compression:?})")]
pub struct Compressor<W> {
    output: W,
    compression: Option<Compression>,
    /// What has yet to be compressed.
    text: Vec<u8>,
    /// For gzip: that of the parts so far, once there is one.
    checksum: Option<Crc>,
    /// It writes to memory, so that dropping it writes nothing to the output.
    zstd: Option<zstd::Encoder<'static, Vec<u8>>>,
    pub(super) zstd_threads: u32,
}

impl<W: Write> Compressor<W> {
    /// Uses gzip if the name ends in `.gz`, and zstd if it ends in `.zst`.
    pub fn for_name(name: &str, output: W) -> Self {
        Self::new(output, Compression::split(name).1)
    }

    pub(super) fn new(output: W, compression: Option<Compression>) -> Self {
        Self { output, compression, text: Vec::new(), checksum: None, zstd: None, zstd_threads: 1 }
    }

    /// Completes the archive, and flushes the output.
    ///
    /// # Errors
    ///
    /// If the write fails.
    pub fn finish(&mut self) -> io::Result<()> {
        match self.compression {
            Some(Compression::Gzip) => {
                let last = deflate(&mem::take(&mut self.text), true)?;
                self.append(&last)?;
                let all = self.checksum.take().unwrap_or_default();
                let trailer = [all.sum(), all.amount()].map(u32::to_le_bytes);
                self.output.write_all(trailer.as_flattened())?;
            }
            Some(Compression::Zstd) => {
                let rest = self.take_zstd()?.finish()?;
                self.output.write_all(&rest)?;
            }
            None => {}
        }
        self.output.flush()
    }

    fn take_zstd(&mut self) -> io::Result<zstd::Encoder<'static, Vec<u8>>> {
        if let Some(encoder) = self.zstd.take() {
            return Ok(encoder);
        }
        let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        encoder.multithread(self.zstd_threads)?;
        encoder.set_parameter(CParameter::JobSize(ZSTD_JOB_BYTES))?;
        encoder.write_all(&mem::take(&mut self.text))?;
        Ok(encoder)
    }

    /// Gives the parts of a gzip file that the text completes. Any other text is written.
    pub(super) fn gather(&mut self, mut text: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        let mut parts = Vec::new();
        match self.compression {
            Some(Compression::Gzip) => {
                while let Some(end) = text.split_off(..PART_BYTES - self.text.len()) {
                    self.text.extend_from_slice(end);
                    parts.push(mem::replace(&mut self.text, Vec::with_capacity(PART_BYTES)));
                }
                self.text.extend_from_slice(text);
            }
            // A header must not start the encoder, whose threads are then fixed.
            Some(Compression::Zstd) if self.zstd.is_none() && self.text.len() < PART_BYTES => {
                self.text.extend_from_slice(text);
            }
            Some(Compression::Zstd) => {
                let mut encoder = self.take_zstd()?;
                encoder.write_all(text)?;
                self.output.write_all(encoder.get_mut().drain(..).as_slice())?;
                self.zstd = Some(encoder);
            }
            None => self.output.write_all(text)?,
        }
        Ok(parts)
    }

    pub(super) fn append(&mut self, part: &Deflated) -> io::Result<()> {
        if self.checksum.is_none() {
            self.output.write_all(&GZIP_HEADER)?;
        }
        self.checksum.get_or_insert_default().combine(&part.checksum);
        self.output.write_all(&part.bytes)
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for text in self.gather(bytes)? {
            self.append(&deflate(&text, false)?)?;
        }
        Ok(bytes.len())
    }

    /// The start of a part stays here until it is whole, or until [`finish`](Self::finish).
    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
