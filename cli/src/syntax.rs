//! The flags on how to split lines, which graphs and updates share.

use clap::Args;
use dynpipe_formats::Options;

#[derive(Args)]
#[command(next_help_heading = "Reading (detected unless given)")]
pub(crate) struct Syntax {
    /// The character between fields, or `tab` or `space`
    #[arg(long, value_name = "CHAR", value_parser = parse_byte)]
    delimiter: Option<u8>,

    /// The character that takes away the meaning of the next one, such as \
    #[arg(long, value_name = "CHAR", value_parser = parse_byte)]
    escape: Option<u8>,

    /// The first row names the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,

    /// The first row is data
    #[arg(long)]
    no_header: bool,

    /// Go on past malformed lines, and report how many there were
    #[arg(long)]
    skip_bad_lines: bool,
}

impl Syntax {
    pub(crate) fn options(&self) -> Options {
        let options = Options::default().skip_bad_lines(self.skip_bad_lines);
        let options = self.delimiter.into_iter().fold(options, Options::delimiter);
        let options = self.escape.into_iter().fold(options, Options::escape);
        let header = (self.header || self.no_header).then_some(self.header);
        header.into_iter().fold(options, Options::header)
    }
}

fn parse_byte(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character, `tab` or `space`"),
    }
}
