//! Peels compression and an encoding off a stream, going by its first bytes.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use bzip2::bufread::MultiBzDecoder;
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::syntax::BOM;
use crate::{Error, ErrorKind};

pub(crate) type Stream<'a> = Box<dyn Read + Send + 'a>;

/// A stream whose reads are calls of a function.
pub(super) fn from_fn<'a>(
    read: impl FnMut(&mut [u8]) -> io::Result<usize> + Send + 'a,
) -> Stream<'a> {
    struct FromFn<F>(F);
    impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for FromFn<F> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0(buffer)
        }
    }
    Box::new(FromFn(read))
}

const BUFFER_BYTES: usize = 64 << 10;
/// A download may be compressed twice, but an archive can also hold itself.
const MAX_LAYERS: usize = 4;

pub(crate) struct Decoded<'a> {
    pub text: Stream<'a>,
    /// If the stream holds the text as it is, how many bytes come before that.
    pub start: Option<u64>,
    pub was_encoded: bool,
}

/// `encoding` is that of text without a byte order mark.
pub(crate) fn decode<'a>(
    mut stream: Stream<'a>,
    encoding: Option<&'static Encoding>,
) -> io::Result<Decoded<'a>> {
    for layer in 0..MAX_LAYERS {
        let head = read_head(&mut stream);
        let marked = Encoding::for_bom(&head).map(|(it, _)| it);
        let encoding = marked.or(encoding).or_else(|| declared_by_xml(&head));
        // The mark of UTF-32 starts like that of UTF-16.
        let encoding = encoding.filter(|&it| it != UTF_8 && !head.starts_with(b"\xff\xfe\0\0"));
        // `BZh9` could be a name, so the magic of a block or of the stream's end must follow.
        let follows = |magic: &[u8]| head.iter().skip(4).zip(magic).all(|(a, b)| a == b);
        let bom = if head.starts_with(BOM) { BOM.len() } else { 0 };
        let whole = Cursor::new(head[bom..].to_vec()).chain(stream);
        let buffered = |whole| BufReader::with_capacity(BUFFER_BYTES, whole);
        stream = match head[..] {
            [0x1f, 0x8b, ..] => blame("gzip", MultiGzDecoder::new(buffered(whole))),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let mut decoder = zstd::Decoder::with_buffer(buffered(whole))?;
                // The most that `zstd --long` writes. The decoder takes only what a file needs.
                decoder.window_log_max(if cfg!(target_pointer_width = "64") { 31 } else { 30 })?;
                blame("zstd", decoder)
            }
            [b'B', b'Z', b'h', b'1'..=b'9', ..]
                if follows(b"1AY&SY") || follows(b"\x17rE8P\x90") =>
            {
                blame("bzip2", MultiBzDecoder::new(buffered(whole)))
            }
            _ if encoding.is_none() => {
                let start = (layer == 0).then_some(bom as u64);
                return Ok(Decoded { text: Box::new(whole), start, was_encoded: false });
            }
            _ => {
                let text = DecodeReaderBytesBuilder::new().encoding(encoding).build(whole);
                return Ok(Decoded { text: Box::new(text), start: None, was_encoded: true });
            }
        };
    }
    let cause = "archives are nested too deeply; unpack the file first";
    Err(io::Error::other(Error::unsupported(cause)))
}

/// The first bytes, but none past a line end, since a stream may pause there. No magic has one.
fn read_head(stream: &mut Stream<'_>) -> Vec<u8> {
    let (mut head, mut len) = (vec![0; 128], 0);
    while len < head.len() && !head[..len].iter().any(|byte| b"\n\r".contains(byte)) {
        match stream.read(&mut head[len..]).map_err(Error::io) {
            Ok(more @ 1..) => len += more,
            end => {
                // A terminal would wait for more if asked again. A failure comes after these bytes, which an
                // interrupted reading must save.
                *stream = from_fn(move |_| end.clone().map_err(io::Error::other));
                break;
            }
        }
    }
    head.truncate(len);
    head
}

fn declared_by_xml(head: &[u8]) -> Option<&'static Encoding> {
    let declaration = head.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let rest = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    let label = rest.split(|byte| b"\"'".contains(byte)).nth(1)?;
    // What is legible as it stands is no UTF-16, whatever it says.
    Some(Encoding::for_label(label)?.output_encoding())
}

/// Words a decoder's own errors, and lets those from below pass.
pub(super) fn blame<'a>(layer: &'static str, decoder: impl Read + Send + 'a) -> Stream<'a> {
    let corrupt = |cause| io::Error::other(Error::new(ErrorKind::Corrupt, cause));
    let reword = move |error: io::Error| match error.kind() {
        _ if error.get_ref().is_some_and(|inner| inner.is::<Error>()) => error,
        io::ErrorKind::UnexpectedEof => corrupt(format!("the {layer} data is truncated")),
        _ => corrupt(format!("the {layer} data is corrupt or truncated ({error})")),
    };
    // A decoder that fails drops the output of that call, so all calls ask for the same amount, and
    // the line of the failure does not depend on the block size.
    let mut decoder = BufReader::with_capacity(BUFFER_BYTES, decoder);
    from_fn(move |buffer| {
        let len = decoder.fill_buf().map_err(reword)?.read(buffer)?;
        decoder.consume(len);
        Ok(len)
    })
}
