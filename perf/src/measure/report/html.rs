//! The report: one page that needs no other file.

use maud::{Markup, PreEscaped, html};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::ReportPart;
use super::table::{ReportTable, text};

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
const NOT_IN_A_URL: &AsciiSet = &CONTROLS.add(b'"').add(b'#').add(b'%').add(b'<').add(b'>');

pub(super) fn page(experiments: &[(&str, Vec<ReportPart>)]) -> String {
    let page = html! {
        (PreEscaped(HEAD))
        @for (experiment, parts) in experiments.iter().filter(|(_, parts)| !parts.is_empty()) {
            h2 { (experiment) }
            @for each in parts { (part(experiment, each)) }
        }
    };
    page.into_string() + "</html>\n"
}

fn part(experiment: &str, part: &ReportPart) -> Markup {
    let link = |file: &str| html! { p { a href=(file) { (file) } } };
    html! {
        h3 { @if let Some(label) = &part.label { (label) ": " } (part.subjects.join(", ")) }
        pre { (part.command) }
        p { (part.machine.describe()) }
        @for warning in &part.warnings { p.warning { (warning) } }
        ul { @for note in &part.notes { li { (note) } } }
        @for (name, content) in part.files.iter().zip(&part.contents) {
            // As an image, a flamegraph's script and styles stay out of the page.
            @if name.ends_with(".svg") {
                img alt=(name) src={ "data:image/svg+xml," (utf8_percent_encode(content, NOT_IN_A_URL)) };
            }
            (link(name))
        }
        @for each in &part.tables { (table(each)) (link(&each.file(experiment))) }
    }
}

fn table(table: &ReportTable) -> Markup {
    html! {
        h4 { (table.title) }
        table {
            tr { @for column in &table.columns { th { (column.replace('_', " ")) } } }
            @for row in &table.rows {
                tr { @for cell in row { td.number[cell.is_number()] { (text(cell, 3)) } } }
            }
        }
    }
}
