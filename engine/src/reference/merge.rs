//! The definition of a merge by time.

use crate::model::step::{Mark, NO_WATERMARK, Token};

/// The stream that the first pipe gets from producers that are [merged by time](crate::Producers::by_time).
/// Each input is what one producer sends before it finishes.
///
/// ```
/// use dynpipe::{Mark, Token, reference};
///
/// let merged = reference::merge_by_time([vec![Token::Item(1), Token::Item(5)], vec![Token::Item(3)]], |n| *n);
/// assert_eq!(merged, [Token::Item(1), Token::Item(3), Token::Item(5), Token::Mark(Mark::End)]);
/// ```
pub fn merge_by_time<T>(
    inputs: impl IntoIterator<Item = Vec<Token<T>>>,
    time: impl Fn(&T) -> i64,
) -> Vec<Token<T>> {
    let (mut timed, mut watermarks) = (Vec::new(), Vec::new());
    for (producer, input) in inputs.into_iter().enumerate() {
        let mut now = i64::MIN;
        for token in input.into_iter().chain([Token::Mark(Mark::End)]) {
            // A mark stands right behind the token before it.
            let (place, next) = match &token {
                Token::Item(item) => (now.max(time(item)), now.max(time(item))),
                Token::Mark(mark) => (now, mark.advance(now)),
            };
            timed.push((place, producer, token));
            now = next;
        }
        watermarks.push(Some(NO_WATERMARK));
    }
    timed.sort_by_key(|&(place, producer, _)| (place, producer));

    let (mut merged, mut sent) = (Vec::new(), NO_WATERMARK);
    for (_, producer, token) in timed {
        match token {
            Token::Mark(Mark::End) => watermarks[producer] = None,
            Token::Mark(Mark::Watermark(time)) => {
                watermarks[producer] = watermarks[producer].max(Some(time))
            }
            other => merged.push(other),
        }
        if let Some(least) =
            watermarks.iter().flatten().copied().min().filter(|&least| least > sent)
        {
            merged.push(Token::Mark(Mark::Watermark(least)));
            sent = least;
        }
    }
    merged.push(Token::Mark(Mark::End));
    merged
}
