//! A shard that keeps a state for each of its keys.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::mem;
use std::num::NonZeroU64;
use std::sync::{Arc, Weak};

use super::part::{Marks, Part, PartProgress, PlacedMark, Shard, Sorted};
use super::placement::LaneRule;
use super::saving::{Debts, Saving};
use super::sorter::KeyHasher;
use crate::error::{Error, Failure, PipeLabel};
use crate::model::cursor::FrontReader;
use crate::model::emitter::{BlockPosition, Emitter};
use crate::model::persist::cannot_be_saved;
use crate::model::rules::Rules;
use crate::model::saved::SavedPipe;
use crate::model::saved_keys::SavedKeys;
use crate::model::step::{Fault, Mark, NEVER, Step};
use crate::operators::keying::Keying;
use crate::operators::rules::Combiner;
use crate::segment::clock::TurnClock;
use crate::stats::FilterCounts;
use crate::table::{Entry, KeyTable};

/// A table of more keys than this is looked into ahead of its items.
const CACHED_KEYS: usize = 2048;
/// How many items are looked up at a time.
const LOOKAHEAD: usize = 32;
/// The slots that are looked at for gaps: for each new key, and for each part.
const STEPS_PER_BIRTH: usize = 4;
const STEPS_PER_PART: usize = 16;
/// How many keys are saved at the barrier, and at a time when there is nothing else to do.
const KEYS_PER_PIECE: usize = 256;

/// Counts a call for one of many keys, and tells why the next must wait, if it must.
fn pause<O>(out: &Emitter<O>, clock: &mut TurnClock) -> Option<PartProgress> {
    clock.count(1);
    if out.is_full() {
        Some(PartProgress::Full)
    } else {
        (!clock.has_time()).then_some(PartProgress::OutOfTime)
    }
}

/// Has the rules `R` applied to inputs `M`, which `Y` has taken apart and `C` has combined.
pub(crate) struct KeyShard<'a, M, Y: Keying<M>, C, R: ?Sized + Rules<Y::Key>> {
    pub(crate) table: KeyTable<Y::Key, R::State>,
    keying: Arc<Y>,
    rules: Arc<R>,
    hasher: KeyHasher,
    label: PipeLabel,
    /// The one that it began with.
    watermark: i64,
    saving: Saving<Y::Key, R::State>,
    /// No thread would save the keys while the caller waits for them.
    saves_at_once: bool,
    debts: Debts<Y::Key, R::State>,
    /// The first slot that the current mark or control item has yet to visit.
    next_slot: usize,
    /// It comes after results that have not found room yet.
    failure: Option<Error>,
    counts: FilterCounts,
    reported_bytes: usize,
    types: PhantomData<fn(M, C) -> &'a ()>,
}

