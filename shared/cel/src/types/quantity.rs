//! Amounts of a resource, such as `500m` or `1Gi`, to compute with.

use std::cmp::Ordering;

use shared::quantity::{Parts, Unit};

use super::number::{split_digits, split_sign};
use crate::error::Result;

const BAD_FORMAT: &str =
    "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'";
const NANO: i64 = -9;

/// `digits` times ten to the `exponent`. It is exact to 37 digits, and an apiserver's to any number.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    digits: i128,
    exponent: i64,
    /// Whether an apiserver holds it in 64 bits. It calls no other quantity an integer.
    is_small: bool,
    /// Whether `add` or `sub` gave it. An apiserver cannot have that on the right of `==`.
    pub(crate) is_sum: bool,
}

impl Quantity {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let Parts { whole, fraction, suffix } = Parts::of(text);
        let whole = whole.trim_start_matches('0');
        let after_letters = suffix.trim_start_matches(|it| "eEinumkKMGTP".contains(it));
        if text.is_empty() || !split_digits(split_sign(after_letters).1).1.is_empty() {
            return Err(BAD_FORMAT.into());
        }
        let (power_of_ten, power_of_two) =
            powers(suffix).ok_or("unable to parse quantity's suffix")?;
        let whole_digits = whole.len().max(1);
        let exponent = power_of_ten - fraction.len() as i64;
        let is_small = match power_of_two {
            0 => whole_digits + fraction.len() <= 18 && exponent >= NANO,
            _ => fraction.is_empty() && whole_digits + power_of_two as usize * 3 / 10 <= 14,
        };

        let all = format!("{whole}{fraction}");
        let all = all.trim_start_matches('0');
        // A binary suffix takes up to 19 of the digits.
        let (kept, dropped) = all.split_at(all.len().min(if power_of_two == 0 { 37 } else { 19 }));
        let rounding = i128::from(dropped.bytes().any(|digit| digit != b'0'));
        let digits = (kept.parse().unwrap_or(0) + rounding) << power_of_two;
        let mut amount =
            Self { digits, exponent: exponent + dropped.len() as i64, is_small, is_sum: false };
        if !is_small && digits != 0 {
            amount = amount.rounded_to(NANO).unwrap_or(amount);
        }
        let largest = Self { is_small: false, ..i64::MAX.into() };
        if power_of_two > 0 && amount.compare(&largest).is_gt() {
            amount = largest;
        }
        Ok(if text.starts_with('-') { amount.negated() } else { amount })
    }

    pub(crate) fn sign(&self) -> Ordering {
        self.digits.cmp(&0)
    }

    pub(crate) fn negated(self) -> Self {
        Self { digits: -self.digits, ..self }
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        self.plus(other.negated()).sign()
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self { is_sum: true, ..self.sum(other) }
    }

    fn sum(self, other: Self) -> Self {
        let are_small = self.is_small && other.is_small;
        let (fine, coarse) =
            if self.exponent <= other.exponent { (self, other) } else { (other, self) };
        if coarse.digits == 0 || fine.digits == 0 && are_small {
            let sum = if other.digits == 0 && are_small {
                self
            } else if coarse.digits == 0 {
                fine
            } else {
                coarse
            };
            return Self { is_small: are_small, ..sum };
        }
        // The sum is taken at the finest exponent at which it fits.
        let finest = fine.exponent.max(coarse.exponent - 38);
        let sum = (finest..=coarse.exponent + 1).find_map(|exponent| {
            let (a, b) = (fine.rounded_to(exponent)?.digits, coarse.rounded_to(exponent)?.digits);
            let digits = a.checked_add(b).filter(|sum| *sum != i128::MIN)?;
            let is_small = are_small && [a, b, digits].iter().all(|it| i64::try_from(*it).is_ok());
            Some(Self { digits, exponent, is_small, ..self })
        });
        sum.unwrap_or(coarse)
    }

    pub(crate) fn as_integer(&self) -> Option<i64> {
        let is_whole = self.is_small && self.exponent >= 0;
        self.rounded_to(0).filter(|_| is_whole)?.digits.try_into().ok()
    }

    pub(crate) fn as_approximate_float(&self) -> f64 {
        self.digits as f64 * format!("1e{}", self.exponent).parse::<f64>().unwrap_or(f64::NAN)
    }

    /// The amount with another exponent, rounded away from zero. `None` if it does not fit.
    fn rounded_to(self, exponent: i64) -> Option<Self> {
        let factor = 10_i128.checked_pow(exponent.abs_diff(self.exponent).min(99) as u32);
        let digits = match factor {
            _ if self.digits == 0 => 0,
            _ if exponent <= self.exponent => self.digits.checked_mul(factor?)?,
            Some(factor) => self.digits / factor + (self.digits % factor).signum(),
            None => self.digits.signum(),
        };
        Some(Self { digits, exponent, ..self })
    }
}

impl From<i64> for Quantity {
    fn from(number: i64) -> Self {
        Self { digits: number.into(), exponent: 0, is_small: true, is_sum: false }
    }
}

/// The powers of ten and of two that a suffix stands for.
fn powers(suffix: &str) -> Option<(i64, u32)> {
    Some(match Unit::parse(suffix)? {
        Unit::Decimal(power) => (power, 0),
        Unit::Binary(power) => (0, 10 * power),
        // An apiserver keeps the low 32 bits of an exponent.
        Unit::Exponent(power) => ((power as i32).into(), 0),
    })
}
