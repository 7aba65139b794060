//! GraphML. Only XML's own five entities and numbered characters are resolved, so a document type
//! can neither fetch anything nor expand without bound.

use std::io::{Read, Take};

use foldhash::HashMap;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Element, SECOND_GRAPH, column_of};
use crate::Error;
use crate::stream::{MAX_LINE_BYTES, Source, too_long};
use crate::syntax::{excerpt, is_digits};

pub(super) struct Parser<'a> {
    /// The limit is renewed for each event, and bounds its memory.
    xml: Reader<Take<Source<'a>>>,
    buffer: Vec<u8>,
    document: Document,
}

/// What the events so far have said.
#[derive(Default)]
struct Document {
    names: Vec<Vec<u8>>,
    /// By the id of a `<key>` that is read: the cell that its data fills.
    columns: HashMap<String, usize>,
    defaults: Vec<Vec<u8>>,
    /// The id of the key for the names of nodes.
    name_key: Option<String>,
    /// The elements that are open, outermost first.
    open: Vec<Tag>,
    /// The node or edge whose data may still follow.
    current: Option<Element>,
    text: Vec<u8>,
    has_had_graph: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Tag {
    Root,
    /// With the cell that it fills, if it is read.
    Key(Option<usize>),
    Graph,
    NodeOrEdge,
    /// Its text fills this cell of the current element, or else of the defaults.
    Value(usize),
    Other,
}

type Found = Option<Element>;

impl<'a> Parser<'a> {
    pub(super) fn new(source: Source<'a>, names: Vec<Vec<u8>>) -> Self {
        let mut xml = Reader::from_reader(source.take(0));
        xml.config_mut().expand_empty_elements = true;
        let defaults = vec![Vec::new(); names.len()];
        let document = Document { names, defaults, ..Document::default() };
        Self { xml, buffer: Vec::new(), document }
    }
}

impl super::Parser for Parser<'_> {
    fn next(&mut self) -> Result<Found, Error> {
        loop {
            self.buffer.clear();
            self.xml.get_mut().set_limit(MAX_LINE_BYTES as u64);
            let line = self.xml.get_ref().get_ref().line_number();
            let event = self.xml.read_event_into(&mut self.buffer);
            let found = match event {
                _ if self.xml.get_ref().limit() == 0 => Err(too_long()),
                Ok(Event::Eof) => return self.document.end().map_err(|error| error.at_line(line)),
                Ok(event) => self.document.take(event, line),
                Err(error) => Err(from_xml(error)),
            };
            if let Some(found) = found.map_err(|error| error.at_line(line))? {
                return Ok(Some(found));
            }
        }
    }

    fn has_labels(&self) -> bool {
        self.document.name_key.is_some()
    }

    fn declares(&self, cell: usize) -> bool {
        self.document.columns.values().any(|&column| column == cell)
    }
}

impl Document {
    fn take(&mut self, event: Event<'_>, line: u64) -> Result<Found, Error> {
        let is_wanted = matches!(self.open.last(), Some(Tag::Value(_)));
        match event {
            Event::Start(start) => return self.start(&start, line),
            Event::End(_) => return Ok(self.close()),
            Event::Text(text) if is_wanted => self.text.extend(text.xml10_content().as_bytes()),
            Event::CData(text) if is_wanted => self.text.extend(text.xml10_content().as_bytes()),
            Event::GeneralRef(entity) if is_wanted => {
                let numbered = entity.resolve_char_ref().map_err(from_xml)?.map(String::from);
                let name = entity.xml10_content();
                let text = numbered.as_deref().or(resolve_xml_entity(&name));
                let cause =
                    || format!("the entity `&{};` is not expanded", excerpt(name.as_bytes()));
                self.text.extend(text.ok_or_else(|| Error::malformed(cause()))?.as_bytes());
            }
            _ => {}
        }
        if self.text.len() < MAX_LINE_BYTES { Ok(None) } else { Err(too_long()) }
    }

