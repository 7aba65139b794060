//! Bytes on the wire under each tagging policy. These are counts, the same on every run.

use dynpipe::switch::{Demultiplexer, Event, Learning, Multiplexer, Tagging, WireStats};

use super::Options;
use crate::Result;
use crate::measure::report::{Axis, Plot, ReportPart, ReportTable, Style, row};

const READING_BYTES: usize = 4;
const READINGS_A_RECORD: [u32; 2] = [1, 64];

/// How the old version's last records lie among the new one's first.
#[derive(Clone, Copy)]
enum Mix {
    /// The old one's share falls evenly from all to none.
    Fading,
    /// The worst case for leaving tags out.
    Alternating,
}

/// Each record is its number, and is marked with whether it lies in a switch.
fn script(options: &Options, records: u32, mix: Mix) -> Vec<(Event<u32>, bool)> {
    let &Options { switches, overlap, .. } = options;
    let mut rng = fastrand::Rng::with_seed(1);
    let first_of =
        |version| (u64::from(records) * u64::from(version) / u64::from(switches + 1)) as u32;
    let mut script = Vec::new();
    for version in 0..=switches {
        script.push((Event::Start(version), false));
        let mut numbers = first_of(version)..first_of(version + 1);
        if let Some(old) = version.checked_sub(1) {
            for (step, number) in (0..overlap).zip(&mut numbers) {
                let is_old = match mix {
                    Mix::Fading => rng.u32(..overlap) >= step,
                    Mix::Alternating => step % 2 == 1,
                };
                script.push((Event::Record(if is_old { old } else { version }, number), true));
            }
            script.push((Event::End(old), false));
        }
        script.extend(numbers.map(|number| (Event::Record(version, number), false)));
    }
    script.push((Event::End(switches), false));
    script
}

/// Sends the script and reads it back. Gives the totals, and the tag bytes between switches.
fn transmit(
    script: &[(Event<u32>, bool)],
    batch: u32,
    tagging: Tagging,
) -> Result<(WireStats, u64)> {
    let encode =
        |event: Event<u32>| event.map(|number| number.to_le_bytes().repeat(batch as usize));
    let (mut wire, mut between_switches) = (Vec::new(), 0);
    let mut mux = Multiplexer::new(&mut wire, tagging);
    for &(event, is_in_switch) in script {
        let before = mux.stats().tag_bytes;
        mux.send(encode(event))?;
        between_switches += if is_in_switch { 0 } else { mux.stats().tag_bytes - before };
    }
    let stats = mux.finish()?;
    let mut demux = Demultiplexer::new(&wire[..]);
    for sent in script.iter().map(|&(event, _)| Some(encode(event))).chain([None]) {
        if demux.recv()?.map(|event| event.map(<[u8]>::to_vec)) != sent {
            return Err(format!("under {tagging:?}, {sent:?} did not arrive as it was sent").into());
        }
    }
    Ok((stats, between_switches))
}

pub(super) fn measure(options: &Options, part: &mut ReportPart) -> Result<()> {
    let Options { readings, switches, overlap } = options;
    part.note(format!(
        "{readings} readings of {READING_BYTES} bytes, with {switches} switches that each overlap for \
         {overlap} records. Overhead is tags and control frames, over records with their length \
         prefixes. Every record is read back and checked."
    ));
    part.note(
        "Unmirrored misroutes are the records that the learning receiver would have sent to the \
         wrong version if the sender had simply stopped tagging.",
    );
    let policies = [
        ("always", Tagging::Always),
        ("on change", Tagging::OnChange),
        ("learning", Tagging::Learning(Learning::new())),
    ];
    let mixes = [("fading", Mix::Fading), ("alternating", Mix::Alternating)];
    let cases: Vec<_> = READINGS_A_RECORD.iter().flat_map(|&n| mixes.map(|mix| (n, mix))).collect();
    let names = cases.iter().map(|(batch, (mix, _))| format!("{batch} a record, {mix}"));
    let (x, y) =
        (Axis::log("tags and control frames, in percent of the records"), Axis::names("", names));
    let mut plot = Plot::new("Overhead on the wire", x, y, Style::Dots);
    let columns = "readings_per_record,overlap,policy,wire_bytes,tag_bytes,control_bytes,\
                   overhead_percent,tag_bytes_between_switches,unmirrored_misroutes";
    let mut table = ReportTable::new("wire", "Bytes on the wire", columns);
    for (y, &(batch, (mix_name, mix))) in cases.iter().enumerate() {
        let script = script(options, readings.div_ceil(batch).max(1), mix);
        for (policy, tagging) in policies {
            let (stats, between_switches) = transmit(&script, batch, tagging)?;
            let extra = stats.tag_bytes + stats.control_bytes;
            let percent = 100.0 * extra as f64 / stats.record_bytes as f64;
            let bytes = [stats.record_bytes + extra, stats.tag_bytes, stats.control_bytes];
            let misroutes =
                matches!(tagging, Tagging::Learning(_)).then_some(stats.misroutes_avoided);
            row!(table, batch, mix_name, policy, bytes, percent, between_switches, misroutes);
            plot.add(policy, percent, y as f64);
        }
    }
    part.table(table);
    part.plot("wire", plot);
    Ok(())
}
