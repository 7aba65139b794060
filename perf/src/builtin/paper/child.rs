//! Each run in a process of its own, so that one that is too slow or too large can be killed.
//!
//! The child gets its trial and a count of edges as an argument, and the edges on standard input,
//! and answers in JSON.

use std::io::{self, BufReader, Read, Write};
use std::process::{self, Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, iter, thread};

use dynpipe_formats::Edge;
use serde::{Deserialize, Serialize};

use super::approach::PaperRun;
use crate::Result;
use crate::measure::runs::{Limit, Limited};
use crate::measure::status_mib;

const POLL: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
pub(super) struct Finished {
    pub(super) seconds: f64,
    pub(super) answers: u64,
    /// Of all the forests that it found.
    pub(super) weight: u64,
    pub(super) peak_mib: Option<f64>,
    /// In a traced run, when each answer came.
    pub(super) times: Vec<f64>,
}

/// The error says how the run was too large.
type Reply = std::result::Result<Finished, String>;

#[derive(Clone, Copy)]
pub(super) struct ChildLimits {
    pub(super) time: Duration,
    pub(super) memory_mib: u32,
}

/// The parent's side.
pub(super) fn run(
    trial: PaperRun,
    edges: &[Edge],
    limits: ChildLimits,
) -> Result<Limited<Finished>> {
    let mut child = Command::new(env::current_exe()?)
        .args(["trial", &serde_json::to_string(&(trial, edges.len()))?])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut input, output) =
        child.stdin.take().zip(child.stdout.take()).ok_or("no pipe to a trial")?;
    // This fails only if the child has died, which its exit status tells better.
    let _ = input.write_all(bytemuck::cast_slice(edges));

    let reading = thread::spawn(|| serde_json::from_reader::<_, Reply>(BufReader::new(output)));
    if let Err(limit) = watch(&mut child, limits)? {
        child.kill()?;
        child.wait()?;
        return Ok(Err(limit));
    }
    let status = child.wait()?;
    match reading.join() {
        Ok(Ok(Ok(finished))) if finished.seconds > limits.time.as_secs_f64() => {
            Ok(Err(Limit::Time(limits.time)))
        }
        Ok(Ok(reply)) => Ok(reply.map_err(Limit::Size)),
        _ if was_killed(status) => Ok(Err(Limit::Size("the system killed it".into()))),
        _ => Err(format!("the run of {} failed ({status})", trial.approach.name()).into()),
    }
}

/// Waits until the child has ended, or has met a limit.
fn watch(child: &mut Child, limits: ChildLimits) -> io::Result<Limited<()>> {
    let (began, status) = (Instant::now(), format!("/proc/{}/status", child.id()));
    while child.try_wait()?.is_none() {
        if began.elapsed() > limits.time {
            return Ok(Err(Limit::Time(limits.time)));
        }
        if status_mib(&status, "VmRSS").is_some_and(|mib| mib > limits.memory_mib.into()) {
            return Ok(Err(Limit::Size(format!("over {} MiB", limits.memory_mib))));
        }
        thread::sleep(POLL);
    }
    Ok(Ok(()))
}

/// By SIGKILL, which is how a system that is out of memory ends a process.
fn was_killed(status: process::ExitStatus) -> bool {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&status) == Some(9);
    #[cfg(not(unix))]
    return status.code().is_none();
}

/// The child's side.
pub(crate) fn serve_trial(trial: &str) -> Result<()> {
    let (trial, count): (PaperRun, usize) = serde_json::from_str(trial)?;
    let mut edges = vec![Edge::default(); count];
    io::stdin().read_exact(bytemuck::cast_slice_mut(&mut edges))?;
    // The parent holds the pipe open, so its end means that nobody is left to enforce the limits.
    thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        process::exit(1)
    });
    let (mut answers, mut times, began) = (0, Vec::new(), Instant::now());
    let outcome = trial.run(&edges, &mut |count| {
        answers += count;
        if trial.is_traced {
            times.extend(iter::repeat_n(began.elapsed().as_secs_f64(), count as usize));
        }
    });
    let seconds = began.elapsed().as_secs_f64();
    let peak_mib = status_mib("/proc/self/status", "VmHWM");
    let reply: Reply = match outcome {
        Ok(weight) => Ok(Finished { seconds, answers, weight, peak_mib, times }),
        Err(error) => match error.downcast_ref() {
            Some(crate::Error::TooLong(_) | crate::Error::Spawn(_)) => Err(error.to_string()),
            _ => return Err(error),
        },
    };
    Ok(io::stdout().write_all(&serde_json::to_vec(&reply)?).and_then(|()| io::stdout().flush())?)
}
