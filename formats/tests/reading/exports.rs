//! What common tools and data sets write, and could be taken for another graph.

use dynpipe_formats::ErrorKind::Ambiguous;
use dynpipe_formats::{Input, Options};

use crate::graph::read_all;
use crate::support::{Outcome, asks, read, read_with};

#[test]
fn a_telephone_number_keeps_its_plus() {
    read("g.csv", "from,to\n+14155550000,+34 612 345 678\n").is("+14155550000~+34 612 345 678");
    read("g.csv", "from,to\n112,113\n114,+4722\n+4722,115\n").is("112~113, 114~+4722, +4722~115");
    read("g.csv", "from,to\n+4722,113\n114,4722\n").refuses("two spellings");
    read("g", "1 2\n2 3\n3 4\n+7abc 5\n").refuses("something else");
}

#[test]
fn columns_that_describe_two_ids_do_not_win_over_them() {
    for names in
        ["id,match_id,name_1,name_2", "id,parent_id,left,right", "user_id,boss_id,email_x,email_y"]
    {
        read("g.csv", format!("{names}\n1,2,al,al\n3,4,al,bo\n")).fails(Ambiguous, 1, "--columns");
    }
    for names in
        ["id,reply_to_id,from,to", "match_id,batch_id,id_l,id_r", "id,study_id,gene1,gene2"]
    {
        read("g.csv", format!("{names}\n1,2,al,cy\n3,4,al,bo\n")).is("al~cy, al~bo");
    }
    read("g.csv", "node1,node2,edge_id,parent_id\n1,2,3,4\n").is("1~2");
    read("g.csv", "paid,match_id,user1,user2\n1,2,3,4\n").is("3~4");
}

#[test]
fn relatives_are_a_header_unless_they_are_vertices() {
    for names in ["caller callee", "parent_id child_id", "u v"] {
        read("g", format!("{names}\nal bo\nbo cy\n")).is("al~bo, bo~cy");
        read("g", format!("{names} day\n1 2 5\n2 3 6\n")).is("1~2, 2~3");
        read("g", format!("day {names}\n5 1 2\n6 2 3\n")).refuses("which two columns");
        read("g", format!("{names} day\n0.5 0.25 5\n")).refuses("which two columns");
    }
    read("g", "parent child\nchild adult\n").is("parent~child, child~adult");
    read("g.csv", "child,parent\n1,7\n").is("1~7");
    read("g", "# x y u v\n1 2 0.5 0.25\n2 3 0.75 0.1\n").is("1~2, 2~3");
    let late = format!("head tail\n{}head cat\n", "al bo\n".repeat(300));
    assert_eq!(read("g", late).unwrap().report.edges_read, 302);
    read("g", "u v\nw x\n").is("u~v, w~x");
    read("g", "u v\n").is("u~v");
    read("g.csv", "u,v,id_1,id_2\n5,6,1,2\n").is("1~2");
}

#[test]
fn names_that_were_split_at_their_blanks_are_refused() {
    read("g", "Ann Lee E1 {}\nBo Kim E1 {}\n").refuses("names hold blanks");
    asks("g", "Ann Lee Bo Kim {}\n", "names hold blanks", &["Ann+Lee~Bo+Kim"]);
    read("g", "a b 0 {'weight': 2}\nb c 0 {}\n").is("a~b, b~c");
    read("g.tsv", "a\tb\tcall\t{}\nb\tc\tmail\t{}\n").is("a~b, b~c");
    read("g.adjlist", "(0, 0) (0, 1) (0, 2)\n(0, 1) (0, 2)\n").refuses("tuples");
    let late = "al bo {}\nbo cy {'kind': 'old friend'}\n".repeat(200) + "Ann Lee bo {}\n";
    assert_eq!(read("g", late).refuses("not as wide").line(), Some(401));
    read("g", "    source  target\n0  Ann Lee  Bo Kim\n1   Bo Kim  Cy Fox\n").refuses("more words");
}

#[test]
fn a_matrix_under_numbers_is_no_edge_list() {
    asks(
        "g.csv",
        "5,6,8\n0.0,1.0,1.0\n1.0,0.0,0.0\n1.0,0.0,0.0\n",
        "adjacency matrix",
        &["5~5, 6~6, 8~8, 5~6, 5~8, 5~5, 6~5, 6~6, 8~5, 8~8"],
    );
}

