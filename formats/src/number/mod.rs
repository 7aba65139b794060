//! Step 3: all that needs the blocks in order.

mod ids;
mod name;
mod names;
mod resolver;
mod shares;
mod spellings;
mod store;

use std::sync::Arc;

pub use name::Name;
pub use names::{Names, Naming};
pub use resolver::Resolver;
pub use shares::Renumbering;
pub(crate) use spellings::two_spellings;

use self::ids::Ids;
use crate::block::{BlockStep, Contents};
use crate::layout::{Body, Layout};
use crate::name_table::ProbeTable;
use crate::parse::{LineCounts, Parsed};
use crate::syntax::excerpt;
use crate::tally::Tally;
use crate::{Block, Error, ErrorKind, Format, MAX_VERTICES, Options, Report};

/// Step 3: gives names their ids, adds up line numbers, and checks what headers declared.
#[derive(derive_more::Debug)]
#[debug("Numbering({report:?})")]
pub struct Numbering {
    ids: Ids,
    resolver: Resolver,
    table: Arc<ProbeTable>,
    /// What the files say of the names. Those themselves are with the resolver.
    names: Names,
    has_exact_names: bool,
    /// The rows beyond those that comments state, and the error if that stays negative.
    surplus: (i128, Option<Error>),
    /// Whether a file that is not Pajek has named a vertex.
    has_plain_names: bool,
    /// The files whose last block has not come yet, in order. Only those that are unpacked in
    /// parallel are open together. Each has its number.
    open: Vec<(usize, Tally)>,
    /// For a share: the files that have ended, which are checked once all shares are merged.
    unchecked: Option<Vec<(usize, Tally)>>,
    files_begun: usize,
    /// Each with the number of its file.
    warnings: Vec<(usize, String)>,
    /// The start of a record that the last block ended in.
    unfinished_record: Vec<u8>,
    report: Report,
    /// It is reported once no earlier file is open, since one of those may fail too.
    failure: Option<Error>,
}

impl Numbering {
    /// Starts a numbering for the blocks of a [`Reader`](crate::Reader) with the same options.
    pub fn new(options: &Options) -> Self {
        Self {
            ids: Ids::default(),
            resolver: Resolver::new(),
            table: Arc::default(),
            names: Names { bipartite: options.bipartite, ..Names::identity() },
            has_exact_names: false,
            surplus: (0, None),
            has_plain_names: false,
            open: Vec::new(),
            unchecked: None,
            files_begun: 0,
            warnings: Vec::new(),
            unfinished_record: Vec::new(),
            report: Report::default(),
            failure: None,
        }
    }

    /// Says [how long the input is](crate::Reader::text_bytes_estimate). In a long one, integers of up
    /// to 27 bits can then be their own ids, and need no table.
    ///
    /// ```
    /// use dynpipe_formats::{Block, Input, Numbering, Options, Reader};
    ///
    /// let options = Options::default();
    /// let mut reader = Reader::new([Input::bytes("top.txt", b"5 20000000\n")], &options)?;
    /// let (mut numbering, mut block) = (Numbering::new(&options), Block::default());
    /// numbering.expect_bytes(2 << 30);
    /// reader.read(&mut block)?;
    /// numbering.number(&mut block)?;
    /// assert_eq!(block.edges(), [[5, 20_000_000]]);
    /// # Ok::<(), dynpipe_formats::Error>(())
    /// ```
    pub fn expect_bytes(&mut self, bytes: u64) {
        self.ids.expected_bytes = bytes;
    }

    /// Completes the block's [edges](Block::edges). Every block must come here, in the order in
    /// which they were read. One that has not been parsed is parsed first.
    ///
    /// # Errors
    ///
    /// The earliest fault in the input. Every later call repeats it.
    pub fn number(&mut self, block: &mut Block) -> Result<(), Error> {
        self.take_block(block, true)
    }