impl<'a, M, Y: Keying<M>, C, R: ?Sized + Rules<Y::Key> + 'a> KeyShard<'a, M, Y, C, R> {
    pub(crate) fn new(
        (keying, rules, hasher): (Arc<Y>, Arc<R>, KeyHasher),
        label: PipeLabel,
        watermark: i64,
        saving: Saving<Y::Key, R::State>,
    ) -> Self {
        Self {
            table: KeyTable::default(),
            keying,
            rules,
            hasher,
            label,
            watermark,
            saving,
            saves_at_once: false,
            debts: Debts::new(),
            next_slot: 0,
            failure: None,
            counts: FilterCounts::default(),
            reported_bytes: 0,
            types: PhantomData,
        }
    }

    pub(crate) fn saving_at_once(mut self, saves_at_once: bool) -> Self {
        self.saves_at_once = saves_at_once;
        self
    }

    /// Adds a key that a run begins with, and that is younger than all the others.
    pub(crate) fn begin_with(
        &mut self,
        hash: u32,
        entry: Entry<Y::Key, R::State>,
    ) -> Result<(), Fault> {
        match self.table.find(hash, |key| key.borrow() == entry.key.borrow()) {
            Some(_) => Err("two of its keys are now the same".into()),
            None => self.adopt(hash, entry),
        }
    }

    #[inline]
    fn adopt(&mut self, hash: u32, entry: Entry<Y::Key, R::State>) -> Result<(), Fault> {
        self.debts.before_write(&self.table, self.table.end())?;
        let due = self.rules.due(&entry.state);
        let slot = self.table.push(hash, entry)?;
        self.table.wake_by(slot, due);
        Ok(())
    }

    /// Moves each key to the lane that a rule names, or else leaves it.
    pub(crate) fn regroup(lanes: &mut [&mut Self], rule: LaneRule) -> Result<(), Fault> {
        let (mut entries, count) = (Vec::new(), lanes.len());
        for (lane, shard) in lanes.iter_mut().enumerate() {
            shard.pay_all();
            entries.extend(shard.table.drain().map(|entry| (lane, entry)));
        }
        entries.sort_by_key(|(_, entry)| entry.birth);
        entries.into_iter().try_for_each(|(lane, entry)| {
            let shard = &mut lanes[rule.lane(entry.key.borrow(), count).unwrap_or(lane)];
            shard.begin_with(shard.hasher.locate(entry.key.borrow(), 1).1, entry)
        })
    }

    /// Wakes the keys that a watermark is due for, or all of them at the end, unless it has to pause.
    fn wake(
        &mut self,
        now: Option<i64>,
        out: &mut Emitter<'a, R::Out>,
        clock: &mut TurnClock,
    ) -> Result<Option<PartProgress>, Fault> {
        let Self { table, rules, hasher, next_slot, debts, .. } = self;
        loop {
            let slot = match now {
                Some(now) => table.next_due(*next_slot, now.min(NEVER - 1), |it| rules.due(it)),
                None => (*next_slot..table.end()).find(|&slot| table.slot(slot).is_some()),
            };
            let Some(slot) = slot else { break };
            debts.before_write(table, slot)?;
            let Some(entry) = table.slot(slot) else { break };
            let lane = self.label.lane.map(|lane| lane as u64 + 1);
            out.begin(out.rank.position, lane.unwrap_or(entry.birth.get()));
            let step = rules.wake(&entry.key, &mut entry.state, now, out)?;
            *next_slot = slot + usize::from(step != Step::More);
            if step == Step::Die || (step == Step::Next && now.is_none()) {
                let hash = now.map(|_| hasher.locate(entry.key.borrow(), 1).1);
                self.counts.died += 1;
                if let Some(Entry { key, state, .. }) = table.remove(slot, hash)
                    && now.is_none()
                {
                    rules.finish(key, state, out);
                }
            }
            if let Some(pause) = pause(out, clock) {
                return Ok(Some(pause));
            }
        }
        *next_slot = 0;
        if now.is_none() {
            *table = KeyTable::default();
        }
        Ok(None)
    }

    /// Deals with the marks from `seen` to `end`, unless it has to pause. Those that are due for no key
    /// cost nothing.
    #[inline(never)]
    fn pass_marks(
        &mut self,
        (marks, seen, end): (&Marks, &mut usize, usize),
        out: &mut Emitter<'a, R::Out>,
        clock: &mut TurnClock,
    ) -> Result<Option<PartProgress>, Fault> {
        while *seen < end {
            // A paused mark may have woken its last key, but must still be concluded.
            if self.next_slot == 0 {
                let earliest = self.table.earliest();
                let is_early = |it: &PlacedMark| it.highest < earliest && it.mark != Mark::End;
                *seen += marks.list[*seen..end].partition_point(is_early);
            }
            let Some(placed) = marks.list[..end].get(*seen) else { break };
            let now = match placed.mark {
                Mark::Watermark(now) => Some(Some(now)),
                mark => (mark == Mark::End).then_some(None),
            };
            if let Some(now) = now {
                if out.rank.position != placed.position {
                    out.begin(placed.position, 0);
                }
                out.watermark = out.watermark.max(placed.highest);
                if let Some(pause) = self.wake(now, out, clock)? {
                    return Ok(Some(pause));
                }
            }
            *seen += 1;
        }
        Ok(None)
    }

    /// Applies a control item, and takes it to every key if it is for all, unless it has to pause.
    #[inline(never)]
    fn control(
        &mut self,
        control: &R::Item,
        position: BlockPosition,
        out: &mut Emitter<'a, R::Out>,
        clock: &mut TurnClock,
    ) -> Result<Option<PartProgress>, Fault> {
        let Self { table, rules, hasher, next_slot, debts, .. } = self;
        if *next_slot == 0 {
            out.begin(position, 0);
            if !Arc::get_mut(rules).is_some_and(|own| own.update(control)) {
                return Ok(None);
            }
        }
        while let Some(slot) = (*next_slot..table.end()).find(|&slot| table.get(slot).is_some()) {
            debts.before_write(table, slot)?;
            let Some(Entry { key, state, birth }) = table.slot(slot) else { break };
            out.begin(position, birth.get());
            *next_slot = slot + 1;
            if rules.visit(key, state, control, out)? == Step::Die {
                let hash = hasher.locate((*key).borrow(), 1).1;
                self.counts.died += 1;
                table.remove(slot, Some(hash));
            } else {
                let due = rules.due(state);
                table.wake_by(slot, due);
            }
            if let Some(pause) = pause(out, clock) {
                return Ok(Some(pause));
            }
        }
        *next_slot = 0;
        Ok(None)
    }

    /// Saves up to `count` of the keys that checkpoints are owed, as far as there is time.
    fn pay(&mut self, mut count: usize, clock: &mut TurnClock) {
        let goes_on = &mut || {
            count = count.saturating_sub(1);
            clock.count(1);
            count > 0 && clock.has_time()
        };
        let paid = self.debts.pay(&self.table, &self.label, goes_on);
        self.failure = self.failure.take().or(paid.err());
    }

    fn pay_all(&mut self) {
        let paid = self.debts.pay(&self.table, &self.label, &mut || true);
        self.failure = self.failure.take().or(paid.err());
    }

    /// Its part of a checkpoint, unless it cannot be saved.
    fn promise(
        &mut self,
        watermark: i64,
        marks: &Marks,
        clock: &mut TurnClock,
    ) -> Option<SavedPipe> {
        let pipe = SavedPipe { watermark, ..SavedPipe::stateless() };
        let codec = match self.saving {
            Saving::Unknown => return None,
            Saving::Stateless => return Some(pipe),
            Saving::With(codec) => codec,
        };
        let in_flight = marks.in_flight.as_ref().and_then(Weak::upgrade);
        let promise = self.debts.add(&self.table, codec, in_flight, marks.is_upgrade);
        if self.saves_at_once {
            self.pay_all()
        } else {
            self.pay(KEYS_PER_PIECE, clock)
        }
        let keys = Some(SavedKeys::Promised(vec![promise]));
        let mut pipe = SavedPipe { is_stateless: false, keys, ..pipe };
        let shared = pipe.generator.get_or_insert_default();
        if let Err(failure) = Failure::catch(|| self.rules.save_shared(shared)) {
            let failed = pipe.fail(failure.at_generator(&self.label), marks.is_upgrade);
            self.failure = self.failure.take().or(failed.err());
        }
        Some(pipe)
    }
}

