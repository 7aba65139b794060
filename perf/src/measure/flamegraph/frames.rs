//! Marking each stage in the stack, and finding it and the user's frames in a sample.
//!
//! The profiler records nothing but a stack, and stages may share all their code. So each turn is called
//! through a frame for each bit of its stage's number.

use std::hint::black_box;
use std::path::Path;

use pprof::{Frames, Symbol};

/// The profiler takes all samples in one function for the first of them, which would blame one of the
/// closures that are inlined there. So these lowest bits count the turns, and keep samples apart.
const TURN_BITS: u32 = 8;

pub(super) fn call_marked(stage: usize, turn_count: u64, turn: &mut dyn FnMut()) {
    next_bit(((stage as u64 + 1) << TURN_BITS) + turn_count % (1 << TURN_BITS), turn);
}

#[inline(always)]
fn next_bit(bits: u64, turn: &mut dyn FnMut()) {
    match bits {
        0 => turn(),
        _ if bits.is_multiple_of(2) => stage_bit_0(bits / 2, turn),
        _ => stage_bit_1(bits / 2, turn),
    }
}

// What follows each call keeps its frame on the stack, and the two functions from being merged.
#[inline(never)]
fn stage_bit_0(bits: u64, turn: &mut dyn FnMut()) {
    next_bit(bits, turn);
    black_box(0);
}

#[inline(never)]
fn stage_bit_1(bits: u64, turn: &mut dyn FnMut()) {
    next_bit(bits, turn);
    black_box(1);
}

/// Whose time a sample is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Stage(usize),
    /// The thread that runs the job.
    Caller,
    /// The same thread between two runs.
    Harness,
    /// Workers between their turns, and any thread that the job has started itself.
    Others,
}

fn is_timed(symbol: &Symbol) -> bool {
    symbol.name().contains("job::timed") || symbol.name().starts_with("timed<")
}

/// Whether only the calling thread can have this stack.
pub(super) fn is_of_caller(sample: &Frames) -> bool {
    sample.frames.iter().flatten().any(is_timed)
}

/// The owner of a sample, and its frames from the outermost on, unless it is left out.
pub(super) fn read(
    sample: &Frames,
    caller: Option<u64>,
    keeps_engine: bool,
) -> (Owner, Option<Vec<String>>) {
    // Of the symbols of one frame, the last is the function and the others are inlined into it.
    let mut frames = Vec::from_iter(sample.frames.iter().rev().map(Vec::as_slice));
    let function = |frame: &[Symbol]| frame.last().map(Symbol::name).unwrap_or_default();
    if let Some(handler) = frames.iter().position(|frame| frame.iter().any(is_profiler)) {
        frames.truncate(handler);
    }
    let bit = |frame: &&[Symbol]| function(frame).rsplit_once("stage_bit_")?.1.parse::<u64>().ok();
    let bits = frames.iter().filter_map(bit).rfold(0, |bits, bit| bits << 1 | bit);
    let after =
        |name: &str| frames.iter().rposition(|it| function(it).contains(name)).map(|at| at + 1);
    let (owner, first) = match (bits >> TURN_BITS).checked_sub(1) {
        Some(stage) => (Owner::Stage(stage as usize), after("stage_bit_")),
        None if Some(sample.thread_id) != caller => {
            (Owner::Others, after("__rust_begin_short_backtrace"))
        }
        None => match frames.iter().rposition(|it| it.iter().any(is_timed)).map(|at| at + 1) {
            None => return (Owner::Harness, None),
            first => (Owner::Caller, first),
        },
    };
    // Outside a stage, the inlined functions would be those of the first sample alone.
    let depth = if let Owner::Stage(_) = owner { usize::MAX } else { 1 };
    let symbols = frames[first.unwrap_or(0)..].iter().flat_map(|it| it.iter().rev().take(depth));
    let symbols = Vec::from_iter(symbols);
    let shown = if keeps_engine { Some(symbols) } else { without_engine(symbols, owner) };
    (owner, shown.map(|symbols| symbols.into_iter().map(label).collect()))
}

/// None for the engine's own waiting and scheduling.
fn without_engine(mut symbols: Vec<&Symbol>, owner: Owner) -> Option<Vec<&Symbol>> {
    let last_own = symbols.iter().rposition(|it| !is_engine(it) && !is_std(it) && is_rust(it));
    let last_engine = symbols.iter().rposition(|it| is_engine(it));
    // What the innermost of the user's functions has called is worth seeing, and so is the C library.
    let first_callee = match (last_own > last_engine, owner) {
        (true, _) => last_own,
        (false, Owner::Stage(_)) => None,
        _ if last_engine.is_some() => return None,
        // The user's loop has been inlined into one of the library's.
        _ => Some(0),
    };
    let mut at = 0..;
    symbols.retain(|it| {
        at.next() >= first_callee.or(Some(usize::MAX)) || !(is_engine(it) || is_std(it))
    });
    Some(symbols)
}

/// With line tables alone, an inlined function has a file but no path of modules.
fn is_from(symbol: &Symbol, crates: &[&str], folders: &[&str]) -> bool {
    let (name, file) = (symbol.name(), symbol.filename());
    let path = name.trim_start_matches(['<', '&']);
    let is_method_of = |own: &&str| !path.contains("::") && name.contains(&format!(" as {own}"));
    crates.iter().any(|own| path.starts_with(own) || is_method_of(own))
        || (!name.contains("::") || name.contains('<'))
            && folders.iter().any(|it| format!("/{file}").contains(it))
}

fn is_profiler(symbol: &Symbol) -> bool {
    is_from(symbol, &["pprof::", "perf_signal_handler"], &["/pprof-0."])
}

fn is_engine(symbol: &Symbol) -> bool {
    let is_blanket = symbol
        .name()
        .split_once(" as ")
        .is_some_and(|(own, rest)| !own.contains("::") && rest.starts_with("dynpipe::"));
    let is_hook = symbol.name().ends_with("take_turn");
    is_blanket || is_hook || is_from(symbol, &["dynpipe::"], &["/engine/src/", "/dynpipe-0."])
}

fn is_std(symbol: &Symbol) -> bool {
    is_from(symbol, &["std::", "core::", "alloc::", "__rust"], &["/library/"])
}

fn is_rust(symbol: &Symbol) -> bool {
    symbol.name().contains("::") || symbol.filename().ends_with(".rs")
}

/// Closures have no names, so they are told apart by their lines.
fn label(symbol: &Symbol) -> String {
    let (name, file) = (symbol.name(), symbol.filename.as_deref().and_then(Path::file_name));
    let place = file.zip(symbol.lineno).filter(|_| name.contains("{closure"));
    let place = place.map(|(file, line)| format!(" ({}:{line})", file.display()));
    frame(&(name + &place.unwrap_or_default()))
}

/// Any text as one frame of a folded stack. There a number after a blank is a weight, a line that begins
/// with `# ` is a comment, and `_[k]` marks the kernel.
pub(super) fn frame(text: &str) -> String {
    let text = text.replace(';', ",").replace(char::is_control, " ").replace("_[", "_\u{200b}[");
    let is_ambiguous = text.starts_with('#')
        || text.trim_end().ends_with(|it: char| it.is_ascii_digit() || it == '.');
    if is_ambiguous { text.replace(' ', "\u{a0}") } else { text }
}

#[test]
fn a_stage_s_name_cannot_pass_for_a_weight_or_a_comment() {
    let names = ["top 5", "# first", "a;b\n", "plain name"].map(frame);
    assert_eq!(names, ["top\u{a0}5", "#\u{a0}first", "a,b ", "plain name"]);
}
