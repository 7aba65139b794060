//! What a run begins with: its positions, each pipe's state, and the results that it is to skip.

use std::cmp::Ordering;
use std::mem;
use std::sync::Arc;

use super::assembly::Start;
use super::linked::Declared;
use super::matching::{Saved, match_stages};
use super::setup::Setup;
use crate::error::{Error, ErrorKind};
use crate::model::readers::Readers;
use crate::model::saved::Checkpoint;
use crate::model::tally::{Count, Tally};

pub(super) struct Beginning<'a> {
    /// The positions of its inputs.
    pub(super) start: Checkpoint,
    pub(super) pipes: Vec<Start<'a>>,
    pub(super) tally: Tally,
    /// Whether its results may differ from those of the chain that was saved.
    pub(super) is_changed: bool,
}

fn refuse<T>(cause: String) -> Result<T, Error> {
    Err(Error::new(ErrorKind::Checkpoint, cause))
}

/// The count of an output that had so many results at the start.
fn count(output: &str, start: u64, delivered: u64) -> Result<Count, Error> {
    let Some(repeated) = delivered.checked_sub(start) else {
        return refuse(format!(
            "{start} results{output} came before the checkpoint, and only {delivered} were delivered: flush \
             the destination before each save"
        ));
    };
    Ok(Count::new(start, repeated))
}

/// The name and the count of each side output.
fn side_counts(
    chain: &[Declared],
    start: &Checkpoint,
    needs_counts: bool,
) -> Result<Vec<(Arc<str>, Count)>, Error> {
    let (mut counts, mut unnamed) = (Vec::<(Arc<str>, Count)>::new(), 0);
    for wishes in chain.iter().flat_map(|pipe| &pipe.sides).map(|side| side.wishes()) {
        unnamed += usize::from(wishes.name.is_none());
        let name = wishes.name.unwrap_or_else(|| default_name(unnamed).into());
        if counts.iter().any(|(other, _)| *other == name) {
            return Err(Error::new(
                ErrorKind::Setup,
                format!("two side outputs are called `{name}`"),
            ));
        } else if needs_counts && wishes.is_wanted && wishes.delivered.is_none() {
            return refuse(format!(
                "side output `{name}` would repeat results: give `SideOutput::resume` its count"
            ));
        }
        let (output, results) = (format!(" of `{name}`"), start.side_results(&name).unwrap_or(0));
        counts.push((name, count(&output, results, wishes.delivered.unwrap_or(results))?));
    }
    let had =
        (1..).take_while(|&number| start.side_results(&default_name(number)).is_some()).count();
    if had.min(unnamed) > 0 && had != unnamed {
        return refuse(format!(
            "the checkpoint has {had} side outputs without a name, and the chain {unnamed}: name the new ones"
        ));
    }
    Ok(counts)
}

fn default_name(number: usize) -> String {
    format!("side {number}")
}

impl<'a> Beginning<'a> {
    pub(super) fn new(
        chain: Vec<Declared<'a>>,
        inputs: usize,
        setup: &mut Setup,
    ) -> Result<Self, Error> {
        let (is_restored, place) = (setup.restored.is_some(), setup.place.as_ref());
        let mut start = setup.restored.take().unwrap_or_else(|| Checkpoint::empty(inputs));
        let origin = chain.iter().find_map(|pipe| pipe.origin.clone()).filter(|_| !is_restored);
        origin.iter().for_each(|origin| origin.carry_into(&mut start));
        if let Some(position) = place.and_then(|place| place.position) {
            start.inputs = vec![position];
        } else if start.inputs.len() != inputs {
            let had = start.inputs.len();
            return refuse(format!("the checkpoint has {had} inputs, and the chain {inputs}"));
        }
        let version = place.map(|place| place.version);
        if let Some((saved, own)) = start.version().zip(version) {
            start.older_version = match saved.cmp(&own) {
                Ordering::Less => Some(saved),
                Ordering::Equal => None,
                Ordering::Greater => {
                    return refuse(format!("version {saved} saved the checkpoint"));
                }
            };
        }

        let carried = start.results + origin.map_or(0, |origin| origin.output.repeated());
        let output = count("", start.results, setup.delivered.unwrap_or(carried))?;
        let is_heir = place.is_some_and(|place| place.is_heir);
        let sides = side_counts(&chain, &start, setup.delivered.is_some() && !is_heir)?;
        let names = sides.iter().map(|(name, _)| Arc::clone(name));
        let earlier = place.map(|place| place.earlier.clone()).unwrap_or_default();
        let has_readers = !sides.is_empty() || !earlier.is_empty();
        let tally = Tally {
            is_resumed: (is_restored || setup.delivered.is_some()) && !is_heir,
            inputs: start.inputs.iter().map(|_| Default::default()).collect(),
            readers: has_readers.then(|| Arc::new(Readers::new(names, earlier))),
            outlines: chain.iter().map(|pipe| pipe.outline.clone()).collect(),
            output,
            sides,
            version,
        };
        if !is_restored {
            let fresh = |Declared { outline, sides, .. }| Start {
                name: outline.name,
                sides,
                ..Start::default()
            };
            let pipes = chain.into_iter().map(fresh).collect();
            return Ok(Self { start, pipes, tally, is_changed: false });
        }
        let saved = Saved {
            stages: mem::take(&mut start.pipes),
            older_version: start.older_version,
            keeps_lanes: start.keeps_lanes,
            repeated: setup.delivered.map(|_| tally.output.repeated()),
            do_sides_repeat: tally.sides.iter().any(|(_, count)| count.repeated() > 0),
        };
        let (pipes, is_changed) = match_stages(chain, saved)?;
        Ok(Self { start, pipes, tally, is_changed })
    }
}
