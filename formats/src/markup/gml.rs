//! GML: keys, each with a number, a text in quotes, or a list of more keys in brackets.

use std::io::BufRead;

use foldhash::HashSet;

use super::{Element, SECOND_GRAPH, column_of};
use crate::Error;
use crate::stream::{MAX_LINE_BYTES, Source, too_long};
use crate::syntax::excerpt;

pub(super) struct Parser<'a> {
    source: Source<'a>,
    names: Vec<Vec<u8>>,
    is_in_graph: bool,
    has_had_graph: bool,
}

/// A key and its value, which is nothing for a list that has just been opened.
type Pair = (Vec<u8>, Option<Vec<u8>>);

impl super::Parser for Parser<'_> {
    fn next(&mut self) -> Result<Option<Element>, Error> {
        loop {
            let Some((key, value)) = self.pair(self.is_in_graph)? else {
                if std::mem::take(&mut self.is_in_graph) {
                    continue;
                }
                let absent = self.refuse("there is no `graph [`");
                return if self.has_had_graph { Ok(None) } else { Err(absent) };
            };
            let line = self.source.line_number();
            match (&key.to_ascii_lowercase()[..], value, self.is_in_graph) {
                (_, Some(_), _) => {}
                (b"graph", _, false) if self.has_had_graph => {
                    return Err(self.refuse(SECOND_GRAPH));
                }
                (b"graph", _, false) => (self.is_in_graph, self.has_had_graph) = (true, true),
                (b"node", _, true) => return self.node(line).map(Some),
                (b"edge", _, true) => return self.edge(line).map(Some),
                _ => self.skip_list()?,
            }
        }
    }

    fn has_labels(&self) -> bool {
        true
    }
}

impl<'a> Parser<'a> {
    pub(super) fn new(source: Source<'a>, names: Vec<Vec<u8>>) -> Self {
        Self { source, names, is_in_graph: false, has_had_graph: false }
    }

    /// NetworkX puts a node's name in `label`, and igraph in `name`.
    fn node(&mut self, line: u64) -> Result<Element, Error> {
        let attributes = self.attributes()?;
        let last = |key: &[u8]| attributes.iter().rfind(|it| it[0] == key).map(|it| it[1].clone());
        let get = |key: &[u8]| last(key).filter(|value| !value.is_empty());
        let id = get(b"id").ok_or_else(|| self.refuse("this node has no id"))?;
        let label = get(b"label").or_else(|| get(b"name")).unwrap_or_default();
        Ok(Element { is_edge: false, cells: vec![id, label], line })
    }

    fn edge(&mut self, line: u64) -> Result<Element, Error> {
        let (mut cells, mut value) = (vec![Vec::new(); self.names.len()], Vec::new());
        for [key, text] in self.attributes()? {
            match (&key[..], column_of(&self.names, &key)) {
                (b"source", _) => cells[0] = text,
                (b"target", _) => cells[1] = text,
                (_, Some(column)) => cells[column] = text,
                (b"value", None) => value = text,
                _ => {}
            }
        }
        // Many published networks call the weight so.
        if let Some(weight) = column_of(&self.names, b"weight").filter(|&at| cells[at].is_empty()) {
            cells[weight] = value;
        }
        if cells[..2].iter().any(Vec::is_empty) {
            return Err(self.refuse("this edge lacks its source or its target"));
        }
        Ok(Element { is_edge: true, cells, line })
    }

    /// Reads to the end of a list, and passes over the lists within it.
    fn attributes(&mut self) -> Result<Vec<[Vec<u8>; 2]>, Error> {
        let mut attributes = Vec::new();
        while let Some((key, value)) = self.pair(true)? {
            match value {
                Some(value) => attributes.push([key, value]),
                None => self.skip_list()?,
            }
        }
        // `Target` is the key `target`, unless the list has that too.
        let keys = HashSet::from_iter(attributes.iter().map(|[key, _]| key.clone()));
        let is_free = |key: &&mut Vec<u8>| !keys.contains(&key.to_ascii_lowercase());
        let free = attributes.iter_mut().map(|[key, _]| key).filter(is_free);
        free.for_each(|key| key.make_ascii_lowercase());
        Ok(attributes)
    }

