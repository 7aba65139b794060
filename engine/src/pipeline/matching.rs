//! Finding each stage's state in a checkpoint, and telling whether the chain has changed since.

use std::sync::Arc;

use super::assembly::Start;
use super::assembly::restoring::Restoring;
use super::linked::Declared;
use crate::error::{Error, ErrorKind};
use crate::model::persist::cannot_restore;
use crate::model::saved::{CANNOT_SKIP, Outline, SavedStage};

/// The stages that give one result for each item.
const ONE_FOR_ONE: [&str; 7] =
    ["map", "try_map", "tee", "watermarks", "Transform", "ParMap", "KeyBy"];

/// A checkpoint's stages, and what else a restore knows.
pub(super) struct Saved {
    pub(super) stages: Vec<SavedStage>,
    pub(super) older_version: Option<u32>,
    pub(super) keeps_lanes: bool,
    /// How many results the engine is to skip. None if the caller skips them.
    pub(super) repeated: Option<u64>,
    /// Whether a side output is to skip any.
    pub(super) do_sides_repeat: bool,
}

/// Something that has state: its index, and the name of its pipe.
type Holder<'o> = (usize, &'o Option<Arc<str>>);

/// Takes the pairs that have the same name out of both lists, in order. Gives their indices.
fn pair_by_name(current: &mut Vec<Holder>, saved: &mut Vec<Holder>) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    current.retain(|&(index, name)| {
        let found = saved.iter().position(|(_, saved)| name.is_some() && *saved == name);
        pairs.extend(found.map(|at| (index, saved.remove(at).0)));
        found.is_none()
    });
    pairs
}

fn pair_in_order<'h>(
    current: &'h [Holder],
    saved: &'h [Holder],
) -> impl Iterator<Item = (usize, usize)> {
    current.iter().zip(saved).map(|(current, saved)| (current.0, saved.0))
}

/// Pairs each pipe that has state with a saved one. Only a pipe with a new name may be left over.
fn pair_states(chain: &[Declared], stages: &[SavedStage]) -> Result<Vec<(usize, usize)>, Error> {
    let with_state = chain.iter().enumerate().filter(|(_, it)| it.has_state);
    let mut current = Vec::from_iter(with_state.map(|(at, it)| (at, &it.outline.name)));
    let with_state = stages.iter().enumerate().filter(|(_, it)| it.has_state());
    let mut saved = Vec::from_iter(with_state.map(|(at, it)| (at, &it.outline.name)));
    let mut pairs = pair_by_name(&mut current, &mut saved);
    if current.len() != saved.len() {
        current.retain(|(_, name)| {
            name.is_none() || stages.iter().any(|it| it.outline.name == **name)
        });
    }
    if let Some(&(lost, _)) =
        saved.iter().find(|(_, name)| name.is_some()).or(saved.get(current.len()))
    {
        let cause = format!(
            "the checkpoint has state for {}, which no stage takes: name the stages, or `rename` or \
             `discard` that state",
            stages[lost].outline.label(lost)
        );
        return Err(Error::new(ErrorKind::Checkpoint, cause));
    }
    if let Some(&(new, _)) = current.get(saved.len()) {
        let cause = "the checkpoint has state for fewer stages: a new stage must be `stateless`, or \
                     have a new name";
        return Err(cannot_restore(&chain[new].label(new), cause));
    }
    pairs.extend(pair_in_order(&current, &saved));
    pairs.sort_unstable();
    Ok(pairs)
}

/// A state means something else to another method, under other windows, or to another generator.
fn check_kind(pipe: usize, now: &Outline, then: &Outline, is_older: bool) -> Result<(), Error> {
    let is_generator = now.settings.is_empty() && then.settings.is_empty();
    let is_same = match is_generator {
        true => now.kind == then.kind || is_older || then.name.is_some(),
        false => now.settings == then.settings,
    };
    if is_same || !then.is_known() {
        return Ok(());
    }
    let [now_is, then_was] =
        [now, then].map(|it| if it.settings.is_empty() { &it.kind } else { &it.settings });
    Err(cannot_restore(
        &now.label(pipe),
        format!("it was saved as `{then_was}`, and is now `{now_is}`"),
    ))
}