#[test]
fn a_file_of_nothing_but_tags_is_not_empty() {
    asks("g", "#rust #go {}\n", "comment or a row", &["", "#rust~#go"]);
    asks(
        "g",
        "#a al\n#b bo\n#c al\n#d bo\n",
        "comment or a row",
        &["", "#a~al, #b~bo, #c~al, #d~bo"],
    );
    for comments in [
        "#source target\n",
        "#nodes 0\n#edges 0\n",
        "# no edges\n# at all\n",
        "#fields a b\n#close 2031\n",
    ] {
        read("g", comments).is("");
    }
}

#[test]
fn a_sign_beside_a_weight_is_named() {
    let weighted = Options::default().weighted(true);
    for amount in ["$12.50", "\"12,50\u{a0}€\"", "45%"] {
        read_with("g.csv", format!("from,to,weight\nal,bo,{amount}\n"), &weighted)
            .refuses("plain numbers");
    }
}

#[test]
fn a_point_beside_bare_integers_may_set_off_thousands() {
    let weighted = Options::default().weighted(true);
    read_with("g.tsv", "from\tto\tweight\na\tb\t950\nb\tc\t1.200\n", &weighted)
        .refuses("--decimal-mark");
    for weights in [
        ["950", "1.205"],
        ["0", "1.250"],
        ["1500", "1.250"],
        ["950.000", "1.200"],
        ["0.5", "1.200"],
    ] {
        read_with("g", format!("1\t2\t{}\n2\t3\t{}\n", weights[0], weights[1]), &weighted)
            .is("1~2, 2~3");
    }
}

#[test]
fn a_firewall_deletes_no_edge() {
    read("g.csv", "src,dst,action\na,b,allow\nb,c,drop\nc,a,drop\n").is("a~b, b~c, c~a");
    read("g.csv", "src,dst,action\na,b,drop\n").is("a~b");
    for [first, second] in
        [["accept", "unfriend"], ["accept", "rm"], ["keep", "drop"], ["add", "drop"]]
    {
        read("g.csv", format!("src,dst,action\na,b,{first}\na,b,{second}\n"))
            .refuses("deletes an edge");
    }
    read("g.csv", "src,dst,deleted\na,b,FALSCH\na,b,WAHR\n").refuses("deletes an edge");
}

#[test]
fn ids_within_families_are_not_merged() {
    let text = "FID1\tID1\tFID2\tID2\tKinship\nA\t1\tB\t2\t0.25\nC\t1\tD\t2\t0.25\n";
    asks("g.kin0", text, "two values", &["A+1~B+2, C+1~D+2", "1~2, 1~2"]);
}

#[test]
fn a_sif_file_may_have_a_header() {
    read("g.sif", "source\tmetaedge\ttarget\ng1\tGiG\tg2\n").is("g1~g2");
    read("g.sif", "SRC pp DST\nSRC pp EGFR\n").is("SRC~DST, SRC~EGFR");
}

#[test]
fn a_file_that_is_no_part_of_the_first_table_is_refused() {
    let both = |first: &str, second: &str| {
        let inputs =
            [Input::bytes("1.csv", first.as_bytes()), Input::bytes("2.csv", second.as_bytes())];
        read_all(inputs, &Options::default())
    };
    let (edges, nodes) = ("Source,Target\n1,2\n", "Id,Label\n1,Ann\n2,Bo\n");
    both(edges, nodes).refuses("--vertices");
    both(nodes, edges).refuses("--vertices");
    both(edges, "node,neighbor\n2,3\n").is("1~2, 2~3");
    both(edges, "id,parent_id\n2,3\n").is("1~2, 2~3");
    both("amount,source,target\n50,1,2\n", "20,3,4\n").refuses("--columns 2,3");
    both("amount,source,target\n50,1,2\n", "3,4\n").is("1~2, 3~4");
    both("source,target,amount\n1,2,50\n", "3,4,20\n").is("1~2, 3~4");
}

#[test]
fn a_known_header_shows_the_delimiter() {
    read("g", "source\ttarget\nLee, Al\t\"two\nlines\"\n\"two\nlines\"\tKim, Bo\n\"two\nlines\"\tLee, Al\n")
        .is("Lee, Al~two\nlines, two\nlines~Kim, Bo, two\nlines~Lee, Al");
}
