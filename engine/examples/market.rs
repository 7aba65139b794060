//! A feed handler with alerts, an archive, dead letters, a control input and a live upgrade.
//!
//! `market FOLDER` writes the three outputs there, or else to a temporary folder. Kill it at any moment and
//! start it again: it goes on from its last checkpoint, and the files end up as in an unbroken run.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::thread::{self, JoinHandle};

use dynpipe::checkpoint::{Checkpoint, Program, Store};
use dynpipe::layers::Windows;
use dynpipe::methods::{Call, To};
use dynpipe::switch::{Event, Flow, Outputs, Switch, Version};
use dynpipe::{Branch, Config, Fault, Mark, Pipeline, Producers, Token};

/// A line of text, after the millisecond at which it arrived.
pub(crate) type Line = (i64, String);
type Done = Result<(), Fault>;

/// Scores each symbol's prices over the operator's limit, second by second. Version 1 counts them, and
/// version 3 adds up the cents. Version 2 has windows that the saved ones do not fit, so it is refused.
pub(crate) fn alerts(
    version: Version,
    sides: [Branch<Line>; 2],
) -> Pipeline<'static, Line, String> {
    let (span, [archive, dead]) = (if version == 2 { 700 } else { 1000 }, sides);
    let parse = |(at, text): Line| match text.split_once(' ').map(|it| (it.0, it.1.parse())) {
        Some(("limit", Ok(cents))) => Ok(To::All((at, cents))),
        Some((symbol, Ok(cents))) => Ok(To::Key((at, symbol.to_owned(), cents))),
        _ => Err((at, text)),
    };
    let parsed = dynpipe::input().persistent().tee_to(archive).divert_to(dead, parse);
    let over_limit = parsed
        .broadcast(u32::MAX, |limit, (_, cents)| *limit = *cents, |routed| routed)
        .key_by_ref(|(_, symbol, _)| symbol.as_str())
        .process(0u32, |symbol, price, call, cx| {
            let (at, cents) = match call {
                Call::Item((at, _, cents)) => (at, cents),
                Call::Control(&(at, _)) => (at, *price),
                Call::Timer(_) | Call::End => return Ok(()),
            };
            *price = cents;
            if cents > *cx.shared() {
                cx.emit((at, symbol.clone(), cents - cx.shared()));
            }
            Ok(())
        });
    over_limit
        .key_by_ref(|(_, symbol, _)| symbol.as_str())
        .window(Windows::tumbling(span.try_into().expect("it is not zero")), |(at, ..)| *at)
        .fold(0, move |score, (.., excess)| *score += if version == 1 { 1 } else { *excess })
        .migrate(1, |count: u32| 50 * count)
        .map(|alert| format!("{alert:?}"))
        .into()
}

/// Replays a producer's log from line `first`. Producer 0 is the operator, and the others are feeds.
pub(crate) fn produce<T: Send + 'static>(
    (index, first): (usize, u64),
    mut switch: Switch<Line, T>,
    flow: impl Fn(Version) -> Flow<Line, T>,
) -> Done {
    for at in (0..20_000).step_by(if index == 0 { 500 } else { 1 }).skip(first as usize) {
        let noise = dynpipe::key(&(index, at));
        let text = match (index, noise % 300, (noise >> 32) % 500) {
            (0, _, cents) => format!("limit {}", 300 + cents / 3),
            (_, 0, _) => format!("garbled {noise:#x}"),
            (_, symbol, cents) => format!("S{symbol} {cents}"),
        };
        switch.input().send((at, text))?;
        if let (0, 6500 | 12_500) = (index, at) {
            let version = if at == 6500 { 2 } else { 3 };
            let outcome = switch.upgrade(flow(version)).map_err(|error| error.to_string());
            println!("upgrade to {version}: {outcome:?}");
        } else if index == 0 && at % 2000 == 0 {
            switch.input().checkpoint([])?;
        }
    }
    switch.finish();
    Ok(())
}

/// Opens an output, less any line that a crash has cut short, and counts its lines.
pub(crate) fn open(path: &Path) -> io::Result<(BufWriter<File>, u64)> {
    let (file, text) = (File::options().create(true).append(true).open(path)?, fs::read(path)?);
    file.set_len(text.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at as u64 + 1))?;
    Ok((BufWriter::new(file), text.iter().filter(|&&byte| byte == b'\n').count() as u64))
}

fn sync(file: &mut BufWriter<File>) -> Done {
    Ok(file.flush().and_then(|()| file.get_ref().sync_data())?)
}

/// Writes a side output to a file, on a thread of its own.
pub(crate) fn side(folder: &Path, name: &str) -> io::Result<(Branch<Line>, JoinHandle<Done>)> {
    let ((branch, output), (mut file, lines)) = (Branch::new(name), open(&folder.join(name))?);
    let mut output = output.resume(lines);
    let write = move || loop {
        match output.recv_token()? {
            Some(Token::Item((at, text))) => writeln!(file, "{at} {text:?}")?,
            Some(Token::Mark(Mark::Checkpoint)) => sync(&mut file)?,
            Some(Token::Mark(_)) => {}
            None => return sync(&mut file),
        }
    };
    Ok((branch, thread::spawn(write)))
}

/// Writes the alerts, and saves each checkpoint once those before it are on the disk.
pub(crate) fn deliver(
    mut outputs: Outputs<String>,
    mut file: BufWriter<File>,
    mut store: Store,
) -> Done {
    while let Some(event) = outputs.recv()? {
        if let Event::Record(_, alert) = event {
            writeln!(file, "{alert}")?;
        } else if let Some(checkpoint) = outputs.take_checkpoint() {
            sync(&mut file)?;
            store.save(&checkpoint)?;
        }
    }
    sync(&mut file)
}

pub(crate) fn serve(folder: &Path, config: Config) -> Done {
    let (store, saved) = Store::open(folder.join("state"), Program::new("market", 3))?;
    let ((archive, archiving), (dead, burying)) = (side(folder, "archive")?, side(folder, "dead")?);
    let (file, lines) = open(&folder.join("alerts"))?;
    let version = saved.as_ref().and_then(Checkpoint::version).unwrap_or(1);
    let firsts = [0, 1, 2].map(|at| (at, saved.as_ref().map_or(0, |it| it.inputs()[at].items)));

    let chain = move |it| alerts(it, [archive.clone(), dead.clone()]).config(config.clone());
    let producers = Producers::by_time(3, |line: &Line| line.0).watermarks(|line| line.0, 0);
    let flow = Flow::new(version, chain(version).resume(saved, lines));
    let (switches, outputs) = Switch::start_many(flow, producers)?;
    let mut tasks = vec![archiving, burying];
    for (first, switch) in firsts.into_iter().zip(switches) {
        let chain = chain.clone();
        tasks.push(thread::spawn(move || produce(first, switch, |it| Flow::new(it, chain(it)))));
    }
    deliver(outputs, file, store)?;
    tasks.into_iter().try_for_each(|task| task.join().expect("it has not panicked"))
}

fn main() -> Done {
    let (folder, temporary) = (std::env::args_os().nth(1), tempfile::tempdir()?);
    serve(folder.as_ref().map_or(temporary.path(), Path::new), Config::new())
}