impl<M, Y: Keying<M>, C, R: ?Sized + Rules<Y::Key>> Drop for KeyShard<'_, M, Y, C, R> {
    /// A checkpoint that has been handed out outlasts its run.
    fn drop(&mut self) {
        let _ = self.debts.pay(&self.table, &self.label, &mut || true);
    }
}

impl<'a, M, Y, C, R> KeyShard<'a, M, Y, C, R>
where
    Y: Keying<M>,
    C: Combiner<Y::Item>,
    R: ?Sized + Rules<Y::Key, Item = C::Combined> + 'a,
{
    /// `guess` is a slot that may have the key.
    #[inline(always)]
    fn step(
        &mut self,
        Sorted { item: (held, item), hash, position, .. }: Sorted<(Y::Held, C::Combined)>,
        (guess, first_birth): (Option<usize>, u64),
        out: &mut Emitter<'a, R::Out>,
    ) -> Result<(), Fault> {
        let Self { table, keying, rules, counts, debts, .. } = self;
        out.begin(position, 0);
        let wanted = keying.probe(&held, C::first(&item));
        let is_wanted = |key: &Y::Key| key.borrow() == wanted;
        let guess = guess.filter(|&slot| table.key(slot).is_some_and(is_wanted));
        let Some(slot) = guess.or_else(|| table.find(hash, is_wanted)) else {
            let (key, mut state) = (keying.own(held, C::first(&item)), rules.start());
            if rules.step(&key, &mut state, item, out)? == Step::Die {
                return Ok(());
            }
            counts.add_births(1);
            let birth = NonZeroU64::MIN.saturating_add(first_birth + u64::from(position));
            return self.adopt(hash, Entry { key, state, birth });
        };
        debts.before_write(table, slot)?;
        let Some(Entry { key, state, .. }) = table.slot(slot) else { return Ok(()) };
        let was_due = rules.due(state);
        if rules.step(key, state, item, out)? == Step::Die {
            counts.died += 1;
            table.remove(slot, Some(hash));
        } else {
            let due = rules.due(state);
            if due < was_due {
                table.wake_by(slot, due);
            }
        }
        Ok(())
    }

    /// Fetches the entries of the first items, and before that the index for the next as many. In a
    /// short loop of its own, the misses of the cache overlap.
    #[inline(never)]
    fn look_ahead<E>(&self, items: &[Sorted<E>], guesses: &mut [Option<usize>; LOOKAHEAD]) {
        let later = items.iter().skip(LOOKAHEAD).take(LOOKAHEAD);
        later.for_each(|item| self.table.prefetch_index(item.hash));
        guesses
            .iter_mut()
            .zip(items)
            .for_each(|(guess, item)| *guess = self.table.guess(item.hash));
    }

    fn take_items(
        &mut self,
        part: &mut Part<'a, (Y::Held, C::Combined), R::Out>,
        marks: &Marks,
        clock: &mut TurnClock,
    ) -> Result<PartProgress, Fault> {
        let Part { items, seen, out, .. } = part;
        let watermark = self.watermark.max(marks.watermark);
        out.watermark = watermark.max(marks.highest_of(*seen));
        let (mut items, mut guesses) = (FrontReader::of(items), [None; LOOKAHEAD]);
        while !items.values.is_empty() {
            let count = items.values.len().min(clock.allowance()).clamp(1, LOOKAHEAD);
            if self.table.len() > CACHED_KEYS {
                self.look_ahead(items.values.as_slices().0, &mut guesses);
            }
            for &guess in &guesses[..count] {
                let end = items.values.front().map_or(0, |next| next.marks.into());
                if *seen < end {
                    let highest = marks.highest_of(end);
                    if (highest >= self.table.earliest() || self.next_slot > 0)
                        && let Some(pause) = self.pass_marks((marks, seen, end), out, clock)?
                    {
                        return Ok(pause);
                    }
                    (*seen, out.watermark) = (end, watermark.max(highest));
                }
                let Some(next) = items.values.pop_front() else { break };
                if !Y::is_for_all(&next.item.0) {
                    self.step(next, (guess, marks.first_birth), out)?;
                } else if let Some(pause) = self.control(&next.item.1, next.position, out, clock)? {
                    items.values.push_front(next);
                    return Ok(pause);
                }
                if out.is_full() {
                    return Ok(PartProgress::Full);
                }
            }
            clock.count(count);
            if !items.values.is_empty() && !clock.has_time() {
                return Ok(PartProgress::OutOfTime);
            }
        }
        let pause = self.pass_marks((marks, seen, marks.list.len()), out, clock)?;
        out.watermark = watermark.max(marks.highest_of(*seen));
        Ok(pause.unwrap_or(PartProgress::Done))
    }
}