/// The last watermark of each step that makes them. One that has no clear match begins afresh.
fn watermarks(chain: &[Declared], stages: &[SavedStage]) -> Vec<Option<i64>> {
    let names = chain.iter().flat_map(|it| std::iter::repeat_n(&it.outline.name, it.watermarks));
    let times =
        stages.iter().flat_map(|it| it.watermarks.iter().map(|&time| (&it.outline.name, time)));
    let (saved_names, times): (Vec<_>, Vec<_>) = times.unzip();
    let mut current = Vec::from_iter(names.enumerate());
    let mut saved = Vec::from_iter(saved_names.into_iter().enumerate());
    let mut found = vec![None; current.len()];
    let named = pair_by_name(&mut current, &mut saved);
    let others = pair_in_order(&current, &saved).filter(|_| current.len() == saved.len());
    named.into_iter().chain(others).for_each(|(step, saved)| found[step] = Some(times[saved]));
    found
}

/// However they are divided into pipes.
fn verbs<'o>(outlines: impl Iterator<Item = &'o Outline>) -> impl Iterator<Item = &'o str> {
    outlines.flat_map(|outline| outline.kind.split('.'))
}

/// Refuses a change after the last restored state that may alter the number of results. It is the likeliest
/// change to be made just after a crash, and the caller would then skip the wrong results.
fn check_tail(
    chain: &[Declared],
    stages: &[SavedStage],
    pairs: &[(usize, usize)],
) -> Result<(), Error> {
    let mut first = pairs.iter().map(|(now, _)| now + 1).max().unwrap_or(0);
    let mut then = &stages[pairs.iter().map(|(_, then)| then + 1).max().unwrap_or(0)..];
    if then.iter().any(|it| !it.outline.is_known()) {
        (first, then) = (chain.len().min(first + then.len()), &[]);
    }
    let alters = |verb: &&str| !ONE_FOR_ONE.contains(verb);
    let now = verbs(chain[first..].iter().map(|it| &it.outline)).filter(alters);
    if now.eq(verbs(then.iter().map(|it| &it.outline)).filter(alters)) {
        return Ok(());
    }
    let last = chain.len() - 1;
    let cause = "the chain's last stages have changed, and may give other results: use `resume`, which \
                 checks that none has to be skipped";
    Err(cannot_restore(&chain[last].label(last), cause))
}

/// What each pipe begins with, and whether the results may differ from those of the saved chain.
pub(super) fn match_stages<'a>(
    chain: Vec<Declared<'a>>,
    Saved { mut stages, older_version, keeps_lanes, repeated, do_sides_repeat }: Saved,
) -> Result<(Vec<Start<'a>>, bool), Error> {
    let mut pairs = pair_states(&chain, &stages)?;
    for &(now, then) in &pairs {
        check_kind(now, &chain[now].outline, &stages[then].outline, older_version.is_some())?;
    }
    let is_alike = |(now, then): (&Declared, &SavedStage)| {
        let has_kind = !then.outline.is_known() || now.outline.kind == then.outline.kind;
        has_kind && now.has_state == then.has_state() && now.lanes == then.lanes.len()
    };
    let alike = chain.iter().zip(&stages).take_while(|&pair| is_alike(pair)).count();
    let has_same_stages = (alike == chain.len() && alike == stages.len())
        || verbs(chain.iter().map(|it| &it.outline)).eq(verbs(stages.iter().map(|it| &it.outline)));
    let is_changed = older_version.is_some()
        || !has_same_stages
        || pairs.len() != chain.iter().filter(|it| it.has_state).count()
        || !pairs.is_sorted_by_key(|&(_, then)| then)
        || pairs.iter().any(|&(now, then)| chain[now].lanes != stages[then].lanes.len());
    let is_replayed = do_sides_repeat || repeated.is_some_and(|count| count > 0);
    if is_replayed && is_changed {
        let cause = format!("the program has changed since the checkpoint, so {CANNOT_SKIP}");
        return Err(Error::new(ErrorKind::Checkpoint, cause));
    } else if repeated.is_none() {
        check_tail(&chain, &stages, &pairs)?;
    }
    // A stateless pipe keeps its watermark and its marks, as long as nothing before it has changed.
    pairs.extend((0..alike).filter(|&at| !chain[at].has_state).map(|at| (at, at)));

    let mut watermarks = watermarks(&chain, &stages).into_iter();
    let start = |(pipe, declared): (usize, Declared<'a>)| {
        let state = pairs.iter().find(|&&(now, _)| now == pipe).map(|&(_, then)| Restoring {
            lanes: std::mem::take(&mut stages[then].lanes),
            has_settings: stages[then].outline.is_known(),
            older_version,
            conversions: declared.conversions,
            is_unchecked: stages[then].is_unchecked,
            keeps_lanes,
            is_replayed,
        });
        let watermarks = watermarks.by_ref().take(declared.watermarks).collect();
        Start { name: declared.outline.name, state, watermarks, sides: declared.sides }
    };
    Ok((chain.into_iter().enumerate().map(start).collect(), is_changed))
}
