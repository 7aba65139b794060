//! Drawing a plot as SVG.

use std::collections::BTreeSet;
use std::ops::Range;

use plotters::coord::{CoordTranslate, Shift};
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use super::plot::{MARKS, Plot, Point, Series, Style};
use crate::Result;

const WIDTH: i32 = 1000;
const FONT: (&str, i32) = ("sans-serif", 17);
const LETTER_WIDTH: i32 = 8;
const LEGEND_LINE: i32 = 22;
const FOOTER_LINE: i32 = 18;
const MARK_ROW: i32 = 12;
/// The distance between the series in one row of dots, and at one x of a line plot.
const DOT_SPACING: i32 = 11;
const LINE_SPACING: i32 = 9;
/// The width of the strip, beside a plot of dots, that holds the runs over the limit.
const LIMIT_STRIP: i32 = 28;
const GREY: RGBColor = RGBColor(110, 110, 110);
/// Okabe and Ito's colours, which the colour-blind can tell apart, and two darker ones.
const COLOURS: [RGBColor; 10] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(200, 190, 40),
    RGBColor(100, 50, 160),
    RGBColor(110, 70, 30),
];
/// The corners of each marker but the first, a circle. Shapes tell series apart in grey print.
const SHAPES: [&[Pixel]; 4] = [
    &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
    &[(0, -5), (5, 4), (-5, 4)],
    &[(0, -6), (5, 0), (0, 6), (-5, 0)],
    &[(0, 5), (5, -4), (-5, -4)],
];

type Pixel = (i32, i32);
type Page<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// `footer` is small print for the bottom, a line for each part.
pub(super) fn svg(plot: &Plot, footer: &[String]) -> Result<String> {
    let legend = Vec::from_iter(plot.series.iter().enumerate().filter(|(_, it)| !it.is_empty()));
    let labels = legend.iter().map(|(_, series)| series.label.chars().count() as i32);
    let legend_width = 56 + LETTER_WIDTH * labels.max().unwrap_or(0).clamp(14, 44);
    let rows = plot.axes.1.name_count() as i32;
    let body = match plot.style {
        Style::Dots => 80 + rows * (22 + DOT_SPACING * legend.len() as i32),
        _ => 430.max(80 + rows * 26),
    };
    let marked = plot.series.iter().filter(|series| !series.marks.is_empty()).count() as i32;
    let top = if plot.caption.is_empty() { 36 } else { 56 } + MARK_ROW * marked;
    let height = top + body.max(60 + LEGEND_LINE * (legend.len() + plot.guides.len()) as i32);

    let mut svg = String::new();
    let size = (WIDTH as u32, (height + FOOTER_LINE * footer.len() as i32) as u32);
    let whole = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    whole.fill(&WHITE)?;
    for (text, line) in footer.iter().zip(0..) {
        // All but the first are warnings.
        let font = (FONT.0, (2200 / text.chars().count().max(1) as i32).min(14)).into_font();
        let style = font.color(if line == 0 { &GREY } else { &COLOURS[3] });
        whole.draw_text(text, &style, (14, height + FOOTER_LINE * line))?;
    }
    let page = whole.split_vertically(height).0;
    let centred = |size| TextStyle::from((FONT.0, size)).pos(Pos::new(HPos::Center, VPos::Center));
    let fitting = (2200 / plot.title.chars().count().max(1) as i32).min(22);
    page.draw_text(&plot.title, &centred(fitting), (WIDTH / 2, 20))?;
    page.draw_text(&plot.caption, &centred(15).color(&GREY), (WIDTH / 2, 44))?;
    let chart = Chart::new(plot, &page, top, legend_width)?;
    for (index, (_, ends)) in plot.guides.iter().enumerate() {
        chart.dashes(index, ends.map(|(x, y)| chart.pixel(x, y)))?;
    }
    // Series are shifted apart, so that their whiskers do not cover each other.
    for (&(index, series), from_middle) in legend.iter().zip((1 - legend.len() as i32..).step_by(2))
    {
        chart.draw_series(index, series, from_middle)?;
    }
    chart.draw_marks()?;
    chart.draw_legend(&legend, (WIDTH - legend_width + 4, top + 24))?;
    page.present()?;
    drop((page, whole));
    Ok(svg)
}