    /// Like [`number`](Self::number), but leaves the looking up of names to a
    /// [resolver](Self::resolver), which can run on any thread and in any order. Which id a name
    /// gets then depends on the threads, and each leaves a few unused.
    ///
    /// ```
    /// use dynpipe_formats::{Block, Input, Numbering, Options, Reader};
    ///
    /// let options = Options::default();
    /// let mut reader = Reader::new([Input::bytes("calls.txt", b"ann bob\n")], &options)?;
    /// let (mut numbering, mut block) = (Numbering::new(&options), Block::default());
    /// reader.read(&mut block)?;
    /// numbering.number_in_order(&mut block)?;
    /// let mut resolver = numbering.resolver();
    /// std::thread::scope(|scope| _ = scope.spawn(|| resolver.resolve(&mut block)));
    /// drop(resolver);
    /// let (names, _) = numbering.finish()?;
    /// assert_eq!(names.name(block.edges()[0][1]).to_string(), "bob");
    /// # Ok::<(), dynpipe_formats::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The earliest fault in the input. Every later call repeats it.
    pub fn number_in_order(&mut self, block: &mut Block) -> Result<(), Error> {
        self.take_block(block, false)
    }

    /// A resolver for this numbering's blocks. It must be dropped before [`finish`](Self::finish).
    pub fn resolver(&self) -> Resolver {
        self.resolver.clone()
    }

    /// Every id so far is below this.
    pub fn id_bound(&self) -> usize {
        self.ids.direct as usize + self.resolver.bound()
    }

    /// The memory that the names take so far. Small integers take none.
    pub fn bytes(&self) -> usize {
        self.table.bytes() + self.resolver.bytes()
    }

    /// A copy of the names so far, unless a block has yet to be resolved.
    pub fn names_so_far(&self) -> Option<Names> {
        let (direct, store) = (self.ids.direct.into(), self.resolver.copy_store()?);
        Some(Names { direct, store, labels: self.names.labels.clone(), ..self.names })
    }

    /// Ends the numbering.
    ///
    /// # Errors
    ///
    /// If a block failed or was not resolved, the last one of a file never came, or a resolver is
    /// still alive.
    pub fn finish(self) -> Result<(Names, Report), Error> {
        let id_bound = self.id_bound();
        let is_complete = self.open.is_empty() && self.unchecked.is_none();
        let Self { ids, resolver, names, mut warnings, mut report, .. } = self;
        if let Some(failure) = self.failure.or(self.surplus.1.filter(|_| self.surplus.0 < 0)) {
            return Err(failure);
        }
        check_vertices(id_bound as u64)?;
        let Some(dictionary) = resolver.finish(&self.table).filter(|_| is_complete) else {
            return Err(stopped_early());
        };
        warnings.sort_by_key(|&(file, _)| file);
        report.warnings.extend(warnings.into_iter().map(|(_, warning)| warning));
        if !self.has_exact_names {
            spellings::check(&dictionary, &ids, names.bipartite)?;
        }
        Ok((Names { direct: ids.direct.into(), store: dictionary.store, ..names }, report))
    }

    fn take_block(&mut self, block: &mut Block, resolves: bool) -> Result<(), Error> {
        block.parse();
        if let (BlockStep::Parsed, Some((layout, _))) = (block.0.step, block.0.origin.clone()) {
            let known = self.open.iter().position(|(_, file)| Arc::ptr_eq(&file.layout, &layout));
            let at = known.unwrap_or(self.open.len());
            let begun = match known {
                None if self.failure.is_some() => return self.outcome(),
                None => self.begin(&layout),
                Some(_) => Ok(()),
            };
            if let Err(error) = begun.and_then(|()| self.take(at, block, resolves)) {
                self.open.truncate(at);
                self.failure = Some(error.in_file(&layout.report.name));
            }
        }
        self.outcome()
    }

    fn outcome(&self) -> Result<(), Error> {
        self.failure.clone().filter(|_| self.open.is_empty()).map_or(Ok(()), Err)
    }

