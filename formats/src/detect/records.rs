//! Lays out the formats that have named columns but no lines: Parquet, tables in memory, GraphML and GML.

use super::Detection;
use super::selection::Columns;
use crate::layout::{Body, Records};
use crate::{Column, Error, ErrorKind, Format};

/// The attributes of edges are their columns, after the source and the target.
pub(super) fn markup(detection: &mut Detection<'_, '_>, format: Format) -> Result<(), Error> {
    let (options, line) = (detection.options, detection.source.line_number());
    detection.layout.report.format = format;
    if options.bipartite {
        let cause =
            format!("--bipartite does not apply to {format}, which has one set of vertices");
        return Err(Error::new(ErrorKind::Options, cause));
    }
    if options.columns.is_some() {
        detection.warn(line, &format!("--columns does not apply to {format}"));
    }
    let mut names = vec![b"source".to_vec(), b"target".to_vec()];
    let weight = Column::Name("weight".into());
    let guessed = (options.weighted && options.weight_column.is_none()).then_some(&weight);
    for column in options.attribute_columns().chain(guessed) {
        let Column::Name(name) = column else {
            let cause = format!("the attributes of {format} have names, and no numbers");
            return Err(Error::new(ErrorKind::Mismatch, cause));
        };
        if !names.iter().any(|known| known.eq_ignore_ascii_case(name.as_bytes())) {
            names.push(name.clone().into_bytes());
        }
    }
    let shown = format!("this is {format}");
    let columns = Columns { names: &names, shift: 0, width: names.len(), shown, line: None };
    let selection = columns.select([vec![0], vec![1]], options)?;
    if detection.source.peek_line()?.is_some() {
        detection.layout.body = Body::Records(Records { selection, names });
    }
    Ok(())
}

impl super::Detector {
    /// Lays out a Parquet file, or a table in memory, with columns of these names.
    pub(crate) fn typed_columns(
        &mut self,
        (name, options): (&str, &crate::Options),
        (format, names): (Format, Vec<Vec<u8>>),
        lists_vertices: bool,
    ) -> Result<crate::layout::Layout, Error> {
        let source = &mut crate::stream::Source::new(Box::new(std::io::empty()));
        let start = super::Start { name, source, options, header_line: None };
        let mut detection =
            if lists_vertices { self.top_of_vertex_list(start) } else { Detection::new(start) };
        detection.layout.report.format = format;
        let shown = names.iter().take(24).map(|name| crate::syntax::excerpt(name));
        let shown = format!("the columns are `{}`", shown.collect::<Vec<_>>().join(","));
        let columns = Columns { names: &names, shift: 0, width: names.len(), shown, line: None };
        let mut selection;
        if lists_vertices {
            selection = super::vertices::select(&mut detection, &columns)?;
        } else {
            selection = columns.select(columns.ends(options)?, options)?;
            detection.find_operation(&mut selection, &columns, &[]);
            detection.check_id_spaces(&selection, &columns, &[], false);
            detection.report_columns(&selection, Some(&columns));
        }
        if let Some(absent) = selection.all_columns().find(|&column| column >= names.len()) {
            let cause = format!("there is no column {}", absent + 1);
            return Err(columns.refuse(ErrorKind::Mismatch, &cause));
        }
        detection.layout.body = Body::Records(Records { selection, names });
        self.finish(detection)
    }
}
