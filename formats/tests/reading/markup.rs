//! GML and GraphML.

use dynpipe_formats::ErrorKind::{Malformed, Mismatch};

use crate::support::{Outcome, conditions, read, read_with};

const GML: &str = r#"Creator "a program"
graph [
  # Edges may come before their nodes.
  edge [ source 0 target 1 score 0.9 graphics [ width 2 ] ]
  node [ id 0 label "Zo&#235; &amp; [Al]" ]
  node [ id 1 ]
  node [ id 2 label "cy" ]
  node [ id 3 label "alone" ]
  edge [ source 1 target 2 score 0.1 ]
]
"#;

/// A file that ends early must not pass for a smaller graph.
fn refuses_every_cut(name: &str, text: &str) {
    for end in 1..text.trim_end().len() {
        assert!(read(name, &text.as_bytes()[..end]).is_err(), "{}", &text[..end]);
    }
}

#[test]
fn gml_names_its_nodes_by_their_labels() {
    let graph = read("-", GML).unwrap();
    assert_eq!((graph.proper_edges(), graph.vertices), ("1~cy, Zoë & [Al]~1".into(), 4));
    let graph = read_with("-", GML, &conditions(&["score>0.5"])).unwrap();
    assert_eq!((graph.proper_edges(), graph.vertices), ("Zoë & [Al]~1".into(), 4));
}

#[test]
fn equal_labels_stay_two_vertices() {
    let text = "graph [ node [ id 1 label \"al\" ] node [ id 2 label \"al\" ] ]";
    read("g", text).warns("al~al, al (2)~al (2)", "one label");
}

#[test]
fn faulty_gml_is_refused() {
    refuses_every_cut("g.gml", GML);
    read("g", "graph [\nnode [ id 1 ]\nnode [ id 1 ] ]").fails(Malformed, 3, "second node");
    read("g", "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]").fails(Mismatch, None, "`2`");
    read("g", "graph [ ]\ngraph [ ]").fails(Malformed, 2, "second graph");
    read_with("g", GML, &conditions(&["kind!=x"])).fails(Mismatch, None, "`kind`");
}

#[cfg(feature = "graphml")]
mod graphml {
    use dynpipe_formats::ErrorKind::{Malformed, Unsupported};

    use crate::support::{Outcome, conditions, gzip, read, read_with};

    const GRAPHML: &str = r#"<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="d0" for="edge" attr.name="score"><default>1</default></key>
  <graph edgedefault="directed">
    <node id="A &amp; B"/>
    <node id="group"><graph><node id="inner"/></graph></node>
    <node id="alone"/>
    <!-- <edge source="alone" target="group"/> -->
    <edge source="A &amp; B" target="group"><data key="d0"> 0.25 </data></edge>
    <edge source="group" target="inner"/>
  </graph>
</graphml>
"#;

    #[test]
    fn nested_graphs_defaults_and_entities_are_read() {
        let graph = read("-", gzip(GRAPHML.as_bytes())).unwrap();
        assert_eq!((graph.proper_edges(), graph.vertices), ("A & B~group, group~inner".into(), 4));
        let graph = read_with("-", GRAPHML, &conditions(&["score>0.5"])).unwrap();
        assert_eq!((graph.proper_edges(), graph.vertices), ("group~inner".into(), 4));
    }

    #[test]
    fn numbered_nodes_take_their_names_from_their_data() {
        let text = r#"<graphml><key id="k" for="node" attr.name="name"/><graph>
            <node id="n0"><data key="k">al</data></node><node id="n1"><data key="k">bo</data></node>
            <edge source="n0" target="n1"/></graph></graphml>"#;
        assert_eq!(read("g", text).unwrap().proper_edges(), "al~bo");
    }

    #[test]
    fn declared_entities_are_neither_fetched_nor_expanded() {
        for entity in ["SYSTEM \"other.xml\"", "\"&e;&e;\""] {
            let text = format!(
                "<!DOCTYPE graphml [<!ENTITY e {entity}>]>\n<graphml><graph><node id=\"&e;\"/></graph></graphml>"
            );
            read("g", text).fails(Malformed, 2, "entity");
        }
    }

    #[test]
    fn faulty_graphml_is_refused() {
        super::refuses_every_cut("g.graphml", GRAPHML);
        read("g", "<graphml><graph>\n<hyperedge/></graph></graphml>").fails(
            Unsupported,
            2,
            "hyper",
        );
        read("g", "<graphml><graph>\n<edge source='a'/></graph></graphml>")
            .fails(Malformed, 2, "target");
    }
}
