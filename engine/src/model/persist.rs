//! How a pipe's stages are saved and restored.

use super::description::Describe;
use super::generator::{Generator, PendingFilters};
use super::saved::SavedPipe;
use super::step::Fault;
use crate::error::{Error, ErrorKind, PipeLabel};

/// A generator that can write its state and that of its filters as bytes, and read them back. Opt in
/// with [`Pipe::persistent`](crate::Pipe::persistent). The engine keeps the filters' keys and timers.
///
/// The [module](crate::checkpoint) has an example. An error ends the run.
pub trait Persist: Generator {
    /// Appends the generator's state.
    fn save(&self, out: &mut Vec<u8>) -> Result<(), Fault>;

    /// Gives a generator that has not run the state that [`save`](Self::save) wrote.
    fn restore(&mut self, saved: &[u8]) -> Result<(), Fault>;

    /// Appends a filter's state. A generator that never spawns needs none.
    fn save_filter(filter: &Self::Filter, out: &mut Vec<u8>) -> Result<(), Fault> {
        let _ = (filter, out);
        Err("its generator does not implement `save_filter`".into())
    }

    /// Makes a filter from what [`save_filter`](Self::save_filter) wrote.
    fn restore_filter(&self, saved: &[u8]) -> Result<Self::Filter, Fault> {
        let _ = saved;
        Err("the generator does not implement `restore_filter`".into())
    }

    /// Called before [`restore`](Self::restore) if an earlier [version](crate::checkpoint::Program) of the
    /// program has saved the state. The engine cannot tell what those bytes mean, so by default they are
    /// refused. To accept them, note the version for `restore` and `restore_filter`.
    fn migrate_from(&mut self, version: u32) -> Result<(), Fault> {
        Err(format!(
            "version {version} saved it, and it does not implement `Persist::migrate_from`"
        )
        .into())
    }

    /// Tells a [keyed layer](crate::layers::Keyed) that its pipe has been made persistent, so that it
    /// notes how its keys are saved. The argument's type is private: any other generator keeps this default.
    #[expect(private_interfaces, reason = "the private type seals the method")]
    fn on_persistent(&mut self, _: LayersOnly) {}
}

/// Keeps a method of a public trait for the engine's own layers.
pub(crate) struct LayersOnly;

pub(crate) type Save<T> = fn(&T, &mut Vec<u8>) -> Result<(), Fault>;
type Restore<G> =
    fn(&mut G, &SavedPipe, Option<u32>) -> Result<PendingFilters<<G as Generator>::Filter>, Fault>;

/// What a checkpoint does about a pipe.
pub(crate) enum Persistence<G: Generator> {
    /// Nobody has said, so a checkpoint is an error.
    Unknown,
    Stateless,
    Saved {
        generator: Save<G>,
        filter: Save<G::Filter>,
        restore: Restore<G>,
    },
}

impl<G: Generator> Clone for Persistence<G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G: Generator> Copy for Persistence<G> {}

impl<G: Generator> Persistence<G> {
    pub(crate) fn initial() -> Self {
        if G::visit_form(Describe).is_stateless { Self::Stateless } else { Self::Unknown }
    }

    pub(crate) fn saved() -> Self
    where
        G: Persist,
    {
        Self::Saved { generator: G::save, filter: G::save_filter, restore: restore::<G> }
    }

    pub(crate) fn save_filter(self) -> Option<Save<G::Filter>> {
        if let Self::Saved { filter, .. } = self { Some(filter) } else { None }
    }
}

pub(crate) fn cannot_be_saved(label: &PipeLabel) -> Error {
    let cause = format!(
        "{label} cannot be saved: make its `Pipe` `persistent` or `stateless`, or for a keyed \
         method call `persistent` at the start of the pipeline"
    );
    Error::new(ErrorKind::Checkpoint, cause)
}

pub(crate) fn cannot_restore(label: &PipeLabel, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Checkpoint, format!("{label} cannot be restored: {cause}"))
}

fn restore<G: Persist>(
    generator: &mut G,
    saved: &SavedPipe,
    older_version: Option<u32>,
) -> Result<PendingFilters<G::Filter>, Fault> {
    older_version.map_or(Ok(()), |version| generator.migrate_from(version))?;
    if let Some(state) = &saved.generator {
        generator.restore(state)?;
    }
    let filters = saved.each_filter().map(|state| generator.restore_filter(state));
    let filters = filters.collect::<Result<_, _>>()?;
    Ok(PendingFilters { filters, watches: saved.watches.clone(), timers: saved.timers.clone() })
}