    /// The block's file is at `at` among the open ones.
    fn take(&mut self, at: usize, block: &mut Block, resolves: bool) -> Result<(), Error> {
        block.follow(&mut self.unfinished_record);
        let Contents { parsed, unresolved, id_bound, step, .. } = &mut *block.0;
        let LineCounts { lines, edges: edges_above, .. } = self.open[at].1.counts;
        self.take_labels(parsed).map_err(|error| error.after_lines(lines))?;
        self.open[at].1.add(parsed)?;
        *step = BlockStep::Numbered;
        if self.ids.admit(parsed, edges_above) {
            self.table = Arc::clone(self.table.newest());
            *unresolved = Some(self.resolver.defer(Arc::clone(&self.table), self.ids.direct));
        } else {
            parsed.complete();
        }
        *id_bound = self.id_bound();
        if resolves {
            self.resolver.resolve(block);
        }
        check_vertices(self.id_bound() as u64)?;
        if block.0.text.ends_file { self.end(at) } else { Ok(()) }
    }

    fn begin(&mut self, layout: &Arc<Layout>) -> Result<(), Error> {
        self.files_begun += 1;
        if !layout.lists_vertices() {
            self.report.files.push(layout.report.clone());
        }
        self.has_exact_names |= layout.has_exact_names;
        self.names.targets_after = self.names.targets_after.max(layout.targets_after);
        if !matches!(layout.body, Body::Empty) {
            (self.names.bipartite, self.names.parts) = (layout.report.bipartite, layout.parts);
            self.has_plain_names |= layout.report.format != Format::Pajek;
            self.check_labels_stand_alone()?;
        }
        let sides = 1 + usize::from(self.names.bipartite);
        for (all, &own) in self.names.declared.iter_mut().zip(&layout.declared).take(sides) {
            *all = own.max(*all);
        }
        self.open.push((self.files_begun, Tally::new(Arc::clone(layout))));
        check_vertices(self.names.declared_count())
    }

    fn end(&mut self, at: usize) -> Result<(), Error> {
        let (number, tally) = self.open.remove(at);
        match &mut self.unchecked {
            None => return self.check_file(number, tally),
            Some(_) if !self.unfinished_record.is_empty() => {
                return Err(Error::unsupported("a share of the file ends within a quoted field"));
            }
            Some(unchecked) => unchecked.push((number, tally)),
        }
        Ok(())
    }

    fn check_file(&mut self, number: usize, tally: Tally) -> Result<(), Error> {
        let (surplus, shortage) = tally.end()?;
        if !tally.layout.lists_vertices() {
            self.surplus = (self.surplus.0 + surplus, self.surplus.1.take().or(shortage));
        }
        self.report.edges_read += tally.counts.edges;
        self.report.skipped_lines += tally.counts.skipped_lines;
        self.report.missing_ends += tally.counts.missing_ends;
        self.warnings.extend(tally.notes().map(|note| (number, note)));
        Ok(())
    }

    fn take_labels(&mut self, parsed: &mut Parsed) -> Result<(), Error> {
        for (number, text, line) in parsed.labels.drain(..) {
            if let Some(first) = self.names.labels.insert(number, text)
                && first != self.names.labels[&number]
            {
                let (first, text) = (excerpt(&first), excerpt(&self.names.labels[&number]));
                let cause =
                    format!("vertex {number} is labelled `{text}`, but was `{first}` before");
                return Err(Error::mismatch(cause).at_line(line));
            }
        }
        self.check_labels_stand_alone()
    }

    /// Beside labels, a name in another file could mean a label or a number.
    fn check_labels_stand_alone(&self) -> Result<(), Error> {
        if self.has_plain_names && !self.names.labels.is_empty() {
            let cause = "a Pajek file with labels cannot be one graph with files of another format";
            return Err(Error::mismatch(cause));
        }
        Ok(())
    }
}

fn stopped_early() -> Error {
    Error::new(ErrorKind::Io, "reading stopped before the end of the input")
}

fn check_vertices(count: u64) -> Result<(), Error> {
    let too_many =
        || Error::new(ErrorKind::Limit, format!("there are more than {MAX_VERTICES} vertices"));
    (count <= MAX_VERTICES).then_some(()).ok_or_else(too_many)
}
