//! Output through gzip or zstd.

use std::fmt;
use std::io::{self, Write};

use flate2::write::GzEncoder;

/// One thread compresses, so speed counts for more than the last few bytes.
const GZIP_LEVEL: flate2::Compression = flate2::Compression::new(3);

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

/// Compresses what is written to it, if a file's name asks for that.
pub struct Compressor<W> {
    output: W,
    compression: Option<Compression>,
    /// It writes to memory, so that dropping it writes nothing to the output.
    encoder: Option<Encoder>,
}

enum Encoder {
    Gzip(GzEncoder<Vec<u8>>),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
}

impl<W: Write> Compressor<W> {
    /// Uses gzip if the name ends in `.gz`, and zstd if it ends in `.zst`.
    pub fn for_name(name: &str, output: W) -> Self {
        Self::new(output, Compression::split(name).1)
    }

    pub(super) fn new(output: W, compression: Option<Compression>) -> Self {
        Self { output, compression, encoder: None }
    }

    /// Completes the archive, and flushes the output.
    ///
    /// # Errors
    ///
    /// If the write fails.
    pub fn finish(&mut self) -> io::Result<()> {
        self.start()?;
        match self.encoder.take() {
            Some(Encoder::Gzip(encoder)) => self.output.write_all(&encoder.finish()?)?,
            Some(Encoder::Zstd(encoder)) => self.output.write_all(&encoder.finish()?)?,
            None => {}
        }
        self.output.flush()
    }

    fn start(&mut self) -> io::Result<()> {
        let Some(compression) = self.compression.filter(|_| self.encoder.is_none()) else {
            return Ok(());
        };
        self.encoder = Some(match compression {
            Compression::Gzip => Encoder::Gzip(GzEncoder::new(Vec::new(), GZIP_LEVEL)),
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Encoder::Zstd(encoder)
            }
        });
        Ok(())
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.start()?;
        let packed = match &mut self.encoder {
            Some(Encoder::Gzip(encoder)) => encoder.write_all(bytes).map(|()| encoder.get_mut())?,
            Some(Encoder::Zstd(encoder)) => encoder.write_all(bytes).map(|()| encoder.get_mut())?,
            None => return self.output.write(bytes),
        };
        self.output.write_all(packed)?;
        packed.clear();
        Ok(bytes.len())
    }

    /// What an encoder holds stays there until [`finish`](Self::finish).
    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

impl<W> fmt::Debug for Compressor<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Compressor").field(&self.compression).finish()
    }
}