/// A plot's axes, placed on the page.
struct Chart<'a, 'b> {
    plot: &'a Plot,
    page: &'a Page<'b>,
    axes: Cartesian2d<Axis, Axis>,
    pixels: (Range<i32>, Range<i32>),
}

impl<'a, 'b> Chart<'a, 'b> {
    fn new(plot: &'a Plot, page: &'a Page<'b>, top: i32, legend_width: i32) -> Result<Self> {
        let points = plot.series.iter().flat_map(|series| &series.points);
        let corners = points.flat_map(|(x, y)| [(x.min, y.min), (x.max, y.max)]);
        let corners = corners.chain(plot.guides.iter().flat_map(|(_, ends)| *ends));
        let x = plot.axes.0.fit(corners.clone().map(|corner| corner.0));
        let y = plot.axes.1.fit(corners.map(|corner| corner.1));
        let has_strip = plot.style == Style::Dots && is_any_over_limit(plot);
        let mut chart = ChartBuilder::on(page)
            .margin(14)
            .margin_top(top + 8)
            .margin_right(legend_width + 14 + if has_strip { LIMIT_STRIP } else { 0 })
            .x_label_area_size(48)
            .y_label_area_size(38 + LETTER_WIDTH * y.longest_label() as i32)
            .build_cartesian_2d(x.clone(), y.clone())?;
        let (axes, pixels) =
            (chart.as_coord_spec().clone(), chart.plotting_area().get_pixel_range());
        let this = Self { plot, page, axes, pixels };
        let right = this.pixels.0.end + if has_strip { LIMIT_STRIP } else { 0 };
        for row in (0..y.name_count()).step_by(2) {
            let edge = |offset| this.pixel(0.0, row as f64 + offset).1;
            let band = [(this.pixels.0.start, edge(0.5)), (right, edge(-0.5))];
            page.draw(&Rectangle::new(band, RGBColor(240, 240, 240).filled()))?;
        }
        let mut mesh = chart.configure_mesh();
        if y.name_count() > 0 {
            mesh.disable_y_mesh();
        }
        mesh.light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.12))
            .label_style(FONT)
            .x_desc(&x.title)
            .y_desc(&y.title)
            .draw()?;
        if has_strip {
            let (x, y) = &this.pixels;
            this.line(vec![(x.end, y.start), (x.end, y.end)], GREY.into())?;
        }
        Ok(this)
    }

    fn pixel(&self, x: f64, y: f64) -> Pixel {
        self.axes.translate(&(x, y))
    }

    fn line(&self, corners: Vec<Pixel>, style: ShapeStyle) -> Result<()> {
        Ok(self.page.draw(&PathElement::new(corners, style))?)
    }

    fn dashes(&self, index: usize, ends: [Pixel; 2]) -> Result<()> {
        let length = if index == 0 { 3 } else { 9 };
        Ok(self.page.draw(&DashedPathElement::new(ends, length, 4, GREY.stroke_width(2)))?)
    }

    fn draw_series(&self, index: usize, series: &Series, from_middle: i32) -> Result<()> {
        let (colour, style) = (self.colour(index), self.plot.style);
        let shift = match style {
            Style::Dots => (0, from_middle * DOT_SPACING / 2),
            Style::Line => (from_middle * LINE_SPACING / 2, 0),
            Style::Steps | Style::Boxes => (0, 0),
        };
        let at = |x, y| plus(self.pixel(x, y), shift);
        let middle = |(x, y): &Point| at(x.median, y.median);
        let middles = Vec::from_iter(series.points.iter().map(middle));
        match style {
            Style::Line => self.line(middles, colour.stroke_width(2))?,
            Style::Steps => {
                let steps = middles.windows(2).flat_map(|it| [it[0], (it[1].0, it[0].1), it[1]]);
                self.line(steps.collect(), colour.stroke_width(2))?;
            }
            Style::Dots | Style::Boxes => {}
        }
        for point @ (x, y) in series.points.iter().filter(|_| style != Style::Steps) {
            let (least, most) = (at(x.min, y.min), at(x.max, y.max));
            if style == Style::Boxes {
                self.page.draw(&Rectangle::new([least, most], colour.filled()))?;
                continue;
            }
            let cap = if style == Style::Dots { (0, 3) } else { (3, 0) };
            let across = |end| [end, plus(end, cap), plus(end, (-cap.0, -cap.1)), end];
            self.line([across(least), across(most)].concat(), colour.into())?;
            self.marker(index, middle(point))?;
        }
        series.over_limit.iter().try_for_each(|&place| match style {
            Style::Dots => {
                self.cross((self.pixels.0.end + LIMIT_STRIP / 2, at(0.0, place).1), colour)
            }
            Style::Line => self.cross((at(place, 0.0).0, self.pixels.1.end - 10), colour),
            Style::Steps | Style::Boxes => Ok(()),
        })
    }

    fn draw_marks(&self) -> Result<()> {
        let marked = self.plot.series.iter().enumerate().filter(|(_, it)| !it.marks.is_empty());
        for ((index, series), row) in marked.zip(0..) {
            let bottom = self.pixels.1.start - 2 - MARK_ROW * row;
            for x in BTreeSet::from_iter(series.marks.iter().map(|&x| self.pixel(x, 0.0).0)) {
                self.tick(index, (x.min(self.pixels.0.end), bottom))?;
            }
        }
        Ok(())
    }

    fn tick(&self, index: usize, bottom: Pixel) -> Result<()> {
        self.line(vec![bottom, plus(bottom, (0, 2 - MARK_ROW))], self.colour(index).stroke_width(2))
    }

    fn colour(&self, index: usize) -> RGBAColor {
        if let Some(kind) = MARKS.iter().position(|it| *it == self.plot.series[index].label) {
            return [BLACK, RGBColor(160, 160, 160)][kind].to_rgba();
        }
        // Steps of the golden angle keep neighbouring hues apart.
        let beyond = || HSLColor((index as f64 * 0.382).fract(), 0.6, 0.5).to_rgba();
        COLOURS.get(index).map_or_else(beyond, Color::to_rgba)
    }

    fn marker(&self, index: usize, at: Pixel) -> Result<()> {
        let fill = self.colour(index).filled();
        match (index % (SHAPES.len() + 1)).checked_sub(1) {
            None => self.page.draw(&Circle::new(at, 4, fill))?,
            Some(shape) => {
                let corners = Vec::from_iter(SHAPES[shape].iter().map(|&corner| plus(at, corner)));
                self.page.draw(&Polygon::new(corners, fill))?;
            }
        }
        Ok(())
    }

    fn cross(&self, at: Pixel, colour: RGBAColor) -> Result<()> {
        Ok(self.page.draw(&Cross::new(at, 4, colour.stroke_width(2)))?)
    }

    fn draw_legend(&self, entries: &[(usize, &Series)], (left, top): Pixel) -> Result<()> {
        let font = TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center));
        let mut lines = 0;
        // Writes the next line, and gives the place for its symbol.
        let mut label = |text: &str| -> Result<Pixel> {
            let y = top + lines * LEGEND_LINE;
            lines += 1;
            self.page.draw_text(text, &font, (left + 30, y))?;
            Ok((left + 12, y))
        };
        for &(index, series) in entries {
            let at = label(&series.label)?;
            match self.plot.style {
                _ if !series.marks.is_empty() => self.tick(index, plus(at, (0, 5)))?,
                Style::Dots | Style::Line => self.marker(index, at)?,
                _ if series.points.is_empty() => self.cross(at, self.colour(index))?,
                Style::Steps | Style::Boxes => {
                    let corners = [plus(at, (-6, -6)), plus(at, (6, 6))];
                    self.page.draw(&Rectangle::new(corners, self.colour(index).filled()))?;
                }
            }
        }
        for (index, (name, _)) in self.plot.guides.iter().enumerate() {
            let at = label(name)?;
            self.dashes(index, [plus(at, (-11, 0)), plus(at, (11, 0))])?;
        }
        if is_any_over_limit(self.plot) {
            self.cross(label("over the limit")?, GREY.to_rgba())?;
        }
        Ok(())
    }
}

fn is_any_over_limit(plot: &Plot) -> bool {
    plot.series.iter().any(|series| !series.over_limit.is_empty())
}

fn plus(a: Pixel, b: Pixel) -> Pixel {
    (a.0 + b.0, a.1 + b.1)
}
