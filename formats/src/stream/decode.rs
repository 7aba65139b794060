//! Peels compression and UTF-16 off a stream, going by its first bytes.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use bzip2::bufread::BzDecoder;
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_16BE, UTF_16LE};
use flate2::bufread::GzDecoder;

use super::members::Members;
use crate::syntax::BOM;
use crate::{Error, ErrorKind};

pub(crate) type Stream<'a> = Box<dyn Read + Send + 'a>;

pub(crate) const MAGIC_BYTES: u64 = 16;
const BUFFER_BYTES: usize = 64 << 10;
/// A download may be compressed twice, but an archive can also hold itself.
const MAX_LAYERS: usize = 4;

/// The text, and if the stream holds it as it is, how many bytes come before it.
pub(crate) fn decode(mut stream: Stream<'_>) -> io::Result<(Stream<'_>, Option<u64>)> {
    for layer in 0..MAX_LAYERS {
        let mut magic = Vec::new();
        stream.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic)?;
        if magic.len() < MAGIC_BYTES as usize {
            // A terminal would wait for more if asked again after its end.
            stream = Box::new(io::empty());
        }
        let bom = if magic.starts_with(BOM) { BOM.len() } else { 0 };
        let whole = Cursor::new(magic[bom..].to_vec()).chain(stream);
        let buffered = |whole| BufReader::with_capacity(BUFFER_BYTES, whole);
        stream = match magic[..] {
            [0x1f, 0x8b, ..] => blame("gzip", Members::<_, GzDecoder<_>>::new(buffered(whole))?),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                blame("zstd", Members::<_, zstd::Decoder<'_, _>>::new(buffered(whole))?)
            }
            [b'B', b'Z', b'h', b'1'..=b'9', ref rest @ ..] if starts_bzip2_block(rest) => {
                blame("bzip2", Members::<_, BzDecoder<_>>::new(buffered(whole))?)
            }
            _ => {
                return Ok(match utf16_encoding(&magic) {
                    Some(encoding) => {
                        (blame("UTF-16", Utf16::new(encoding, buffered(whole))), None)
                    }
                    None => (Box::new(whole), (layer == 0).then_some(bom as u64)),
                });
            }
        };
    }
    let cause = "archives are nested too deeply; unpack the file first";
    Err(io::Error::other(Error::new(ErrorKind::Unsupported, cause)))
}

/// `BZh9` could be a name, so the magic of a block or of the stream's end must follow.
fn starts_bzip2_block(bytes: &[u8]) -> bool {
    [b"1AY&SY", b"\x17rE8P\x90"].iter().any(|magic| magic.iter().zip(bytes).all(|(a, b)| a == b))
}

fn utf16_encoding(magic: &[u8]) -> Option<&'static Encoding> {
    // Without a mark, the high bytes of Latin text give it away.
    let is_latin = |high: usize| {
        let units = magic.as_chunks::<2>().0;
        units.len() >= 2 && units.iter().all(|unit| unit[high] == 0 && unit[1 - high] >= b'\t')
    };
    match magic {
        [0xff, 0xfe, 0, 0, ..] => None,
        [0xff, 0xfe, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] => Some(UTF_16BE),
        _ if is_latin(1) => Some(UTF_16LE),
        _ if is_latin(0) => Some(UTF_16BE),
        _ => None,
    }
}

fn blame<'a>(layer: &'static str, decoder: impl Read + Send + 'a) -> Stream<'a> {
    Box::new(DecoderErrors { layer, decoder: BufReader::with_capacity(BUFFER_BYTES, decoder) })
}

/// Words a decoder's own errors, and lets those from below pass.
struct DecoderErrors<R> {
    layer: &'static str,
    /// A decoder that fails drops the output of that call, so all calls ask for the same amount, and
    /// the line of the failure does not depend on the block size.
    decoder: BufReader<R>,
}

impl<R: Read> Read for DecoderErrors<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut decoded = self.decoder.fill_buf().map_err(|error| {
            if error.get_ref().is_some_and(|inner| inner.is::<Error>()) {
                return error;
            }
            let cause = match error.kind() {
                io::ErrorKind::UnexpectedEof => format!("the {} data is truncated", self.layer),
                _ => format!("the {} data is corrupt or truncated ({error})", self.layer),
            };
            io::Error::other(Error::new(ErrorKind::Corrupt, cause))
        })?;
        let len = decoded.read(buffer)?;
        self.decoder.consume(len);
        Ok(len)
    }
}

/// UTF-16 read as UTF-8.
struct Utf16<R> {
    source: R,
    /// Gone once the stream has ended or failed.
    decoder: Option<Decoder>,
    decoded: Cursor<Vec<u8>>,
    malformed: bool,
}

impl<R: BufRead> Utf16<R> {
    fn new(encoding: &'static Encoding, source: R) -> Self {
        let decoder = Some(encoding.new_decoder_with_bom_removal());
        Self { source, decoder, decoded: Cursor::default(), malformed: false }
    }
}

impl<R: BufRead> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() {
            let Some(decoder) = &mut self.decoder else {
                return if self.malformed {
                    Err(io::Error::other("half a character"))
                } else {
                    Ok(0)
                };
            };
            let source = self.source.fill_buf()?;
            let last = source.is_empty();
            self.decoded.set_position(0);
            let decoded = self.decoded.get_mut();
            decoded.resize(2 * source.len() + 8, 0);
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(source, decoded, last);
            decoded.truncate(written);
            self.source.consume(read);
            self.malformed = matches!(result, DecoderResult::Malformed(..));
            if last || self.malformed {
                self.decoder = None;
            }
        }
        self.decoded.read(buffer)
    }
}
