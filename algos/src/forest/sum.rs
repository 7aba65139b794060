//! A sum of weights without rounding, so that it depends neither on their order nor on those that have
//! been taken out again.

/// From here on, several whole numbers are read as one `f64`.
const FIRST_INEXACT: f64 = (1u64 << 53) as f64;
/// Every `f64` is a whole multiple of 2⁻¹⁰⁷⁴.
const FRACTION_BITS: u32 = 1074;
/// Enough digits of 64 bits for the largest `f64`, taken 2⁶⁴ times.
const DIGITS: usize = 35;

#[derive(Clone)]
pub(crate) struct Sum {
    /// Of the whole weights below 2⁵³, which most inputs have.
    whole: i128,
    /// How many other weights it holds.
    others: i64,
    /// Their sum, in units of 2⁻¹⁰⁷⁴, the lowest digit first. Carries wait until the sum is read.
    digits: [i128; DIGITS],
}

/// The value of a [`Sum`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Total {
    Whole(i128),
    /// The nearest `f64`, which may be an infinity.
    Rounded(f64),
}

/// It is never NaN.
impl Eq for Total {}

impl Total {
    pub(crate) fn value(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Rounded(value) => value,
        }
    }

    pub(crate) fn whole(self) -> Option<i128> {
        if let Self::Whole(whole) = self { Some(whole) } else { None }
    }

    pub(crate) fn times_sign(self, sign: f64) -> Self {
        match self {
            Self::Whole(whole) => Self::Whole(whole * sign as i128),
            // Adding zero turns −0 into 0.
            Self::Rounded(value) => Self::Rounded(sign * value + 0.0),
        }
    }
}

impl Default for Sum {
    fn default() -> Self {
        Self { whole: 0, others: 0, digits: [0; DIGITS] }
    }
}

impl Sum {
    #[inline]
    pub(crate) fn add(&mut self, weight: f64) {
        self.count(weight, 1);
    }

    /// The weight must have been added.
    #[inline]
    pub(crate) fn remove(&mut self, weight: f64) {
        self.count(-weight, -1);
    }

    #[inline]
    fn count(&mut self, weight: f64, step: i64) {
        if weight as i64 as f64 == weight && !may_be_rounded(weight) {
            self.whole += i128::from(weight as i64);
            return;
        }
        let (exponent, fraction) = (weight.to_bits() >> 52 & 0x7ff, weight.to_bits() << 12 >> 12);
        let mantissa = (fraction | u64::from(exponent > 0) << 52) as i64;
        self.others += step;
        self.add_at(exponent.max(1) as u32 - 1, if weight < 0.0 { -mantissa } else { mantissa });
    }

    pub(super) fn merge(&mut self, other: &Self) {
        (self.whole, self.others) = (self.whole + other.whole, self.others + other.others);
        self.digits.iter_mut().zip(other.digits).for_each(|(digit, more)| *digit += more);
    }

    /// Adds `number` × 2^`bit` units.
    fn add_at(&mut self, bit: u32, number: i64) {
        let (digit, shifted) = (bit as usize / 64, i128::from(number) << (bit % 64));
        self.digits[digit] += i128::from(shifted as u64);
        self.digits[digit + 1] += shifted >> 64;
    }

    pub(crate) fn total(&self) -> Total {
        if self.others == 0 {
            return Total::Whole(self.whole);
        }
        let mut all = self.clone();
        all.add_at(FRACTION_BITS, (self.whole & i128::from(i64::MAX)) as i64);
        all.add_at(FRACTION_BITS + 63, (self.whole >> 63) as i64);
        Total::Rounded(match carried(all.digits) {
            (digits, false) => nearest(digits),
            (_, true) => -nearest(carried(all.digits.map(|digit| -digit)).0),
        })
    }
}

/// Whether a whole number that was read as this weight may have been another.
#[inline]
fn may_be_rounded(weight: f64) -> bool {
    weight.abs() >= FIRST_INEXACT
}

/// The digits after their carries, and whether the number is negative.
fn carried(digits: [i128; DIGITS]) -> ([u64; DIGITS], bool) {
    let mut carry = 0;
    let digits = digits.map(|digit| {
        let digit = digit + carry;
        carry = digit >> 64;
        digit as u64
    });
    (digits, carry < 0)
}

fn nearest(digits: [u64; DIGITS]) -> f64 {
    let high = digits.iter().rposition(|&digit| digit != 0).unwrap_or(0).max(1);
    // The top two digits have more bits than an `f64`, so the lower ones can only break a tie.
    let has_more = digits[..high - 1].iter().any(|&digit| digit != 0);
    let top = u128::from(digits[high]) << 64 | u128::from(digits[high - 1]) | u128::from(has_more);
    // In two steps, because the whole power of two may be beyond an `f64`.
    let half = 32 * (high as i64 - 1) - i64::from(FRACTION_BITS / 2);
    let scale = f64::from_bits(((1023 + half) as u64) << 52);
    top as f64 * scale * scale
}

#[cfg(test)]
mod tests {
    use super::*;

    fn total(weights: &[f64]) -> Total {
        let mut sum = Sum::default();
        weights.iter().for_each(|&weight| sum.add(weight));
        sum.total()
    }

    /// The processor rounds the sum of two numbers correctly.
    #[test]
    fn two_weights_add_up_as_in_hardware_whatever_came_and_went() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let near = random.choice([0, 1, 1023, 1075, 2046]).unwrap_or(0) as u64;
            let [a, b, gone] = [60, 60, 2046].map(|reach| {
                let exponent = random.u64(near.saturating_sub(reach)..=(near + reach).min(2046));
                let fraction = random.u64(..1 << 52) >> random.u32(..52) << random.u32(..52);
                f64::from_bits(random.u64(..2) << 63 | exponent << 52 | fraction << 12 >> 12)
            });
            let mut sum = Sum::default();
            [gone, a, b].into_iter().for_each(|weight| sum.add(weight));
            sum.remove(gone);
            assert_eq!(sum.total().value(), a + b, "{a:e} + {b:e}");
        }
    }

    #[test]
    fn nothing_is_lost_on_the_way() {
        assert_eq!(total(&[1e300, 0.25, -1e300, -3.0]), Total::Rounded(-2.75));
        assert_eq!(total(&[0.1; 10]), Total::Rounded(1.0));
        assert_eq!(total(&[9e15; 4000]), Total::Whole(36 * 10i128.pow(18)));
        assert_eq!(total(&[[-9e15; 4000].as_slice(), &[0.5]].concat()), Total::Rounded(-36e18));
    }
}
