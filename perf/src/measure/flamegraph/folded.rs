//! Folded stacks: a line for each stack, with its frames between semicolons and then its weight.

use std::collections::BTreeMap;

use inferno::flamegraph::{self, Options};

use crate::Result;
use crate::measure::report::Part;

/// The microseconds of CPU time that one run spends in each stack.
pub(crate) type Folded = BTreeMap<String, u64>;

/// That of a part of the experiment, unless a release before stage frames wrote it.
pub(crate) fn of(part: &Part) -> Option<Folded> {
    let weighed = |line: &str| {
        let (stack, micros) = line.rsplit_once(' ')?;
        Some((stack.into(), micros.parse().ok()?))
    };
    part.content_of(".folded")?.lines().map(weighed).collect()
}

/// Adds the stacks and their picture.
#[cfg(has_profiler)]
pub(super) fn add(part: &mut Part, title: &str, stacks: &Folded) {
    let lines = stacks.iter().map(|(stack, micros)| format!("{stack} {micros}\n"));
    let text = String::from_iter(lines);
    part.file("profile.folded", text.clone());
    draw(part, "profile.svg", title.into(), text);
}

/// Adds a picture with the widths of `after`: red where it takes more time than `before`, and blue where less.
pub(crate) fn add_difference(part: &mut Part, title: String, before: &Folded, after: &Folded) {
    let mut both = BTreeMap::<_, [u64; 2]>::new();
    for (side, stacks) in [before, after].into_iter().enumerate() {
        stacks.iter().for_each(|(stack, &micros)| both.entry(stack).or_default()[side] = micros);
    }
    let text = String::from_iter(both.iter().map(|(stack, [a, b])| format!("{stack} {a} {b}\n")));
    part.file("difference.folded", text.clone());
    draw(part, "difference.svg", title, text);
}

fn draw(part: &mut Part, name: &str, title: String, text: String) {
    part.picture(name, move |footer| -> Result<String> {
        let (mut svg, mut style) = (Vec::new(), Options::default());
        (style.title, style.subtitle) = (title, Some(footer.join(" ")));
        (style.image_width, style.count_name, style.hash) = (Some(1200), "µs a run".into(), true);
        flamegraph::from_lines(&mut style, text.lines(), &mut svg)?;
        Ok(String::from_utf8(svg)?)
    });
}
