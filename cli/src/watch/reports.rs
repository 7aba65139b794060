//! Reports as lines of JSON, CSV or TSV, on standard output or at the end of a file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use dynpipe_algos::live::{Report, ReportSink};
use dynpipe_formats::write::TableFormat;
use jiff::Timestamp;

use super::Subject;
use crate::failure::{Failure, in_file};
use crate::output::Output;

/// So many of its last bytes tell whether a file is still the one that a state was saved with.
const TAIL_BYTES: u64 = 128;

pub(super) struct Reports {
    out: BufWriter<Output>,
    /// For reading back and cutting off, if the output is a regular file.
    file: Option<File>,
    /// None for JSON.
    delimiter: Option<char>,
    /// Those of the figures, which the time may follow.
    keys: &'static [&'static str],
    has_times: bool,
    /// Whether the next report is the first of this run.
    is_starting: bool,
}

/// The delimiter that a file's name asks for, or none for JSON lines.
pub(super) fn delimiter_for(path: &Path) -> Result<Option<char>, Failure> {
    let name = path.to_string_lossy().to_ascii_lowercase();
    match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("csv") => Ok(Some(',')),
        Some("tsv") => Ok(Some('\t')),
        Some("jsonl" | "ndjson" | "json") => Ok(None),
        _ if TableFormat::of_name(&name).is_ok_and(|it| it == TableFormat::default()) => Ok(None),
        _ => Err(Failure::WrongCall(format!(
            "{}: reports are appended as .jsonl, .csv or .tsv, and not compressed",
            path.display()
        ))),
    }
}

impl Reports {
    pub(super) fn new(
        output: Output,
        delimiter: Option<char>,
        subject: Subject,
        has_times: bool,
    ) -> io::Result<Self> {
        let keys: &[_] = match subject {
            Subject::Triangles => &["updates", "vertices", "triangles"],
            Subject::Components => &["updates", "vertices", "components"],
            Subject::Forest => &["updates", "vertices", "components", "forest_edges", "weight"],
        };
        let file = output.appended_file()?;
        let reports = Self {
            out: BufWriter::new(output),
            file,
            delimiter,
            keys,
            has_times,
            is_starting: true,
        };
        reports.check_first_line().map(|()| reports)
    }

    fn header(&self, delimiter: char) -> String {
        let keys = self.keys.iter().copied().chain(self.has_times.then_some("time"));
        Vec::from_iter(keys).join(&delimiter.to_string())
    }

    /// Rows under another header would be taken for other figures, and a file without reports may be an input.
    fn check_first_line(&self) -> io::Result<()> {
        const JSON_START: &[u8] = br#"{"updates":"#;
        let (Some(file), mut line) = (&self.file, Vec::new()) else { return Ok(()) };
        BufReader::new(file.take(TAIL_BYTES)).read_until(b'\n', &mut line)?;
        let found = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii_end();
        let expected = match self.delimiter.map(|delimiter| self.header(delimiter)) {
            _ if !line.ends_with(b"\n") && found.is_empty() => return Ok(()),
            Some(header) if found == header.as_bytes() => return Ok(()),
            Some(header) => format!("the header of these reports, `{header}`"),
            // A crash may have cut the first one short.
            None if found.iter().zip(JSON_START).all(|(a, b)| a == b) => return Ok(()),
            None => "a report".into(),
        };
        let cause = format!("this does not start with {expected}; give --reports another file");
        Err(in_file(self.out.get_ref().name(), io::Error::other(cause)))
    }

    /// Writes the header of a new table, or ends a last line that a crash has cut short.
    fn start(&mut self) -> io::Result<()> {
        match (self.tail(self.len()?)?.last(), self.delimiter) {
            (None, Some(d)) => writeln!(self.out, "{}", self.header(d)),
            (None | Some(b'\n'), _) => Ok(()),
            _ => writeln!(self.out),
        }
    }

    fn len(&self) -> io::Result<u64> {
        self.file.as_ref().map_or(Ok(0), |file| Ok(file.metadata()?.len()))
    }

    fn tail(&self, end: u64) -> io::Result<Vec<u8>> {
        let mut tail = vec![0; end.min(TAIL_BYTES) as usize];
        if let Some(mut file) = self.file.as_ref() {
            file.seek(SeekFrom::Start(end.saturating_sub(TAIL_BYTES)))?;
            file.read_exact(&mut tail)?;
        }
        Ok(tail)
    }

    /// Whether a line is a header or a report of this job, or the start of one.
    fn is_own(&self, line: &[u8]) -> bool {
        let mut words = line.split(|&byte| !byte.is_ascii_lowercase() && byte != b'_');
        // The `e` is that of an exponent.
        let known = || self.keys.iter().chain(&["time", "null", "e"]);
        words.all(|word| known().any(|known| known.as_bytes().starts_with(word)))
    }
}

impl ReportSink for Reports {
    fn report(&mut self, report: Report) -> io::Result<()> {
        let Report { updates, vertices, count, time, .. } = report;
        if report.weight().is_some_and(f64::is_infinite) {
            return Err(io::Error::other("the sum of the forest's weights is too large"));
        }
        if std::mem::take(&mut self.is_starting) {
            self.start()?;
        }
        let time = time
            .map(|nanos| Timestamp::from_nanosecond(nanos.into()))
            .transpose()
            .map_err(io::Error::other)?;
        let (out, key) = (&mut self.out, self.keys[2]);
        match self.delimiter {
            None => write!(out, r#"{{"updates":{updates},"vertices":{vertices},"{key}":{count}"#)?,
            Some(d) => write!(out, "{updates}{d}{vertices}{d}{count}")?,
        }
        if let Some(edges) = report.forest_edges() {
            match self.delimiter {
                None => write!(out, r#","forest_edges":{edges},"weight":"#)?,
                Some(d) => write!(out, "{d}{edges}{d}")?,
            }
            match report.whole_weight() {
                Some(whole) => write!(out, "{whole}")?,
                None => serde_json::to_writer(&mut *out, &report.weight())?,
            }
        }
        match (self.delimiter, time, self.has_times) {
            (None, Some(time), _) => writeln!(out, r#","time":"{time}"}}"#),
            (None, None, true) => writeln!(out, r#","time":null}}"#),
            (None, None, false) => writeln!(out, "}}"),
            (Some(d), Some(time), _) => writeln!(out, "{d}{time}"),
            (Some(d), None, true) => writeln!(out, "{d}"),
            (Some(_), None, false) => writeln!(out),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// The file's length, and its last bytes.
    fn commit(&mut self) -> io::Result<Vec<u8>> {
        self.out.flush()?;
        self.file.iter().try_for_each(File::sync_data)?;
        let len = self.len()?;
        Ok([&len.to_le_bytes()[..], &self.tail(len)?].concat())
    }

    fn rewind(&mut self, commit: &[u8]) -> io::Result<()> {
        let (Some(file), Some((len, tail))) = (&self.file, commit.split_first_chunk()) else {
            return Ok(());
        };
        let len = u64::from_le_bytes(*len);
        // Reading the tail leaves the file at the start of what would be cut off.
        let mut later = BufReader::new(file).split(b'\n');
        let cause = if !self.tail(len).is_ok_and(|found| found == tail) {
            "this lacks reports that it had when the state was saved; put it back, or start a new state"
        } else if !later.all(|line| line.is_ok_and(|line| self.is_own(&line))) {
            "something else has been added to this since the state was saved; move that away"
        } else {
            return file.set_len(len);
        };
        Err(in_file(self.out.get_ref().name(), io::Error::other(cause)))
    }
}
