//! One type for linear, logarithmic and named axes, so that the drawing code is compiled once.

use std::ops::Range;

use itertools::Itertools;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use super::table::round;

#[derive(Clone)]
pub(crate) struct Axis {
    pub(super) title: String,
    scale: Scale,
    range: Range<f64>,
}

#[derive(Clone)]
enum Scale {
    Linear,
    /// With ticks at these values, or at round numbers if there are none.
    Log(Vec<f64>),
    /// The value of each name is its index.
    Names(Vec<String>),
}

impl Axis {
    /// It starts at zero.
    pub(crate) fn linear(title: &str) -> Self {
        Self { title: title.into(), scale: Scale::Linear, range: 0.0..1.0 }
    }

    pub(crate) fn log(title: &str) -> Self {
        Self::log_with_ticks(title, [])
    }

    pub(crate) fn log_with_ticks(title: &str, ticks: impl IntoIterator<Item = f64>) -> Self {
        let scale = Scale::Log(ticks.into_iter().collect());
        Self { scale, ..Self::linear(&format!("{title} (log scale)")) }
    }

    pub(crate) fn names(title: &str, names: impl IntoIterator<Item: ToString>) -> Self {
        let names = names.into_iter().map(|name| name.to_string()).collect();
        Self { scale: Scale::Names(names), ..Self::linear(title) }
    }

    /// Sets its range to hold these values.
    pub(super) fn fit(&self, values: impl Iterator<Item = f64>) -> Self {
        let ticks = if let Scale::Log(ticks) = &self.scale { &ticks[..] } else { &[] };
        let values = values.chain(ticks.iter().copied());
        // The confidence interval of two runs can reach to infinity. Its whisker then ends at the edge.
        let drawable = values.filter(|it| (1e-12..1e12).contains(it));
        let (least, most) = drawable.minmax().into_option().unwrap_or((1.0, 1.0));
        let range = match &self.scale {
            Scale::Linear => 0.0..most * 1.04,
            Scale::Log(_) => {
                let margin = (most / least).powf(0.06).max(1.2);
                least / margin..most * margin
            }
            Scale::Names(names) => -0.5..names.len() as f64 - 0.5,
        };
        Self { range, ..self.clone() }
    }

    /// How many names it has.
    pub(super) fn name_count(&self) -> usize {
        if let Scale::Names(names) = &self.scale { names.len() } else { 0 }
    }

    pub(super) fn longest_label(&self) -> usize {
        self.ticks().iter().map(|tick| self.format_ext(tick).chars().count()).max().unwrap_or(0)
    }

    fn ticks(&self) -> Vec<f64> {
        let Range { start, end } = self.range;
        match &self.scale {
            Scale::Linear => RangedCoordf64::from(start..end).key_points(10),
            Scale::Log(ticks) if !ticks.is_empty() => ticks.clone(),
            Scale::Log(_) => {
                let digits: &[f64] = match end / start {
                    500.0.. => &[1.0],
                    8.0.. => &[1.0, 2.0, 5.0],
                    _ => &[1.0, 1.2, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0],
                };
                let powers = (start.log10().floor() as i32..).map(|power| 10f64.powi(power));
                let ticks = powers.flat_map(|power| digits.iter().map(move |digit| digit * power));
                ticks.skip_while(|&tick| tick < start).take_while(|&tick| tick <= end).collect()
            }
            Scale::Names(names) => (0..names.len()).map(|index| index as f64).collect(),
        }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, (from, to): (i32, i32)) -> i32 {
        let Range { start, end } = self.range;
        let share = match self.scale {
            Scale::Log(_) => (value.max(start) / start).ln() / (end / start).ln(),
            _ => (value - start) / (end - start),
        };
        from + (share.clamp(0.0, 1.0) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &value: &f64) -> String {
        match &self.scale {
            Scale::Names(names) => names[value as usize].clone(),
            _ => round(value, 6),
        }
    }
}

#[test]
fn an_endless_value_is_drawn_at_the_edge() {
    let axis = Axis::log("").fit([0.0, 1.0, 10.0, 1e300, f64::INFINITY].into_iter());
    assert_eq!((axis.ticks(), axis.map(&f64::INFINITY, (5, 90))), (vec![1.0, 2.0, 5.0, 10.0], 90));
}
