//! What a live switch costs.

mod gap;
mod wire;

use clap::{Args, value_parser};

use crate::Result;
use crate::measure::options::Common;
use crate::measure::report::ReportPart;

#[derive(Args)]
pub(crate) struct Options {
    /// Readings of 4 bytes to send
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    readings: u32,
    /// Switches among them
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=1000))]
    switches: u32,
    /// For how many records two versions share the wire at each switch
    #[arg(long, value_name = "RECORDS", default_value_t = 100)]
    overlap: u32,
}

pub(crate) fn measure(options: &Options, common: &Common) -> Result<ReportPart> {
    let Options { readings, switches, overlap } = options;
    let mut part = ReportPart::about(&format!(
        "{readings} readings, {switches} switches, an overlap of {overlap}"
    ));
    wire::measure(options, &mut part)?;
    gap::measure(options.switches, common, &mut part)?;
    Ok(part)
}