impl<'a, M, Y, C, R> Shard<'a> for KeyShard<'a, M, Y, C, R>
where
    Y: Keying<M>,
    C: Combiner<Y::Item>,
    R: ?Sized + Rules<Y::Key, Item = C::Combined, State: Send, Out: Send> + 'a,
{
    type Item = (Y::Held, C::Combined);
    type Out = R::Out;

    fn work(
        &mut self,
        part: &mut Part<'a, Self::Item, R::Out>,
        marks: &Marks,
        clock: &mut TurnClock,
    ) -> Result<PartProgress, Error> {
        let progress = Failure::catch(|| {
            part.out.resume();
            if part.out.is_full() || self.failure.is_some() {
                return Ok(PartProgress::Full);
            }
            let (born, items) = (self.counts.born, part.items.len());
            let progress = self.take_items(part, marks, clock)?;
            let Self { table, rules, hasher, counts, next_slot, debts, .. } = self;
            if *next_slot == 0 {
                let steps = STEPS_PER_PART + STEPS_PER_BIRTH * (counts.born - born) as usize;
                let hash = |key: &Y::Key| hasher.locate(key.borrow(), 1).1;
                table.close_gaps(
                    steps,
                    hash,
                    |it| rules.due(it),
                    |table, slot| debts.before_write(table, slot),
                )?;
            }
            // Under a load that leaves no idle time, saving must still keep pace.
            if !self.debts.is_empty() {
                self.pay(STEPS_PER_PART + items - part.items.len(), clock);
            }
            if progress == PartProgress::Done && marks.has_barrier {
                part.out.begin(marks.len, self.label.lane.map_or(0, |lane| lane as u64 + 1));
                part.saved = self.promise(part.out.watermark, marks, clock);
            }
            Ok(progress)
        });
        self.counts.late += mem::take(&mut part.out.late);
        let label = &self.label;
        let progress = progress.unwrap_or_else(|failure| {
            self.failure = Some(failure.at_generator(label));
            PartProgress::Full
        });
        if progress == PartProgress::Done && marks.has_barrier && part.saved.is_none() {
            return Err(cannot_be_saved(label));
        }
        self.failure.take_if(|_| !part.out.has_more()).map_or(Ok(progress), Err)
    }

    fn earliest(&self) -> i64 {
        self.table.earliest()
    }

    fn is_saving(&self) -> bool {
        !self.debts.is_empty()
    }

    fn save(&mut self, clock: &mut TurnClock) {
        self.pay(KEYS_PER_PIECE, clock);
    }

    fn filters(&self) -> u64 {
        self.table.len() as u64
    }

    fn take_counts(&mut self) -> FilterCounts {
        mem::take(&mut self.counts)
    }

    fn measure_growth(&mut self) -> i64 {
        let bytes = self.table.bytes();
        bytes as i64 - mem::replace(&mut self.reported_bytes, bytes) as i64
    }
}
