//! Diefficiency: the area under the curve of answers over time, as the diefpy package has it.
//!
//! A trace is the time of each answer. Its curve runs straight from each answer to the next.

/// The area up to time `t`. More is better.
pub(super) fn at_time(trace: &[f64], t: f64) -> f64 {
    let known = &trace[..trace.partition_point(|&time| time <= t)];
    let level = known.last().map_or(0.0, |last| known.len() as f64 * (t - last));
    at_answer(known, known.len()) + level
}

/// The area up to answer `k`. Less is better.
pub(super) fn at_answer(trace: &[f64], k: usize) -> f64 {
    let steps = trace[..k.min(trace.len())].windows(2).zip(1u32..);
    steps
        .fold(0.0, |area, (times, answer)| area + (f64::from(answer) + 0.5) * (times[1] - times[0]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_areas_are_those_of_diefpy() {
        let trace = [1.0, 2.0, 2.0, 6.0];
        assert_eq!(
            [0.5, 1.0, 3.0, 6.0, 10.0].map(|t| at_time(&trace, t)),
            [0.0, 0.0, 4.5, 15.5, 31.5]
        );
        assert_eq!(
            [0, 1, 2, 3, 4, 9].map(|k| at_answer(&trace, k)),
            [0.0, 0.0, 1.5, 1.5, 15.5, 15.5]
        );
    }
}
