//! Each flag that a refusal suggests leads to the right graph.

use crate::Folder;

/// A file's name and content, the flags that the message must hold, and the components that they give.
const CASES: &[(&str, &str, &str, &str)] = &[
    ("g", "3 2\n2\n1 3\n2\n", "--format metis", "1 2 3"),
    ("g", "1 2 3\n4 5\n", "--format adjlist", "1 2 3/4 5"),
    ("g", "1 2 30\n4 5\n", "--format edges", "1 2/4 5"),
    ("g", "1: 2 3\n4: 5\n6:\n", "--format adjlist", "1 2 3/4 5/6"),
    ("g", "1\t2,3\n4\t5,6\n7\t8\n", "--format adjlist", "1 2 3/4 5 6/7 8"),
    ("g.csv", "a;b;c\nd;e\nc;f\n", "--format adjlist", "a b c f/d e"),
    ("g", "a b c d\ne f\n", "--format adjlist", "a b c d/e f"),
    ("g", "0 1 0\n1 0 0\n0 0 0\n", "--format matrix", "1 2/3"),
    ("g.csv", ",a,b,c\na,0,0,1\nb,0,0,0\nc,1,0,0\n", "--format matrix", "a c/b"),
    (
        "g.csv",
        ",x,y,z\na,1,0,0\nb,0,1,1\n",
        "--format matrix --bipartite",
        "a left x right/b left y right z right",
    ),
    ("g", "e 1 2\ne 3 4\n", "--columns 2,3", "1 2/3 4"),
    ("g", "a -> b\nc -> d\n", "--columns 1,3", "a b/c d"),
    ("g", "1900000001 a b\n1900000002 b c\n", "--columns 2,3", "a b c"),
    ("g", "      4 a b\n      2 b c\n", "--columns 2,3", "a b c"),
    ("g", "from to\n0 5 6\n1 7 8\n", "--columns 2,3", "5 6/7 8"),
    ("g", "9 3\n5 6\n6 7\n1 2\n", "--header", "1 2/5 6 7"),
    ("g.csv", "payer,shop\na,b\n", "--header", "a b"),
    ("g.csv", "a,b\nc,d\n", "--no-header", "a b/c d"),
    ("g.csv", "user_id,film_id\n1,2\n2,3\n", "--bipartite", "1 left 2 right/2 left 3 right"),
    ("g.csv", "user_id,film_id\n1,2\n2,3\n", "--no-bipartite", "1 2 3"),
    ("g.csv", "db_l,id_l,db_r,id_r\nx,1,y,1\n", "--columns db_l+id_l,db_r+id_r", "x 1 y 1"),
    ("g.tsv", "from\tto\na\t--\nb\t--\n", "--null='--'", "a/b"),
    ("g", "1 2\n2 X\n3 4\n", "--exact-names", "1 2 X/3 4"),
    ("g.tsv", "from\tto\na\t-\nb\t-\n", "--null '-'", "a/b"),
    ("g.csv", "from,to\na,NULL\nb,NULL\n", "--null 'NULL'", "a/b"),
    ("g.csv", "from,to\n\"a\\\"b\",c\n", "--escape '\\'", "\"a\"\"b\" c"),
    ("g.txt", "a b\n#c a\n", "--format csv", "\"#c\" a b"),
    ("g.graph", "5 6\n1 2\n", "--format edges", "1 2/5 6"),
];

#[test]
fn suggested_flags_give_the_right_components() {
    for &(name, content, flags, expected) in CASES {
        let folder = Folder::with(&[(name, content)]);
        let first = folder.run(&format!("components {name}"));
        assert!(first.code == Some(1) && first.stderr.contains(flags), "{content}: {first:?}");

        let second = folder.shell(&format!("\"$0\" components {name} --members out {flags}"));
        assert!(second.code == Some(0) && second.stderr.is_empty(), "{content}: {second:?}");
        let members = folder.read("out").replace('\t', " ");
        assert_eq!(Vec::from_iter(members.lines().skip(1)).join("/"), expected, "{content}");
    }
}