    fn skip_list(&mut self) -> Result<(), Error> {
        let mut depth = 1i64;
        while depth > 0 {
            let token = self.token()?.ok_or_else(|| self.truncated())?;
            depth += i64::from(token == b"[") - i64::from(token == b"]");
        }
        Ok(())
    }

    /// Nothing at the end of the list, or of the file if it is in none.
    fn pair(&mut self, is_in_list: bool) -> Result<Option<Pair>, Error> {
        let Some(key) = self.token()? else {
            return if is_in_list { Err(self.truncated()) } else { Ok(None) };
        };
        let cause = match key[0] {
            b']' if is_in_list => return Ok(None),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                match &self.token()?.ok_or_else(|| self.truncated())?[..] {
                    b"]" => format!("the key `{}` has no value", excerpt(&key)),
                    value => return Ok(Some((key, (value != b"[").then(|| unescape(value))))),
                }
            }
            b'[' | b']' => "a bracket stands where a key should".into(),
            _ => format!("`{}` stands where a key should", excerpt(&unescape(&key))),
        };
        Err(self.refuse(&cause))
    }

    /// A bracket, a word, or a text with its opening quote. Nothing at the end of the file.
    fn token(&mut self) -> Result<Option<Vec<u8>>, Error> {
        self.take_while(|byte| byte.is_ascii_whitespace(), None)?;
        while self.peek()? == Some(b'#') {
            self.take_while(|byte| byte != b'\n' && byte != b'\r', None)?;
            self.take_while(|byte| byte.is_ascii_whitespace(), None)?;
        }
        let Some(mut token) = self.peek()?.map(|first| vec![first]) else { return Ok(None) };
        self.source.consume(1);
        if token == b"\"" {
            self.take_while(|byte| byte != b'"', Some(&mut token))?;
            self.peek()?.ok_or_else(|| self.truncated())?;
            self.source.consume(1);
        } else if !b"[]".contains(&token[0]) {
            self.take_while(
                |byte| !byte.is_ascii_whitespace() && !b"[]\"".contains(&byte),
                Some(&mut token),
            )?;
        }
        Ok(Some(token))
    }

    fn peek(&mut self) -> Result<Option<u8>, Error> {
        let line = self.source.line_number();
        Ok(self.source.peek(1).map_err(|error| error.at_line(line))?.first().copied())
    }

    fn take_while(
        &mut self,
        test: impl Fn(u8) -> bool,
        mut kept: Option<&mut Vec<u8>>,
    ) -> Result<(), Error> {
        while self.peek()?.is_some_and(&test) {
            let len = self.source.unread().iter().take_while(|&&byte| test(byte)).count();
            kept.iter_mut().for_each(|kept| kept.extend(&self.source.unread()[..len]));
            if kept.as_ref().is_some_and(|kept| kept.len() >= MAX_LINE_BYTES) {
                return Err(too_long().at_line(self.source.line_number()));
            }
            self.source.consume(len);
        }
        Ok(())
    }

    fn truncated(&self) -> Error {
        self.refuse("the file ends inside a list or a text; it is truncated")
    }

    fn refuse(&self, cause: &str) -> Error {
        Error::malformed(cause).at_line(self.source.line_number())
    }
}

/// The value of a token. A text has its `&quot;`, `&#233;` and the like resolved, and any other `&` is itself.
fn unescape(token: &[u8]) -> Vec<u8> {
    let [b'"', text @ ..] = token else { return token.into() };
    let mut parts = text.split(|&byte| byte == b'&');
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let end = part.iter().take(10).position(|&byte| byte == b';');
        let found =
            end.and_then(|end| Some((entity(str::from_utf8(&part[..end]).ok()?)?, end + 1)));
        let (char, len) = found.unwrap_or(('&', 0));
        plain.extend(char.encode_utf8(&mut [0; 4]).as_bytes());
        plain.extend(&part[len..]);
    }
    plain
}

fn entity(name: &str) -> Option<char> {
    let named = [("amp", '&'), ("quot", '"'), ("apos", '\''), ("lt", '<'), ("gt", '>')];
    let Some(number) = name.strip_prefix('#') else {
        return named.into_iter().find(|(known, _)| *known == name).map(|(_, char)| char);
    };
    let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |hex| (hex, 16));
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}