    fn start(&mut self, start: &BytesStart<'_>, line: u64) -> Result<Found, Error> {
        let optional = |name: &str| attribute(start, name);
        let required = |name: &str| {
            let value = optional(name)?.filter(|value| !value.is_empty()).map(String::into_bytes);
            value.ok_or_else(|| Error::malformed(format!("this element has no `{name}`")))
        };
        let mut found = None;
        let tag = match (self.open.last(), start.local_name().into_inner()) {
            (None, "graphml") => Tag::Root,
            (None, _) => return Err(Error::malformed("the outermost element is not `graphml`")),
            (Some(Tag::Root), "key") if self.has_had_graph => Tag::Other,
            (Some(Tag::Root), "key") => Tag::Key(self.add_key(start)?),
            (Some(&Tag::Key(Some(column))), "default") => Tag::Value(column),
            (Some(Tag::Root), "graph") if self.has_had_graph => {
                return Err(Error::unsupported(SECOND_GRAPH));
            }
            (Some(Tag::Root | Tag::NodeOrEdge), "graph") => {
                (found, self.has_had_graph) = (self.current.take(), true);
                Tag::Graph
            }
            (Some(Tag::Graph), "node") => {
                let cells = vec![required("id")?, Vec::new()];
                self.current = Some(Element { is_edge: false, cells, line });
                Tag::NodeOrEdge
            }
            (Some(Tag::Graph), "edge") => {
                let mut cells = self.defaults.clone();
                (cells[0], cells[1]) = (required("source")?, required("target")?);
                self.current = Some(Element { is_edge: true, cells, line });
                Tag::NodeOrEdge
            }
            (Some(Tag::Graph | Tag::NodeOrEdge), "hyperedge" | "locator") => {
                let cause = "hyperedges and graphs in other files cannot be read";
                return Err(Error::unsupported(cause));
            }
            (Some(Tag::NodeOrEdge), "data") => {
                optional("key")?.and_then(|key| self.cell_of(&key)).map_or(Tag::Other, Tag::Value)
            }
            (Some(Tag::Root | Tag::NodeOrEdge), "node" | "edge") => {
                return Err(Error::malformed("this node or edge is outside a graph"));
            }
            _ => Tag::Other,
        };
        self.open.push(tag);
        Ok(found)
    }

    /// Gives the cell that the key fills, if it is read.
    fn add_key(&mut self, start: &BytesStart<'_>) -> Result<Option<usize>, Error> {
        let id = attribute(start, "id")?.unwrap_or_default();
        let name = attribute(start, "attr.name")?.unwrap_or_else(|| id.clone());
        let domain = attribute(start, "for")?.unwrap_or("all".into());
        if name == "name" && domain == "node" {
            self.name_key = Some(id.clone());
        }
        let column =
            column_of(&self.names, name.as_bytes()).filter(|_| domain == "edge" || domain == "all");
        self.columns.extend(column.map(|column| (id, column)));
        Ok(column)
    }

    /// igraph numbers its nodes `n0`, `n1` and so on, and keeps their names as data.
    fn cell_of(&self, key: &str) -> Option<usize> {
        let Element { is_edge, cells, .. } = self.current.as_ref()?;
        let is_numbered = cells[0].strip_prefix(b"n").is_some_and(is_digits);
        let is_label = is_numbered && self.name_key.as_deref() == Some(key);
        if *is_edge { self.columns.get(key).copied() } else { is_label.then_some(1) }
    }

    fn close(&mut self) -> Found {
        let tag = self.open.pop()?;
        if let Tag::Value(cell) = tag {
            let cells = self.current.as_mut().map_or(&mut self.defaults, |it| &mut it.cells);
            cells[cell] = std::mem::take(&mut self.text).trim_ascii().to_vec();
        }
        self.current.take_if(|_| tag == Tag::NodeOrEdge)
    }

    fn end(&self) -> Result<Found, Error> {
        if !self.open.is_empty() {
            Err(Error::malformed("the file ends inside an element; it is truncated"))
        } else if self.has_had_graph {
            Ok(None)
        } else {
            Err(Error::malformed("there is no `graph` element"))
        }
    }
}

fn attribute(start: &BytesStart<'_>, name: &str) -> Result<Option<String>, Error> {
    let Some(found) = start.try_get_attribute(name).map_err(|error| from_xml(error.into()))? else {
        return Ok(None);
    };
    Ok(Some(found.normalized_value(XmlVersion::Implicit1_0).map_err(from_xml)?.into_owned()))
}

fn from_xml(error: quick_xml::Error) -> Error {
    match error {
        quick_xml::Error::Io(error) => Error::io(error),
        quick_xml::Error::Encoding(_) => {
            Error::unsupported("this XML is not in the encoding that it declares; see --encoding")
        }
        error => {
            let why = std::error::Error::source(&error).unwrap_or(&error).to_string();
            let why: String = why.chars().filter(|it| !it.is_control()).take(200).collect();
            Error::malformed(format!("the XML is malformed or truncated ({why})"))
        }
    }
}
