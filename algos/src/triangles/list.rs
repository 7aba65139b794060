//! Where the triangles of a list go.

use std::io::{self, Write};
use std::sync::Arc;

use dynpipe_formats::Name;

use crate::graph::VertexNames;

type Listener<'q> = Box<dyn FnMut([Name<'_>; 3]) -> io::Result<()> + 'q>;
pub(super) type Renderer<'q> = Arc<dyn Fn([Name<'_>; 3], &mut Vec<u8>) + Send + Sync + 'q>;

pub(super) enum List<'q> {
    Each(Listener<'q>),
    Text(Box<dyn Write + 'q>, Renderer<'q>),
}

impl<'q> List<'q> {
    pub(super) fn renderer(&self) -> Option<Renderer<'q>> {
        if let Self::Text(_, renderer) = self { Some(Arc::clone(renderer)) } else { None }
    }

    /// Takes some triangles, by id. A lane may have [rendered](render) them as `text` already.
    pub(super) fn take(
        &mut self,
        triangles: &[[u32; 3]],
        text: Option<Vec<u8>>,
        names: &VertexNames,
    ) -> io::Result<()> {
        match self {
            Self::Each(take) => triangles.iter().try_for_each(|&ids| take(corners(ids, names))),
            Self::Text(output, renderer) => {
                output.write_all(&text.unwrap_or_else(|| render(renderer, triangles, names)))
            }
        }
    }
}

pub(super) fn render(
    renderer: &Renderer<'_>,
    triangles: &[[u32; 3]],
    names: &VertexNames,
) -> Vec<u8> {
    let mut text = Vec::with_capacity(24 * triangles.len());
    triangles.iter().for_each(|&ids| renderer(corners(ids, names), &mut text));
    text
}

#[inline]
fn corners(ids: [u32; 3], names: &VertexNames) -> [Name<'_>; 3] {
    let mut corners = ids.map(|id| names.name(id));
    corners.sort_unstable();
    corners
}
