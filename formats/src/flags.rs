//! The reading options as flags of a command line.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::{Column, Condition, Format, Options};

/// The flags of the `dynpipe` command that say how to read a graph, for any program that uses clap.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Reading (detected unless given)", about = None, long_about = None)]
pub struct Flags {
    /// The format of every file
    #[arg(long, value_parser = format_parser())]
    format: Option<Format>,

    /// The source and target columns, by name or by number from 1; a+b names an end by two columns
    #[arg(long, value_name = "A,B", value_parser = parse_columns)]
    columns: Option<(Column, Column)>,

    /// Take only the rows that pass as edges, such as 'score>=0.9' or 'kind=call' (repeatable)
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<Condition>,

    /// The two columns are separate sets of vertices: customer 7 is not device 7
    #[arg(long)]
    bipartite: bool,

    /// A list or table of vertices, so that those without edges are counted and labelled
    #[arg(long, value_name = "FILE")]
    vertices: Option<PathBuf>,

    /// The column of --vertices that holds the names
    #[arg(long, value_name = "COLUMN", requires = "vertices")]
    vertex_column: Option<Column>,

    /// A missing value (repeatable); a row with one gives only its other vertex
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    null: Vec<String>,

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

impl Flags {
    /// The options that they ask for.
    pub fn options(&self) -> Options {
        let header = (self.header || self.no_header).then_some(self.header);
        let options =
            Options::default().bipartite(self.bipartite).skip_bad_lines(self.skip_bad_lines);
        let options = self.format.into_iter().fold(options, Options::format);
        let options = self.delimiter.into_iter().fold(options, Options::delimiter);
        let options = self.escape.into_iter().fold(options, Options::escape);
        let options = header.into_iter().fold(options, Options::header);
        let options = self.null.iter().fold(options, Options::null);
        let options = self.conditions.iter().cloned().fold(options, Options::condition);
        let options = self.vertex_list().into_iter().fold(options, Options::vertices);
        let options = self.vertex_column.iter().cloned().fold(options, Options::vertex_column);
        self.columns.iter().cloned().fold(options, |options, (a, b)| options.columns(a, b))
    }

    /// The flags that decide what a row means. They may be stored, so their spelling
    /// does not change. `--skip-bad-lines` is left out, so that it can be added after a bad line.
    pub fn describe(&self) -> Vec<String> {
        let byte = |flag: &str, byte: Option<u8>| {
            byte.map(|byte| format!("{flag} {}", byte.escape_ascii()))
        };
        let switches = [
            ("--bipartite", self.bipartite),
            ("--header", self.header),
            ("--no-header", self.no_header),
        ];
        let mut flags = Vec::from_iter(self.format.map(|format| format!("--format {format}")));
        flags.extend(
            self.columns.iter().map(|(source, target)| format!("--columns {source},{target}")),
        );
        flags.extend(self.conditions.iter().map(|condition| format!("--where {condition}")));
        flags.extend(self.vertices.iter().map(|_| "--vertices".into()));
        flags.extend(self.vertex_column.iter().map(|column| format!("--vertex-column {column}")));
        flags.extend(self.null.iter().map(|null| format!("--null '{null}'")));
        flags.extend(
            byte("--delimiter", self.delimiter).into_iter().chain(byte("--escape", self.escape)),
        );
        flags.extend(
            switches.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.into()),
        );
        flags
    }

    /// The file of `--vertices`, where `-` has become `/dev/stdin`.
    pub fn vertex_list(&self) -> Option<PathBuf> {
        self.vertices
            .as_ref()
            .map(|path| if path == "-" { "/dev/stdin".into() } else { path.clone() })
    }
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let names = Format::ALL.iter().map(|format| format.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Format>())
}

fn parse_columns(text: &str) -> Result<(Column, Column), String> {
    let [source, target] = text.split(',').collect::<Vec<_>>()[..] else {
        return Err("expected two columns, such as 1,3 or from,to".into());
    };
    let parse = |column: &str| column.parse::<Column>().map_err(|error| error.to_string());
    Ok((parse(source)?, parse(target)?))
}

fn parse_byte(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character, `tab` or `space`"),
    }
}
