//! Folded stacks: a line for each stack, with its frames between semicolons and then its weight.

use std::collections::BTreeMap;
use std::fmt::Display;

use inferno::flamegraph::{self, Options};

use crate::Result;
use crate::measure::report::{ReportPart, ReportTable, row};

/// The microseconds of CPU time that one run spends in each stack.
pub(crate) type Folded = BTreeMap<String, u64>;

/// That of a part of the experiment, unless a release before stage frames wrote it.
pub(crate) fn of(part: &ReportPart) -> Option<Folded> {
    let weighed = |line: &str| {
        let (stack, micros) = line.rsplit_once(' ')?;
        Some((stack.into(), micros.parse().ok()?))
    };
    part.content_of(".folded")?.lines().map(weighed).collect()
}

/// Adds each stage's times, and a picture with the widths of `after`. There a frame is red if its own time is
/// longer than in `before`, and blue if it is shorter.
pub(crate) fn add_difference(
    part: &mut ReportPart,
    title: String,
    before: &Folded,
    after: &Folded,
) {
    let [mut stacks, mut stages] = [(); 2].map(|()| BTreeMap::<&str, [u64; 2]>::new());
    for (side, folded) in [before, after].into_iter().enumerate() {
        for (stack, &micros) in folded {
            stacks.entry(stack).or_default()[side] = micros;
            stages.entry(stack.split(';').next().unwrap_or(stack)).or_default()[side] += micros;
        }
    }
    let mut table =
        ReportTable::new("stages", "CPU time of one run, by stage", "stage,a_s,b_s,ratio");
    for (stage, micros) in stages {
        let [a, b] = micros.map(|it| it as f64 / 1e6);
        row!(table, stage, a, b, (a > 0.0).then(|| b / a));
    }
    part.table(table);
    let weights = stacks.into_iter().map(|(stack, [a, b])| (stack, format!("{a} {b}")));
    add(part, "difference", title, weights);
}

/// Adds the stacks, each with its weight or its two, and their picture.
pub(super) fn add(
    part: &mut ReportPart,
    name: &str,
    title: String,
    stacks: impl IntoIterator<Item = (impl AsRef<str>, impl Display)>,
) {
    let (mut file, mut text) = (String::new(), String::new());
    for (stack, weights) in stacks {
        let stack = stack.as_ref();
        file += &format!("{stack} {weights}\n");
        // Lines are sorted as text. Without an invisible end to each frame, `map.map` would come between
        // `map` and its callees.
        text += &format!("{}\u{200b} {weights}\n", stack.replace(';', "\u{200b};"));
    }
    part.file(&format!("{name}.folded"), file);
    part.picture(&format!("{name}.svg"), move |footer| -> Result<String> {
        // It has one line, so each warning is cut to its first clause.
        let clauses = footer.iter().skip(1).filter_map(|it| it.split(", so ").next());
        let subtitle = clauses.fold(footer[0].clone(), |line, clause| {
            format!("{line} {}.", clause.trim_end_matches('.'))
        });
        let (mut svg, mut style) = (Vec::new(), Options::default());
        (style.title, style.subtitle, style.image_width) = (title, Some(subtitle), Some(1200));
        (style.count_name, style.hash) = ("µs a run".into(), true);
        flamegraph::from_lines(&mut style, text.lines(), &mut svg)?;
        Ok(String::from_utf8(svg)?)
    });
}

#[test]
fn a_stage_is_one_bar_beside_one_whose_name_begins_the_same() {
    let (stacks, mut part) = (["map", "map.map", "map;malloc"], ReportPart::default());
    add(&mut part, "p", String::new(), stacks.map(|it| (it, 500)));
    part.draw(String::new()).unwrap();
    assert_eq!(part.content_of(".svg").unwrap().matches("<title>map\u{200b} (").count(), 1);
}
