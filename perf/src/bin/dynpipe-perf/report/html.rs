//! The report: one page that needs no other file.

use super::Section;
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
td.number { text-align: right }
</style>
<h1>dynpipe-perf</h1>
<p>Figures are medians of interleaved runs. The columns min and max, and the whiskers of the plots,
show the spread of those runs.</p>
";

pub(super) fn page(sections: &[Section]) -> String {
    HEAD.to_owned() + &sections.iter().map(section).collect::<String>() + "</html>\n"
}

fn section(section: &Section) -> String {
    let mut html = element("h2", &section.experiment);
    html += &element("pre", &section.command);
    html += &element("p", &section.machine.describe());
    html += &format!("<ul>\n{}</ul>\n", elements("li", &section.notes));
    for (name, svg) in section.files.iter().zip(&section.contents) {
        if !svg.is_empty() {
            html += &format!("<img alt=\"{}\" src=\"{}\">\n", escape(name), data_url(svg));
        }
        html += &format!("<p>{}</p>\n", link(name));
    }
    for each in &section.tables {
        html += &element("h3", &each.title);
        html += &format!("{}<p>{}</p>\n", table(each), link(&each.file(&section.experiment)));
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
