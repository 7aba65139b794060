//! Handing each pipe of a chain what it begins with, in order.

use std::iter::Enumerate;
use std::sync::Arc;
use std::vec;

use super::restoring::Restoring;
use super::sides::{Attach, BoxedSide};
use crate::ends::control::Control;
use crate::error::PipeLabel;
use crate::link::ring::LinkSettings;
use crate::model::tally::Tally;
use crate::segment::side::SideLinks;

/// What one pipe begins with.
#[derive(Default)]
pub(in crate::pipeline) struct Start<'a> {
    pub(in crate::pipeline) name: Option<Arc<str>>,
    pub(in crate::pipeline) state: Option<Restoring<'a>>,
    /// For each of its steps that make watermarks, the last one.
    pub(in crate::pipeline) watermarks: Vec<Option<i64>>,
    pub(in crate::pipeline) sides: Vec<BoxedSide<'a>>,
}

pub(in crate::pipeline) struct Starts<'a> {
    rest: Enumerate<vec::IntoIter<Start<'a>>>,
    pub(in crate::pipeline) tally: Arc<Tally>,
    /// The side outputs so far, and whether they have no limit until they are first read.
    sides: Vec<Attach<'a>>,
    waits_for_readers: bool,
}

impl<'a> Starts<'a> {
    pub(in crate::pipeline) fn new(
        pipes: Vec<Start<'a>>,
        tally: Arc<Tally>,
        waits_for_readers: bool,
    ) -> Self {
        Self { rest: pipes.into_iter().enumerate(), tally, sides: Vec::new(), waits_for_readers }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest.len() == 0
    }

    pub(in crate::pipeline) fn next(&mut self, default_name: &Arc<str>) -> (PipeLabel, Start<'a>) {
        let (pipe, mut start) = self.rest.next().expect("the pipes were counted");
        let name = start.name.take().unwrap_or_else(|| Arc::clone(default_name));
        (PipeLabel { pipe, lane: None, name }, start)
    }

    pub(super) fn connect(
        &mut self,
        sides: Vec<BoxedSide<'a>>,
        links: &LinkSettings,
    ) -> SideLinks<'a> {
        let connect = |side: BoxedSide<'a>| {
            let (link, attach) =
                side.connect(self.sides.len(), links, &self.tally, self.waits_for_readers);
            self.sides.push(attach);
            link
        };
        SideLinks(sides.into_iter().map(connect).collect())
    }

    /// Only now do their readers learn of the run, so one that could not start has changed nothing.
    pub(in crate::pipeline) fn attach_sides(self, control: Option<&Control>) {
        self.tally.readers.iter().for_each(|readers| readers.succeed());
        self.sides.into_iter().for_each(|attach| attach(control.cloned()));
    }
}
