//! Formats that are not read, known well enough to be refused by name.

use crate::Error;
use crate::syntax::{contains, line_at, lines, trim, words};

pub(super) const MAGIC_BYTES: usize = 512;

const EXPORT: &str = "export the edges as CSV";
const UNPACK: &str = "unpack it first";
const UNPACK_OR_EXPORT: &str = "unpack it, or export the edges as CSV";

/// The offset and bytes of a signature, the format, and what to do about it.
const SIGNATURES: [(usize, &[u8], &str, &str); 13] = [
    (0, b"PK\x03\x04", "a zip archive or an xlsx workbook", UNPACK_OR_EXPORT),
    (0, b"\xd0\xcf\x11\xe0", "an xls workbook", EXPORT),
    (0, b"ARROW1\0", "Arrow", EXPORT),
    (0, b"SQLite format 3\0", "an SQLite database", EXPORT),
    (0, b"\x93NUMPY", "a NumPy array", EXPORT),
    (0, b"\x89HDF", "HDF5", EXPORT),
    (0, b"%PDF-", "PDF", EXPORT),
    (0, b"\xfd7zXZ\0", "an xz archive", UNPACK),
    (0, b"7z\xbc\xaf", "a 7z archive", UNPACK),
    (0, b"\x04\x22\x4d\x18", "an lz4 archive", UNPACK),
    (0, b"\xff\xfe\0\0", "UTF-32", "save it as UTF-8"),
    (257, b"ustar\0", "a tar archive", UNPACK),
    (257, b"ustar  \0", "a tar archive", UNPACK),
];

fn refuse(format: &str, advice: &str) -> Error {
    Error::unsupported(format!("this is {format}, which cannot be read; {advice}"))
}

/// Parquet is read from its end, so a stream will not do.
pub(super) fn parquet_needs_file() -> Error {
    let cause = "Parquet cannot be read from a pipe or an archive; name the file itself";
    Error::unsupported(cause)
}

pub(super) fn without_blanks(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect()
}

pub(super) fn refuse_binary(magic: &[u8]) -> Result<(), Error> {
    for (offset, signature, format, advice) in SIGNATURES {
        if magic.get(offset..).is_some_and(|rest| rest.starts_with(signature)) {
            return Err(refuse(format, advice));
        }
    }
    let is_wide = |high: usize| {
        let mut units = magic.as_chunks::<2>().0.iter().take(8);
        units.all(|unit| unit[high] == 0 && unit[1 - high] >= b'\t')
    };
    let unmarked = Error::ambiguous("this looks like UTF-16 without a byte order mark");
    let nuls = magic.iter().filter(|&&byte| byte == 0).count();
    match magic {
        [b'P', b'A', b'R', b'1', next, ..] if nuls > 0 || *next == 0x15 => {
            Err(parquet_needs_file())
        }
        // A stray NUL further down is a bad line, which may be skipped.
        _ if nuls <= 2 && !line_at(magic, 0).0.contains(&0) => Ok(()),
        _ if is_wide(1) => Err(unmarked.remedy("encoding=utf-16le", "")),
        _ if is_wide(0) => Err(unmarked.remedy("encoding=utf-16be", "")),
        _ => Err(refuse("binary data (it holds NUL bytes)", EXPORT)),
    }
}

/// Refuses the text formats whose first words would otherwise pass for an edge.
pub(super) fn refuse_markup(sample: &[u8], extension: &str) -> Result<(), Error> {
    let start = trim(sample);
    let start = start[..start.len().min(4096)].to_ascii_lowercase();
    let has = |text: &str| contains(&start, text);
    let starts = |text: &str| start.starts_with(text.as_bytes());
    let mut tokens = lines(&start).flat_map(words);
    let (first, second) = (tokens.next().unwrap_or_default(), tokens.next().unwrap_or_default());
    let opens_block =
        second == b"{" || (line_at(&start, 0).0.contains(&b'{') && !has("{'") && !has("{}"));
    let is_json =
        matches!(without_blanks(&start)[..], [b'{', b'"', ..] | [b'[', b'{' | b'[' | b'"', ..]);
    let format = match first {
        [b'<', ..] if has("<gexf") => "GEXF",
        _ if starts("<!doctype") || starts("<html") => "an HTML page",
        _ if starts("<?xml") => "XML",
        b"33d32945" => "a Steiner tree problem",
        b"section" if matches!(second, b"graph" | b"comment") => "a Steiner tree problem",
        b"digraph" | b"graph" | b"strict" | b"digraph{" | b"graph{" if opens_block => {
            "Graphviz DOT"
        }
        _ if is_json => "JSON",
        _ if starts("version https://git-lfs") => {
            return Err(refuse("a Git LFS pointer", "fetch the file with `git lfs pull`"));
        }
        _ if starts("nodedef>") => "GDF",
        b"dl" if second.starts_with(b"n=") => "UCINET DL",
        _ if matches!(extension, "gexf" | "dot" | "gv" | "json" | "tgf") => {
            &format!("a .{extension} file")
        }
        _ => return Ok(()),
    };
    Err(refuse(format, "export the edges as CSV, or pass --format if it is something else"))
}

/// It has row numbers, a row of types, and often only its first rows.
pub(super) fn refuse_tibble(comment: &[u8]) -> Result<(), Error> {
    if comment.starts_with(b"# A tibble:") {
        Err(refuse("a printed tibble", EXPORT))
    } else {
        Ok(())
    }
}
