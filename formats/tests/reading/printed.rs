//! Tables as shells, notebooks and Markdown print them.

use dynpipe_formats::ErrorKind::Mismatch;

use crate::support::{Outcome, read};

#[test]
fn borders_rules_and_footers_change_nothing() {
    for text in [
        " src | dst \n-----+-----\n al  | bo\n bo  | cy\n(2 rows)\n\nTime: 0.3 ms\n",
        "+-----+-----+\n| src | dst |\n+-----+-----+\n| al  | bo  |\n| bo  | cy  |\n+-----+-----+\n\
         2 rows in set (0.00 sec)\n",
        "┌─────────┬─────────┐\n│   src   │   dst   │\n│ varchar │ varchar │\n├─────────┼─────────┤\n\
         │ al      │ bo      │\n│ bo      │ cy      │\n└─────────┴─────────┘\n",
        "shape: (2, 2)\n┌─────┬─────┐\n│ src ┆ dst │\n│ --- ┆ --- │\n│ str ┆ str │\n╞═════╪═════╡\n\
         │ al  ┆ bo  │\n│ bo  ┆ cy  │\n└─────┴─────┘\n",
        "src  dst\n---  ---\nal   bo \nbo   cy \n",
        "| who | whom |\n|:----|-----:|\n| al | bo |\n| bo | cy |\n",
        "The calls:\n\n```csv\nsrc,dst\nal,bo\nbo,cy\n```\n\nThat is all.\n",
        "~~~\n| src | dst |\n|---|---|\n| al | bo |\n| bo | cy |\n~~~\n",
    ] {
        read("g.txt", text).is("al~bo, bo~cy");
        read("-", text.replace('\n', "\r\n")).is("al~bo, bo~cy");
    }
}

#[test]
fn a_table_that_is_not_whole_is_refused() {
    read("g", " a | b\n---+---\n 1 | 2\n(2 rows)\n").fails(Mismatch, 4, "not whole");
    read("g", "| a | b |\n|---|---|\n| 1 | 2 |\n| … | … |\n").fails(Mismatch, 4, "left out");
    read("g", "```\n1 2\n```\n```\n3 4\n```\n").fails(Mismatch, 4, "second fence");
    read("g", "| a | b |\n|---|---|\n| al | a long na… |\n").refuses("cut short");
}
