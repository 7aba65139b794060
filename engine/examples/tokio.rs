//! A pipeline inside an async program: the sender is a `Sink`, and the receiver a `Stream`.
//!
//! The stages run on the pipeline's own workers, so one runtime thread can serve both ends.
//!
//! `cargo run -p dynpipe --features futures --example tokio`

use dynpipe::{Config, Fault, Pipeline, layers};
use futures_util::{StreamExt, TryStreamExt, future, stream};

const LINES: u64 = 100_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Fault> {
    let (sender, receiver) = Pipeline::new(layers::try_map(|line: String| line.parse::<u64>()))
        .then(layers::map(|number: u64| number * number))
        .config(Config::new().workers(2).thread_name("squares"))
        .start()?;

    // `forward` waits for room, and closes the sink at the end, which finishes the stream.
    let lines = stream::iter(1..=LINES).map(|number| Ok(number.to_string()));
    let feeding = tokio::spawn(lines.forward(sender));

    let sum = receiver.try_fold(0, |sum, square| future::ok(sum + square)).await?;
    feeding.await??;

    assert_eq!(sum, LINES * (LINES + 1) * (2 * LINES + 1) / 6);
    println!("the first {LINES} squares add up to {sum}");
    Ok(())
}
