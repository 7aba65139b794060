//! The flags that say what the graph is and how to read it.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use dynpipe_algos::Graph;
use dynpipe_formats::{Column, Format, Input, Options};

use crate::failure::Failure;
use crate::syntax::Syntax;

const FORMATS: [&str; 7] = ["edges", "csv", "tsv", "mtx", "dimacs", "metis", "pajek"];

#[derive(Args)]
#[command(next_help_heading = "Reading (detected unless given)")]
pub(crate) struct Reading {
    /// Graph files or folders, which together are one graph; none, or -, is standard input
    #[arg(value_name = "FILE", help_heading = "Arguments")]
    files: Vec<PathBuf>,

    /// The format of every file
    #[arg(long, value_parser = PossibleValuesParser::new(FORMATS).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,

    /// The source and target columns, by name or by number from 1
    #[arg(long, value_name = "A,B", value_parser = parse_columns)]
    columns: Option<(Column, Column)>,

    /// The two columns are separate sets of vertices: customer 7 is not device 7
    #[arg(long)]
    bipartite: bool,

    /// More vertices, one a line, so that those without edges are counted and labelled
    #[arg(long, value_name = "FILE")]
    vertices: Option<PathBuf>,

    /// A missing value (repeatable); a row with one gives only its other vertex
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    null: Vec<String>,

    #[command(flatten)]
    syntax: Syntax,
}

impl Reading {
    pub(crate) fn graph(&self) -> Result<Graph<'static>, Failure> {
        Ok(Graph::read(self.inputs(), &self.options())?)
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = Input<'static>> {
        sources(&self.files).map(|path| path.map_or_else(Input::stdin, Input::path))
    }

    pub(crate) fn options(&self) -> Options {
        let options = self.syntax.options().bipartite(self.bipartite);
        let options = self.null.iter().fold(options, Options::null);
        let options = self.format.into_iter().fold(options, Options::format);
        let options = self.vertices.iter().fold(options, Options::vertices);
        match self.columns.clone() {
            Some((source, target)) => options.columns(source, target),
            None => options,
        }
    }

    pub(crate) fn reads_stdin(&self) -> bool {
        sources(&self.files).any(|path| path.is_none())
    }
}

/// The path of each input that the FILE arguments name, or none for standard input.
pub(crate) fn sources(files: &[PathBuf]) -> impl Iterator<Item = Option<&Path>> + Send {
    let named = files.iter().map(|path| (path != "-").then_some(path.as_path()));
    named.chain(files.is_empty().then_some(None))
}

fn parse_columns(text: &str) -> Result<(Column, Column), String> {
    let [source, target] = text.split(',').collect::<Vec<_>>()[..] else {
        return Err("expected two columns, such as 1,3 or from,to".into());
    };
    let parse = |column: &str| column.parse::<Column>().map_err(|error| error.to_string());
    Ok((parse(source)?, parse(target)?))
}
