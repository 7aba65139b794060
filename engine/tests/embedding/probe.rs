//! A pipe that can be made to fail in any of its calls, with everything in it on a ledger.
//!
//! It gives its input back unchanged. Each of the first [`FILTERS`] items spawns a filter, and at
//! the end each filter emits `END + its number`.

use dynpipe::{Context, Filter, Generator, Mark, Outcome, Run, Spawner, Step};

use crate::support::{Entry, Ledger, boom};

pub(crate) const FILTERS: u64 = 8;
pub(crate) const END: u64 = 1 << 40;
/// The filter that fails, and the item on which anything does.
pub(crate) const CULPRIT: u64 = 5;
pub(crate) const BAD: u64 = 70;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Site {
    Nowhere,
    Item,
    Batch,
    Resume,
    Mark,
    Drop,
    GeneratorItem,
    GeneratorResume,
    GeneratorMark,
    GeneratorDrop,
    Forward,
    Keys,
    Weight,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Trap {
    pub(crate) site: Site,
    pub(crate) panics: bool,
    /// Every destructor panics, of items and of stages.
    pub(crate) is_brittle: bool,
}

impl Trap {
    pub(crate) const NONE: Self = Self { site: Site::Nowhere, panics: false, is_brittle: false };

    fn spring(self, site: Site, is_due: bool) -> Outcome {
        match self.site == site && is_due {
            true if self.panics => boom(),
            true => Err("boom".into()),
            false => Ok(Step::Next),
        }
    }

    fn on_drop(self, site: Site, is_due: bool) {
        if self.is_brittle || (self.site == site && is_due) {
            boom();
        }
    }
}

pub(crate) struct Parcel {
    value: u64,
    trap: Trap,
    _entry: Entry,
}

impl Parcel {
    pub(crate) fn new(value: u64, trap: Trap, ledger: &Ledger) -> Self {
        Self { value, trap, _entry: ledger.entry() }
    }

    pub(crate) fn open(mut self) -> u64 {
        self.trap = Trap::NONE;
        self.value
    }
}

impl Drop for Parcel {
    fn drop(&mut self) {
        self.trap.on_drop(Site::Nowhere, false);
    }
}

pub(crate) struct Relay {
    number: u64,
    trap: Trap,
    held: Option<Parcel>,
    ledger: Ledger,
}

impl Filter for Relay {
    type Item = Parcel;
    type Out = Parcel;

    fn item(&mut self, parcel: Parcel, cx: &mut Context<Self>) -> Outcome {
        if self.number == CULPRIT && parcel.value == BAD {
            self.held = Some(parcel);
            return self
                .trap
                .spring(Site::Item, true)
                .and(self.trap.spring(Site::Batch, true))
                .and(Ok(Step::More));
        }
        cx.pass(parcel);
        Ok(Step::Next)
    }

    fn batch(&mut self, run: Run<Parcel>) {
        if self.trap.site == Site::Batch {
            let is_culprit = self.number == CULPRIT;
            run.retain(|parcel| {
                self.trap.spring(Site::Batch, is_culprit && parcel.value == BAD).is_ok()
            });
        }
    }

    fn resume(&mut self, cx: &mut Context<Self>) -> Outcome {
        self.trap.spring(Site::Resume, true)?;
        cx.pass(self.held.take().expect("it holds a parcel"));
        Ok(Step::Next)
    }

    fn mark(&mut self, _: Mark, cx: &mut Context<Self>) -> Outcome {
        self.trap.spring(Site::Mark, self.number == CULPRIT)?;
        cx.emit(Parcel::new(END + self.number, Trap::NONE, &self.ledger));
        Ok(Step::Next)
    }

    fn keys(parcel: &Parcel) -> impl IntoIterator<Item = u64> {
        let _ = parcel.trap.spring(Site::Keys, parcel.value == BAD);
        []
    }

    fn out_bytes(parcel: &Parcel) -> usize {
        usize::from(parcel.trap.spring(Site::Weight, parcel.value == BAD).is_ok())
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.held.take().map(Parcel::open);
        self.trap.on_drop(Site::Drop, self.number == CULPRIT);
    }
}

pub(crate) struct Probe {
    trap: Trap,
    held: Option<Parcel>,
    ledger: Ledger,
}

impl Probe {
    pub(crate) fn new(trap: Trap, ledger: &Ledger) -> Self {
        Self { trap, held: None, ledger: ledger.clone() }
    }
}

impl Generator for Probe {
    type Filter = Relay;

    fn item(&mut self, parcel: Parcel, cx: &mut Spawner<Relay>) -> Outcome {
        let (number, trap) = (parcel.value, self.trap);
        if number < FILTERS {
            cx.spawn(Relay { number, trap, held: None, ledger: self.ledger.clone() });
        }
        if number == BAD {
            self.held = Some(parcel);
            return trap.spring(Site::GeneratorItem, true).and(Ok(Step::More));
        }
        cx.emit(parcel);
        Ok(if trap.site == Site::Forward && number == FILTERS { Step::Die } else { Step::Next })
    }

    fn resume(&mut self, cx: &mut Spawner<Relay>) -> Outcome {
        self.trap.spring(Site::GeneratorResume, true)?;
        cx.emit(self.held.take().expect("it holds a parcel"));
        Ok(Step::Next)
    }

    fn mark(&mut self, _: Mark, _: &mut Spawner<Relay>) -> Outcome {
        self.trap.spring(Site::GeneratorMark, true)
    }

    fn forward(parcel: Parcel) -> Result<Parcel, dynpipe::Fault> {
        parcel.trap.spring(Site::Forward, parcel.value == BAD).and(Ok(parcel))
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.held.take().map(Parcel::open);
        self.trap.on_drop(Site::GeneratorDrop, true);
    }
}
