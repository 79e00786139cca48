//! Numbers and arithmetic.
//!
//! Terraform computes with 512 bits, and driftwire with 64. So a number is known only if both give
//! the same digits: `10 / 4` is 2.5, but `10 / 3` and `0.1 + 0.2` are unknown.

use std::fmt;

/// An `f64` always keeps this many significant decimal digits.
const MAX_DIGITS: usize = 15;

/// A number that prints exactly as it does in Terraform.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Number(f64);

impl Number {
    pub fn new(number: f64) -> Option<Self> {
        // Terraform keeps the sign of zero after some operations only.
        let is_ordinary = number.to_bits() == 0 || (1e-15..1e15).contains(&number.abs());
        (is_ordinary && significant_digits(&number.to_string()) <= MAX_DIGITS)
            .then_some(Self(number))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let digits = significant_digits(text);
        let number: f64 = text.parse().ok().filter(|_| digits <= MAX_DIGITS)?;
        Self::new(number).filter(|_| (number == 0.0) == (digits == 0))
    }

    pub fn get(self) -> f64 {
        self.0
    }

    pub fn whole(self) -> Option<i64> {
        (self.0.fract() == 0.0).then_some(self.0 as i64)
    }

    /// Applies `+`, `-`, `*`, `/` or `%`, if nothing has to be rounded.
    pub fn apply(self, operator: &str, other: Self) -> Option<Self> {
        let left = self.in_binary()?;
        let right = other.in_binary()?;
        let result = match operator {
            "+" => left + right,
            "-" => left - right,
            // A fused multiply and add gives the error of a product exactly.
            "*" => Some(left * right).filter(|product| left.mul_add(right, -product) == 0.0)?,
            "/" => Some(left / right).filter(|ratio| ratio.mul_add(right, -left) == 0.0)?,
            _ => self.whole()?.checked_rem(other.whole()?)? as f64,
        };
        Self::new(result).filter(|result| result.in_binary().is_some())
    }

    /// The number, if it is exact in binary as well as in decimal, and leaves room for a sum.
    fn in_binary(self) -> Option<f64> {
        ((self.0 * 1024.0).fract() == 0.0 && self.0.abs() < 2e12).then_some(self.0)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn significant_digits(text: &str) -> usize {
    let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
    mantissa.replace(['.', '-', '+'], "").trim_matches('0').len()
}
