//! The reading options as flags of a command line.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::options::{parse_byte, parse_columns};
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
    /// The two columns are one set of vertices, whatever the header suggests
    #[arg(long, conflicts_with = "bipartite")]
    no_bipartite: bool,
    /// Every cell is a name as it is spelled: NA, -1, 007 and 7.0 are four vertices
    #[arg(long)]
    exact_names: bool,
    /// A list or table of vertices, so that those without edges are counted and labelled
    #[arg(long, value_name = "FILE")]
    vertices: Option<PathBuf>,
    /// The column of --vertices that holds the names
    #[arg(long, value_name = "COLUMN", requires = "vertices")]
    vertex_column: Option<Column>,
    /// The side of a bipartite graph that --vertices lists
    #[arg(long, value_name = "SIDE", requires = "vertices", value_parser = ["left", "right"])]
    vertex_side: Option<String>,
    /// A missing value (repeatable); a row with one gives only its other vertex
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    null: Vec<String>,
    /// The character between fields, or `tab` or `space`
    #[arg(long, value_name = "CHAR", value_parser = parse_byte)]
    delimiter: Option<u8>,
    /// The character that takes away the meaning of the next one, such as \
    #[arg(long, value_name = "CHAR", value_parser = parse_byte)]
    escape: Option<u8>,
    /// The encoding of text that has no byte order mark, such as utf-16le or shift_jis
    #[arg(long, value_name = "LABEL", value_parser = parse_encoding)]
    encoding: Option<String>,
    /// What stands before the fraction of a number
    #[arg(long, value_name = "MARK", value_parser = ["point", "comma"])]
    decimal_mark: Option<String>,
    /// What a 0 off the diagonal of a matrix is, where weights are used
    #[arg(long, value_parser = ["edges", "gaps"])]
    zeros: Option<String>,
    /// The input may have fewer rows than its comment states, as after `head`
    #[arg(long)]
    partial: bool,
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
        let Self { partial, skip_bad_lines, .. } = *self;
        let (conditions, vertices) = (self.conditions.clone(), self.vertex_list());
        let mut all =
            Options { conditions, vertices, partial, skip_bad_lines, ..Default::default() };
        for (name, value) in self.settings() {
            let setting = format!("{name}={}", value.unwrap_or_default());
            all = all.set(&setting).expect("clap has checked it");
        }
        all
    }

    /// The flags that decide what a row means. They may be stored, so their spelling and order do not change.
    /// `--skip-bad-lines` and `--partial` are left out, so that they can be added after a refusal.
    pub fn describe(&self) -> Vec<String> {
        let mut flags = Vec::from_iter(self.settings().into_iter().map(|setting| match setting {
            (name, None) => format!("--{name}"),
            ("null", Some(text)) => format!("--null '{text}'"),
            (name @ ("delimiter" | "escape"), Some(byte)) => {
                format!("--{name} {}", byte.as_bytes().escape_ascii())
            }
            (name, Some(value)) => format!("--{name} {value}"),
        }));
        let conditions = self.conditions.iter().map(|condition| format!("--where {condition}"));
        let at = usize::from(self.format.is_some()) + usize::from(self.columns.is_some());
        flags.splice(at..at, conditions.chain(self.vertices.iter().map(|_| "--vertices".into())));
        flags
    }

    fn settings(&self) -> Vec<(&'static str, Option<String>)> {
        let character = |byte: Option<u8>| byte.map(|byte| char::from(byte).to_string());
        let mut values = vec![
            ("format", self.format.map(|it| it.to_string())),
            ("columns", self.columns.as_ref().map(|(source, target)| format!("{source},{target}"))),
            ("vertex-column", self.vertex_column.as_ref().map(Column::to_string)),
        ];
        values.extend(self.null.iter().map(|text| ("null", Some(text.clone()))));
        values.extend([
            ("delimiter", character(self.delimiter)),
            ("escape", character(self.escape)),
            ("encoding", self.encoding.clone()),
            ("decimal-mark", self.decimal_mark.clone()),
            ("zeros", self.zeros.clone()),
            ("vertex-side", self.vertex_side.clone()),
        ]);
        values.retain(|(_, value)| value.is_some());
        let switches = [
            ("bipartite", self.bipartite),
            ("header", self.header),
            ("no-header", self.no_header),
            ("no-bipartite", self.no_bipartite),
            ("exact-names", self.exact_names),
        ];
        values.extend(switches.into_iter().filter(|it| it.1).map(|(name, _)| (name, None)));
        values
    }

    /// The file of `--vertices`, where `-` has become `/dev/stdin`.
    pub fn vertex_list(&self) -> Option<PathBuf> {
        self.vertices.clone().map(|path| if path == *"-" { "/dev/stdin".into() } else { path })
    }
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let names = Format::ALL.iter().map(|format| format.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Format>())
}

fn parse_encoding(label: &str) -> Result<String, &'static str> {
    let known = Options::default().set(&format!("encoding={label}"));
    known.map(|_| label.into()).or(Err("expected a label such as utf-16le, latin1 or shift_jis"))
}
