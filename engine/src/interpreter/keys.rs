//! The definition of a keyed method.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::sync::Arc;

use super::chain::Transcript;
use crate::error::{Failure, PipeLabel};
use crate::model::batch::{Limits, Weighers};
use crate::model::emitter::Emitter;
use crate::model::rules::Rules;
use crate::model::step::{Fault, Mark, NEVER, Outcome, Step, Token};
use crate::operators::keying::Keying;
use crate::operators::rules::Combiner;

/// Every key that has had a state, oldest first. Those that have one no more are empty.
struct Keys<K, S> {
    slots: Vec<Option<(K, S)>>,
    by_hash: HashMap<u64, Vec<usize>>,
}

impl<K, S> Keys<K, S> {
    /// Calls each key that has a state, and drops those that die.
    fn visit(&mut self, mut call: impl FnMut(&K, &mut S) -> Outcome) -> Result<(), Fault> {
        for slot in &mut self.slots {
            if let Some((key, state)) = slot
                && call(key, state)? == Step::Die
            {
                *slot = None;
            }
        }
        Ok(())
    }

    fn take_mark<'e, R: Rules<K, State = S> + 'e>(
        &mut self,
        mark: Mark,
        rules: &R,
        out: &mut Emitter<'e, R::Out>,
    ) -> Result<(), Fault> {
        out.watermark = mark.advance(out.watermark);
        if let Mark::Watermark(now) = mark {
            self.visit(|key, state| match rules.due(state) {
                due if due <= now && due != NEVER => rules.wake(key, state, Some(now), out),
                _ => Ok(Step::Next),
            })?;
        } else if mark == Mark::End {
            for (key, mut state) in self.slots.drain(..).flatten() {
                rules.wake(&key, &mut state, None, out)?;
                rules.finish(key, state, out);
            }
        }
        Ok(())
    }

    fn take_item<'e, M, Y, C, R>(
        &mut self,
        input: M,
        (keying, combiner, rules): (&Y, &C, &mut Arc<R>),
        out: &mut Emitter<'e, R::Out>,
    ) -> Result<(), Fault>
    where
        Y: Keying<M, Key = K>,
        K: Borrow<Y::Probe>,
        C: Combiner<Y::Item>,
        R: Rules<K, Item = C::Combined, State = S> + 'e,
    {
        if let Some((_, control)) = Y::copy_for_all(&input) {
            let control = combiner.open(control, out.watermark);
            if Arc::get_mut(rules).is_some_and(|rules| rules.update(&control)) {
                self.visit(|key, state| rules.visit(key, state, &control, out))?;
            }
            return Ok(());
        }
        let (held, item) = keying.split(input);
        let wanted = keying.probe(&held, &item);
        let known = self.by_hash.entry(crate::key(wanted)).or_default();
        let is_wanted = |(key, _): &(K, S)| key.borrow() == wanted;
        let at = known.iter().rfind(|&&at| self.slots[at].as_ref().is_some_and(is_wanted)).copied();
        let at = at.unwrap_or_else(|| {
            known.push(self.slots.len());
            self.slots.push(Some((keying.own(held, &item), rules.start())));
            self.slots.len() - 1
        });
        if let Some((key, state)) = &mut self.slots[at]
            && rules.step(key, state, combiner.open(item, out.watermark), out)? == Step::Die
        {
            self.slots[at] = None;
        }
        Ok(())
    }
}

impl<M> Transcript<M> {
    pub(crate) fn through_keys<Y, C, R>(
        self,
        (keying, combiner, mut rules): (&Y, &C, Arc<R>),
        label: &PipeLabel,
    ) -> Transcript<R::Out>
    where
        Y: Keying<M>,
        C: Combiner<Y::Item>,
        R: Rules<Y::Key, Item = C::Combined>,
    {
        let mut keys = Keys { slots: Vec::new(), by_hash: HashMap::new() };
        let out = &mut Emitter::new(Weighers([|_| 0; 2]));
        out.make_room(Limits { count: usize::MAX, bytes: usize::MAX });
        self.through(|token, output| {
            let (outcome, mark) = match token {
                Token::Item(input) => {
                    (keys.take_item(input, (keying, combiner, &mut rules), out), None)
                }
                Token::Mark(mark) => (keys.take_mark(mark, &*rules, out), Some(mark)),
            };
            output.extend(out.results.drain(..).map(|(_, result)| Token::Item(result)));
            outcome.map_err(|fault| Failure::returned(fault).at_generator(label))?;
            output.extend(mark.map(Token::Mark));
            Ok(())
        })
    }
}
