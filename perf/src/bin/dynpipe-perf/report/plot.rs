//! Plots, as SVG.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::axis::Axis;
use crate::Result;
use crate::runs::Spread;

const SIZE: (u32, u32) = (1000, 480);
const FONT: (&str, i32) = ("sans-serif", 16);
const LETTER_WIDTH: u32 = 8;
const MOST_IN_LEGEND: usize = 18;
/// Okabe and Ito's colours, which the colour-blind can tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(200, 190, 40),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// A line through the medians.
    Curve,
    /// The same, with a dot and whiskers at each.
    Line,
    /// Dots and whiskers alone. The series stand side by side on a named y axis.
    Dots,
    /// A filled box over each spread.
    Boxes,
}

type Point = (Spread, Spread);

pub(crate) struct Plot {
    title: String,
    axes: (Axis, Axis),
    style: Style,
    series: Vec<(String, Vec<Point>)>,
}

impl Plot {
    pub(crate) fn new(title: &str, x: Axis, y: Axis, style: Style) -> Self {
        Self { title: title.into(), axes: (x, y), style, series: Vec::new() }
    }

    /// Gives these series the first colours, whether or not they get any points.
    pub(crate) fn with_series(mut self, labels: impl IntoIterator<Item: ToString>) -> Self {
        self.series.extend(labels.into_iter().map(|label| (label.to_string(), Vec::new())));
        self
    }

    pub(crate) fn add(&mut self, label: &str, x: impl Into<Spread>, y: impl Into<Spread>) {
        let point = (x.into(), y.into());
        match self.series.iter_mut().find(|(known, _)| known == label) {
            Some((_, points)) => points.push(point),
            None => self.series.push((label.into(), vec![point])),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.points().next().is_none()
    }

    pub(super) fn to_svg(&self) -> Result<String> {
        let mut svg = String::new();
        let page = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        page.fill(&WHITE)?;
        let body = page.titled(&self.title, (FONT.0, 21))?;
        let longest = self.series.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        let legend_width = 40 + LETTER_WIDTH * longest.min(40) as u32;
        let (chart, legend) = body.split_horizontally(SIZE.0 - legend_width);
        self.draw_chart(&chart)?;
        self.draw_legend(&legend)?;
        page.present()?;
        drop((page, body, chart, legend));
        Ok(svg)
    }

    fn points(&self) -> impl Iterator<Item = &Point> {
        self.series.iter().flat_map(|(_, points)| points)
    }

    fn draw_chart(&self, area: &DrawingArea<SVGBackend<'_>, Shift>) -> Result<()> {
        let x = self.axes.0.fit(self.points().flat_map(|(x, _)| [x.min, x.max]));
        let y = self.axes.1.fit(self.points().flat_map(|(_, y)| [y.min, y.max]));
        let mut chart = ChartBuilder::on(area)
            .margin(14)
            .x_label_area_size(46)
            .y_label_area_size(36 + LETTER_WIDTH * y.longest_label() as u32)
            .build_cartesian_2d(x, y)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.12))
            .label_style(FONT)
            .x_desc(&self.axes.0.title)
            .y_desc(&self.axes.1.title)
            .draw()?;
        let canvas = chart.plotting_area();
        let is_joined = matches!(self.style, Style::Curve | Style::Line);
        for (index, (_, points)) in self.series.iter().enumerate() {
            let colour = colour(index);
            let path = |points: Vec<_>, width| PathElement::new(points, colour.stroke_width(width));
            if is_joined {
                canvas
                    .draw(&path(points.iter().map(|(x, y)| (x.median, y.median)).collect(), 2))?;
            }
            let place = (index as f64 + 0.5) / self.series.len() as f64;
            let shift = if self.style == Style::Dots { 0.6 * (0.5 - place) } else { 0.0 };
            for (x, y) in points.iter().filter(|_| self.style != Style::Curve) {
                if self.style == Style::Boxes {
                    canvas
                        .draw(&Rectangle::new([(x.min, y.min), (x.max, y.max)], colour.filled()))?;
                    // The outline keeps a box that is under a pixel in sight.
                    canvas.draw(&Rectangle::new([(x.min, y.min), (x.max, y.max)], colour))?;
                } else {
                    canvas.draw(&path(vec![(x.min, y.min + shift), (x.max, y.max + shift)], 1))?;
                    canvas.draw(&Circle::new((x.median, y.median + shift), 4, colour.filled()))?;
                }
            }
        }
        Ok(())
    }

    fn draw_legend(&self, area: &DrawingArea<SVGBackend<'_>, Shift>) -> Result<()> {
        let shown = self.series.iter().enumerate().filter(|(_, (_, points))| !points.is_empty());
        for (top, (index, (label, _))) in (16..).step_by(22).zip(shown.take(MOST_IN_LEGEND)) {
            area.draw(&Rectangle::new([(2, top), (14, top + 12)], colour(index).filled()))?;
            area.draw(&Text::new(label.as_str(), (20, top + 1), FONT))?;
        }
        Ok(())
    }
}

fn colour(index: usize) -> RGBAColor {
    // Steps of the golden angle keep neighbouring hues apart.
    let beyond = || HSLColor((index as f64 * 0.382).fract(), 0.6, 0.5).to_rgba();
    COLOURS.get(index).map_or_else(beyond, Color::to_rgba)
}
