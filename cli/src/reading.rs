//! The flags that say what the graph is and how to read it.

use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::{Error, Graph};
use dynpipe_formats::{Flags, Input, Options};

use crate::failure::Failure;
use crate::source::{self, Origins};
use crate::stdin::StdinUse;

/// The options for a graph that is read with this use of standard input.
pub(crate) fn options(flags: &Flags, stdin: StdinUse) -> Result<Options, Failure> {
    if stdin != StdinUse::None && flags.vertex_list().is_some_and(|path| path == *"/dev/stdin") {
        let cause = "the graph and --vertices cannot both be standard input";
        return Err(Failure::WrongCall(cause.into()));
    }
    Ok(flags.options())
}

/// The FILE arguments of a graph job, and how to read them.
#[derive(Args)]
pub(crate) struct GraphFiles {
    /// Graph files or folders, which together are one graph; none, or -, is standard input
    #[arg(value_name = "FILE", help_heading = "Arguments")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    reading: Flags,
}

impl GraphFiles {
    pub(crate) fn inputs(&self) -> Vec<Input<'static>> {
        source::inputs(&self.files)
    }

    pub(crate) fn options(&self) -> Result<Options, Failure> {
        options(&self.reading, source::stdin_use(&self.files))
    }

    pub(crate) fn open(&self, options: &Options) -> Result<Graph<'static>, Error> {
        Graph::read(self.inputs(), options)
    }

    pub(crate) fn origins(&self, graph: &Graph<'_>) -> Origins {
        Origins { files: graph.files().to_vec(), stdin: source::stdin_use(&self.files) }
    }
}
