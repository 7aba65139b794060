//! Where the triangles of a list go.

use std::io;

use dynpipe_formats::write::{Field, RowFormat, Table};
use dynpipe_formats::{Name, Naming};

use crate::encoder::Encoder;
use crate::graph::VertexNames;

pub(super) trait List {
    /// Gives a format, if lanes are to [render] the triangles.
    fn begin(&mut self, _: Naming) -> io::Result<Option<RowFormat>> {
        Ok(None)
    }

    /// Takes some triangles by id, and what they have been rendered as.
    fn take(
        &mut self,
        triangles: &[[u32; 3]],
        text: &[u8],
        names: &VertexNames,
        encoder: &mut Encoder<'_, '_>,
    ) -> io::Result<()>;

    fn end(&mut self, _: &mut Encoder<'_, '_>) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct Each<F>(pub(super) F);

impl<F: FnMut([Name<'_>; 3]) -> io::Result<()>> List for Each<F> {
    fn take(
        &mut self,
        triangles: &[[u32; 3]],
        _: &[u8],
        names: &VertexNames,
        _: &mut Encoder<'_, '_>,
    ) -> io::Result<()> {
        triangles.iter().try_for_each(|&ids| self.0(corners(ids, names)))
    }
}

impl List for &mut Table<'_> {
    fn begin(&mut self, naming: Naming) -> io::Result<Option<RowFormat>> {
        Table::begin(self, &["a", "b", "c"].map(Field::Name), naming).map(Some)
    }

    fn take(
        &mut self,
        _: &[[u32; 3]],
        text: &[u8],
        _: &VertexNames,
        encoder: &mut Encoder<'_, '_>,
    ) -> io::Result<()> {
        encoder.write(self, text)
    }

    fn end(&mut self, encoder: &mut Encoder<'_, '_>) -> io::Result<()> {
        encoder.end(self)
    }
}

pub(super) fn render(
    format: Option<&RowFormat>,
    triangles: &[[u32; 3]],
    names: &VertexNames,
) -> Vec<u8> {
    let Some(format) = format else { return Vec::new() };
    let mut text = Vec::with_capacity(24 * triangles.len());
    for [a, b, c] in triangles.iter().map(|&ids| corners(ids, names)) {
        format.row(&mut text).name(a).name(b).name(c).end();
    }
    text
}

#[inline]
fn corners(ids: [u32; 3], names: &VertexNames) -> [Name<'_>; 3] {
    let mut corners = ids.map(|id| names.name(id));
    corners.sort_unstable();
    corners
}
