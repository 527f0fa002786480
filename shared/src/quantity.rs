//! Amounts of a resource, such as `500m` or `1Gi`, as an apiserver reads and writes them.
//!
//! CEL computes with quantities by rules of its own, and shares only [`Parts`] and [`Unit`].

const DECIMAL_UNITS: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_UNITS: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANOS_IN_ONE: u128 = 1_000_000_000;
const NANOS_IN_A_MILLI: u128 = 1_000_000;

/// A valid quantity, in the parts in which it was written.
#[derive(Clone, Copy, Debug)]
pub struct Quantity<'a> {
    text: &'a str,
    whole: &'a str,
    fraction: &'a str,
    unit: Unit,
}

/// A text, divided as a quantity is. Any part may be empty, and the suffix is not checked.
#[derive(Clone, Copy, Debug)]
pub struct Parts<'a> {
    /// The digits after the sign, up to the point.
    pub whole: &'a str,
    /// The digits after the point.
    pub fraction: &'a str,
    /// Everything after the number.
    pub suffix: &'a str,
}

/// What the suffix of a quantity stands for.
#[derive(Clone, Copy, Debug)]
pub enum Unit {
    /// A power of ten, written as a letter.
    Decimal(i64),
    /// A power of ten, written as in `1e3`.
    Exponent(i64),
    /// A power of 1024.
    Binary(u32),
}

impl<'a> Parts<'a> {
    /// Divides `text`, and passes over its sign.
    pub fn of(text: &'a str) -> Self {
        let split_digits =
            |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        Self { whole, fraction, suffix }
    }
}

impl Unit {
    /// `None` if `suffix` is no unit.
    pub fn parse(suffix: &str) -> Option<Self> {
        let position = |units: &[&str]| units.iter().position(|unit| *unit == suffix);
        Some(match (position(&DECIMAL_UNITS), position(&BINARY_UNITS)) {
            (Some(index), _) => Self::Decimal(index as i64 * 3 - 9),
            (_, Some(index)) => Self::Binary(index as u32),
            _ => Self::Exponent(suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
        })
    }
}

impl<'a> Quantity<'a> {
    /// `None` if `text` is no quantity, has no digit, or has an exponent beyond 32 bits.
    pub fn parse(text: &'a str) -> Option<Self> {
        let Parts { whole, fraction, suffix } = Parts::of(text);
        match Unit::parse(suffix)? {
            _ if whole.is_empty() && fraction.is_empty() => None,
            Unit::Exponent(power) if i32::try_from(power).is_err() => None,
            unit => Some(Self { text, whole, fraction, unit }),
        }
    }

    /// Whether it was written with a minus sign.
    pub fn is_negative(&self) -> bool {
        self.text.starts_with('-')
    }

    /// Its size in billionths, without its sign and rounded up. `None` if that is over 38 digits.
    pub(crate) fn nanos(&self) -> Option<u128> {
        let fraction = self.fraction.trim_end_matches('0');
        let digits: u128 = format!("0{}{fraction}", self.whole).parse().ok()?;
        let (digits, power) = match self.unit {
            Unit::Decimal(power) | Unit::Exponent(power) => (digits, power),
            Unit::Binary(power) => (digits.checked_mul(1024_u128.pow(power))?, 0),
        };
        let shift = power + 9 - fraction.len() as i64;
        let factor = u32::try_from(shift.abs()).ok().and_then(|shift| 10_u128.checked_pow(shift));
        let nanos = match shift {
            0.. => digits.checked_mul(factor?)?,
            _ => digits.div_ceil(factor.unwrap_or(u128::MAX)),
        };
        Some(match self.unit {
            Unit::Binary(_) => nanos.min(i64::MAX as u128 * NANOS_IN_ONE),
            _ => nanos,
        })
    }

    /// How an apiserver writes it. One that is too large to compute with stays as it was written.
    pub(crate) fn canonical(&self) -> String {
        self.rounded_up(1)
    }

    /// How an apiserver writes it in a list of resources, where it is rounded up to thousandths.
    pub(crate) fn canonical_in_millis(&self) -> String {
        self.rounded_up(NANOS_IN_A_MILLI)
    }

    fn rounded_up(&self, step: u128) -> String {
        let exact = self.nanos();
        let rounded = exact.and_then(|nanos| nanos.checked_next_multiple_of(step));
        match rounded {
            Some(0) => "0".to_owned(),
            Some(nanos) if rounded != exact || !self.is_kept_as_written() => {
                format!("{}{}", if self.is_negative() { "-" } else { "" }, self.spell(nanos))
            }
            _ => self.text.to_owned(),
        }
    }

    /// An apiserver does not rewrite a number that looks canonical to it, such as `1.234` or `+1`.
    fn is_kept_as_written(&self) -> bool {
        let whole = self.whole.trim_start_matches('0');
        let digits = format!("{whole}{}", self.fraction);
        match self.unit {
            Unit::Decimal(power) | Unit::Exponent(power) => {
                let scale = power - self.fraction.len() as i64;
                (!whole.is_empty() && digits.len() <= 18 && !digits.ends_with("000"))
                    && (scale >= -9 && scale % 3 == 0)
            }
            Unit::Binary(power) => {
                (self.fraction.is_empty() && digits.len() + 3 * power as usize <= 14)
                    && digits.parse::<u64>().is_ok_and(|number| !number.is_multiple_of(8))
            }
        }
    }

    /// The spelling with the largest unit that needs no fraction. `nanos` is not zero.
    fn spell(&self, nanos: u128) -> String {
        let reduce = |mut number: u128, base: u128, most: usize| {
            let mut steps = 0;
            while steps < most && number.is_multiple_of(base) {
                (number, steps) = (number / base, steps + 1);
            }
            (number, steps)
        };
        match self.unit {
            Unit::Binary(_)
                if nanos >= 1024 * NANOS_IN_ONE && nanos.is_multiple_of(NANOS_IN_ONE) =>
            {
                let (number, steps) = reduce(nanos / NANOS_IN_ONE, 1024, BINARY_UNITS.len() - 1);
                format!("{number}{}", BINARY_UNITS[steps])
            }
            Unit::Exponent(_) => match reduce(nanos, 1000, usize::MAX) {
                (number, 3) => number.to_string(),
                (number, steps) => format!("{number}e{}", steps as i32 * 3 - 9),
            },
            _ => {
                let (number, steps) = reduce(nanos, 1000, DECIMAL_UNITS.len() - 1);
                format!("{number}{}", DECIMAL_UNITS[steps])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_quantities_from_other_text() {
        for text in ["0", "1000m", "1.5Gi", ".5", "1.", "+1k", "-1", "1e3", "1E-3", "2E"] {
            assert!(Quantity::parse(text).is_some(), "{text}");
        }
        for text in ["", ".", "Gi", "1GB", "1K", "1 Gi", "1.2.3", "1e", "1e1.5", "0,5", "é"] {
            assert!(Quantity::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn extreme_amounts_do_not_overflow() {
        let canonical = |text| Quantity::parse(text).unwrap().canonical();
        let long = format!("{}Ei", "9".repeat(60));
        for text in ["1e2147483647", &long] {
            assert_eq!(canonical(text), text);
        }
        assert_eq!(canonical("1e-2147483648"), "1e-9");
    }
}
