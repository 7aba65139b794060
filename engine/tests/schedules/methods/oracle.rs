//! What each keyed method should give, by brute force: a list of keys, each with all its items.

use std::collections::BTreeMap;

use dynpipe::layers::NoFilter;
use dynpipe::{Generator, Mark, Outcome, Spawner, Step};

use super::{Event, Kind, Line, POISON, Time};

type Out<'c, 'a> = &'c mut Spawner<'a, NoFilter<Event, Line>>;

#[derive(Default)]
struct Key {
    name: String,
    /// Those that are in no window.
    items: Vec<Event>,
    timer: Option<i64>,
    /// The items of each open window, by its start and its end.
    windows: BTreeMap<(i128, i128), Vec<Event>>,
}

pub(super) struct Oracle {
    kind: Kind,
    /// Oldest first.
    keys: Vec<Key>,
    watermark: i64,
}

fn ordered(items: &[Event]) -> u64 {
    items.iter().fold(0, |memory, item| item.after(memory))
}

fn sum(items: &[Event]) -> u64 {
    items.iter().fold(0, |sum, item| sum.wrapping_add(item.value))
}

fn pairs(items: &[Event]) -> impl Iterator<Item = u64> {
    let side = |is_left| items.iter().filter(move |item| item.is_left() == is_left);
    side(true).flat_map(move |left| side(false).map(|right| right.after(left.value)))
}

impl Oracle {
    pub(super) fn new(kind: Kind) -> Self {
        Self { kind, keys: Vec::new(), watermark: i64::MIN }
    }

    /// Adds an item to every window that holds it, and tells whether there is one.
    fn place(time: Time, key: &mut Key, item: &Event) -> bool {
        let at = i128::from(item.time);
        match time {
            Time::Fixed { length, step, offset } => {
                let starts = at - i128::from(length) + 1..=at;
                let starts =
                    starts.filter(|start| (start - i128::from(offset)) % i128::from(step) == 0);
                let add = |start| {
                    let window = key.windows.entry((start, start + i128::from(length)));
                    window.or_default().push(item.clone());
                };
                starts.map(add).count() > 0
            }
            Time::Session { gap } => {
                let (mut span, mut items) = ((at, at + i128::from(gap)), vec![item.clone()]);
                let own = span;
                for (other, more) in
                    key.windows.extract_if(.., |it, _| it.0 < own.1 && own.0 < it.1)
                {
                    span = (span.0.min(other.0), span.1.max(other.1));
                    items.extend(more);
                }
                key.windows.insert(span, items).is_none()
            }
        }
    }

    fn wake(&mut self, now: Option<i64>, cx: Out) {
        let clamp = |time: i128| time.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        for key in &mut self.keys {
            let mut say = |time, value| cx.emit((key.name.clone(), time, value));
            let is_over = |end: i128| now.is_none_or(|now| end <= now.into());
            for ((start, end), items) in key.windows.extract_if(.., |span, _| is_over(span.1)) {
                let mut say = |value| say(clamp(start)..clamp(end), value);
                match self.kind {
                    Kind::WindowFold(_) => say(ordered(&items)),
                    Kind::WindowJoin(_) => pairs(&items).for_each(say),
                    _ => say(sum(&items)),
                }
            }
            match (self.kind, now) {
                (Kind::Fold, None) => say(0..0, ordered(&key.items)),
                (Kind::Aggregate, None) => say(0..0, sum(&key.items)),
                (Kind::Process, None) => say(0..0, key.items.len() as u64),
                (Kind::Process, Some(now)) => {
                    if let Some(timer) = key.timer.take_if(|timer| *timer <= now) {
                        key.items.drain(..).for_each(|item| say(timer..self.watermark, item.value));
                    }
                }
                _ => {}
            }
        }
        self.keys.retain(Key::is_alive);
    }
}

impl Key {
    fn is_alive(&self) -> bool {
        !self.items.is_empty() || !self.windows.is_empty()
    }
}

impl Generator for Oracle {
    type Filter = NoFilter<Event, Line>;

    fn item(&mut self, item: Event, cx: Out) -> Outcome {
        let at = self.keys.iter().position(|key| key.name == item.key).unwrap_or_else(|| {
            self.keys.push(Key { name: item.key.clone(), ..Key::default() });
            self.keys.len() - 1
        });
        let (key, mut say) =
            (&mut self.keys[at], |time, value| cx.emit((item.key.clone(), time, value)));
        let is_taken = match self.kind {
            Kind::WindowFold(time) | Kind::WindowAggregate(time) | Kind::WindowJoin(time) => {
                if item.time < self.watermark {
                    say(item.time..item.time, item.value);
                }
                item.time >= self.watermark && Self::place(time, key, &item)
            }
            _ => true,
        };
        if is_taken && item.value == POISON {
            return Err("poison".into());
        }
        match self.kind {
            Kind::Scan => {
                let memory = item.after(ordered(&key.items));
                (0..item.copies()).for_each(|nth| say(nth..nth, memory));
                key.items.push(item);
            }
            Kind::Join => {
                let others = key.items.iter().filter(|other| other.is_left() != item.is_left());
                let pair = |other: &Event| pairs(&[other.clone(), item.clone()]).sum();
                others.map(pair).for_each(|pair| say(0..0, pair));
                key.items.push(item);
            }
            Kind::Process if item.value.is_multiple_of(7) => key.items.clear(),
            Kind::Process => {
                key.timer = Some(item.alarm()).filter(|alarm| *alarm < i64::MAX);
                key.items.push(item);
            }
            Kind::Fold | Kind::Aggregate => key.items.push(item),
            _ => {}
        }
        if !key.is_alive() {
            self.keys.remove(at);
        }
        Ok(Step::Next)
    }

    fn mark(&mut self, mark: Mark, cx: Out) -> Outcome {
        match mark {
            Mark::Watermark(now) => {
                self.watermark = self.watermark.max(now);
                self.wake(Some(now), cx);
            }
            Mark::End => self.wake(None, cx),
            _ => {}
        }
        Ok(Step::Next)
    }
}
