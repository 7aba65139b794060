//! The report: one page that needs no other file.

use super::Part;
use super::table::{Table, text};

const HEAD: &str = "<!DOCTYPE html>
<html lang=\"en\">
<meta charset=\"utf-8\">
<title>dynpipe-perf</title>
<style>
body { font: 15px/1.5 sans-serif; max-width: 75em; margin: 2em auto; padding: 0 1em; color: #222 }
h2 { margin-top: 2em; border-bottom: 2px solid #ccc }
img { max-width: 100% }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 2px 8px; border-bottom: 1px solid #ddd; text-align: left }
.warning { background: #fff3cd; border-left: 4px solid #e69f00; padding: 0.3em 0.8em }
td.number { text-align: right }
</style>
<h1>dynpipe-perf</h1>
<p>Figures are medians of interleaved runs. The columns min and max, and the whiskers of the plots,
show the spread of those runs.</p>
";

pub(super) fn page(experiments: &[(&str, Vec<Part>)]) -> String {
    let mut html = HEAD.to_owned();
    for (experiment, parts) in experiments.iter().filter(|(_, parts)| !parts.is_empty()) {
        html += &element("h2", experiment);
        html.extend(parts.iter().map(|each| part(experiment, each)));
    }
    html + "</html>\n"
}

fn part(experiment: &str, part: &Part) -> String {
    let label = part.label.as_ref().map(|label| format!("{label}: ")).unwrap_or_default();
    let mut html = element("h3", &(label + &part.subjects.join(", ")));
    html += &element("pre", &part.command);
    html += &element("p", &part.machine.describe());
    html.extend(
        part.warnings.iter().map(|it| format!("<p class=\"warning\">{}</p>\n", escape(it))),
    );
    html += &format!("<ul>\n{}</ul>\n", elements("li", &part.notes));
    for (name, content) in part.files.iter().zip(&part.contents) {
        if name.ends_with(".svg") {
            html += &format!("<img alt=\"{}\" src=\"{}\">\n", escape(name), data_url(content));
        }
        html += &format!("<p>{}</p>\n", link(name));
    }
    for each in &part.tables {
        html += &element("h4", &each.title);
        html += &format!("{}<p>{}</p>\n", table(each), link(&each.file(experiment)));
    }
    html
}

fn table(table: &Table) -> String {
    let titles: Vec<_> = table.columns.iter().map(|column| column.replace('_', " ")).collect();
    let rows = table.rows.iter().map(|row| {
        let cells = row.iter().map(|cell| {
            let class = if cell.is_number() { " class=\"number\"" } else { "" };
            format!("<td{class}>{}</td>", escape(&text(cell, 3)))
        });
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    });
    format!("<table>\n<tr>{}</tr>\n{}</table>\n", elements("th", &titles), rows.collect::<String>())
}

/// As an image, a flamegraph's script and styles stay out of the page.
fn data_url(svg: &str) -> String {
    let mut url = String::from("data:image/svg+xml,");
    for byte in svg.bytes() {
        match byte {
            b'"' | b'#' | b'%' | b'&' | b'<' | b'>' | ..b' ' | 0x7f.. => {
                url += &format!("%{byte:02X}")
            }
            _ => url.push(byte.into()),
        }
    }
    url
}

fn link(file: &str) -> String {
    format!("<a href=\"{0}\">{0}</a>", escape(file))
}

fn elements(tag: &str, texts: &[String]) -> String {
    texts.iter().map(|text| element(tag, text)).collect()
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", escape(text))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}
