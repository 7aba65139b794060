//! The ratios of a run as a bar chart, in SVG.

use std::error::Error;
use std::path::Path;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const TITLE: &str = "Each program's time over dynpipe's (log scale; above 1, dynpipe is faster)";
/// These can be told apart with any kind of colour blindness.
const COLOURS: [RGBColor; 4] =
    [RGBColor(230, 159, 0), RGBColor(0, 114, 178), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];
const BAR_PIXELS: u32 = 14;

/// One comparison: each later contender, with its median over the first's.
pub(crate) struct Group {
    pub(crate) name: String,
    pub(crate) ratios: Vec<(String, f64)>,
}

pub(crate) fn write(path: &Path, groups: &[Group]) -> Result<(), Box<dyn Error>> {
    let ratios = || groups.iter().flat_map(|group| &group.ratios);
    let (least, most) = ratios().fold((1.0, 1.0), |(least, most): (f64, f64), (_, ratio)| {
        (least.min(0.8 * ratio), most.max(*ratio))
    });
    // A row for each bar, and an empty one after each group.
    let rows = (ratios().count() + groups.len()) as u32;
    let page = SVGBackend::new(path, (720, 70 + BAR_PIXELS * rows)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(TITLE, ("sans-serif", 18))
        .margin(10)
        .margin_left(170)
        .x_label_area_size(24)
        .build_cartesian_2d((least..2.0 * most).log_scale(), -f64::from(rows)..1.0)?;
    let tick = |ratio: &f64| format!("{ratio}×");
    let mut mesh = chart.configure_mesh();
    mesh.disable_y_mesh().x_label_formatter(&tick).label_style(("sans-serif", 15)).draw()?;

    let text = |side| TextStyle::from(("sans-serif", 15)).pos(Pos::new(side, VPos::Center));
    let (mut contenders, mut top) = (Vec::new(), 0.0);
    for Group { name, ratios } in groups {
        let (x, y) = chart.backend_coord(&(least, top - ratios.len() as f64 / 2.0));
        page.draw_text(&name.replace("/file/", ", "), &text(HPos::Right), (x - 8, y))?;
        for (contender, ratio) in ratios {
            let known = contenders.iter().position(|known| *known == contender);
            let colour = COLOURS[known.unwrap_or(contenders.len()) % COLOURS.len()].filled();
            let bar =
                chart.draw_series([Rectangle::new([(1.0, top), (*ratio, top - 0.9)], colour)])?;
            if known.is_none() {
                contenders.push(contender);
                bar.label(contender)
                    .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 14, y + 5)], colour));
            }
            let (x, y) = chart.backend_coord(&(ratio.max(1.0), top - 0.5));
            page.draw_text(&format!("{ratio:.1}"), &text(HPos::Left), (x + 4, y))?;
            top -= 1.0;
        }
        top -= 1.0;
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperRight).background_style(WHITE);
    legend.label_font(("sans-serif", 15)).draw()?;
    Ok(page.present()?)
}
