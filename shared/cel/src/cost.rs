//! Limits the time and the memory that expressions take.
//!
//! A step is a name, a selection, a call or an iteration. An apiserver charges at least as much for
//! each, so what it finishes within its limits is finished here too.

use shared::work;

use crate::error::{Error, Result};

/// Work on strings and lists is counted in fractions of a step.
const UNITS_PER_STEP: u64 = 1024;
const UNITS_PER_ITEM: u64 = 16;
const EXPRESSION_UNITS: u64 = 1_000_000 * UNITS_PER_STEP;
/// What one expression and the variables before it may hold: a quarter of a function's memory.
const MAX_BUILT_BYTES: usize = 64 << 20;

/// The steps that the expressions of one evaluation share.
#[derive(Clone, Copy, Debug)]
pub struct Budget(u64);

impl Budget {
    /// For one policy's validations and messages, and again for its audit annotations.
    pub const POLICY: Self = Self(10_000_000);
    /// For the match conditions of one policy or webhook.
    pub const CONDITIONS: Self = Self(2_500_000);
}

pub(crate) struct Meter {
    left_in_expression: u64,
    left_in_budget: u64,
    built_bytes: usize,
    /// The part of `built_bytes` that variables and patterns may still hold.
    kept_bytes: usize,
}

impl Meter {
    pub(crate) fn new(budget: Budget) -> Self {
        Self {
            left_in_expression: EXPRESSION_UNITS,
            left_in_budget: budget.0 * UNITS_PER_STEP,
            built_bytes: 0,
            kept_bytes: 0,
        }
    }

    pub(crate) fn start_expression(&mut self) {
        (self.left_in_expression, self.built_bytes) = (EXPRESSION_UNITS, self.kept_bytes);
    }

    /// Gives a variable a limit of its own, and returns what [`Self::end_variable`] restores.
    pub(crate) fn start_variable(&mut self) -> u64 {
        std::mem::replace(&mut self.left_in_expression, EXPRESSION_UNITS)
    }

    pub(crate) fn end_variable(&mut self, left_in_expression: u64) {
        self.left_in_expression = left_in_expression;
        self.keep();
    }

    /// Takes everything that was built so far to outlive its expression.
    pub(crate) fn keep(&mut self) {
        self.kept_bytes = self.built_bytes;
    }

    pub(crate) fn built_bytes(&self) -> usize {
        self.built_bytes
    }

    /// Forgets what was built since then for a test, whose result is only a bool.
    pub(crate) fn release(&mut self, built_before: usize) {
        self.built_bytes = built_before.max(self.kept_bytes);
    }

    pub(crate) fn steps(&mut self, steps: usize) -> Result<()> {
        self.spend(steps, UNITS_PER_STEP)
    }

    /// Counts items that are compared or copied.
    pub(crate) fn items(&mut self, items: usize) -> Result<()> {
        self.spend(items, UNITS_PER_ITEM)
    }

    /// Counts bytes that are read.
    pub(crate) fn read(&mut self, bytes: usize) -> Result<()> {
        self.spend(bytes, 1)
    }

    /// Counts bytes that were allocated.
    pub(crate) fn built(&mut self, bytes: usize) -> Result<()> {
        self.may_build(bytes)?;
        self.built_bytes += bytes;
        self.read(bytes)
    }

    /// Asks, before a result that may be far larger than its arguments is allocated.
    pub(crate) fn may_build(&mut self, bytes: usize) -> Result<()> {
        if self.built_bytes.saturating_add(bytes) > MAX_BUILT_BYTES {
            return Err(self.exhaust());
        }
        Ok(())
    }

    fn spend(&mut self, count: usize, units_each: u64) -> Result<()> {
        let units = (count as u64).saturating_mul(units_each);
        if units > self.left_in_expression {
            return Err(self.exhaust());
        }
        self.left_in_expression -= units;
        self.left_in_budget = self.left_in_budget.checked_sub(units).ok_or(Error::OutOfBudget)?;
        work::count(units.div_ceil(UNITS_PER_STEP) as usize);
        Ok(())
    }

    /// Charges an expression that is cancelled its whole limit.
    fn exhaust(&mut self) -> Error {
        let rest = std::mem::take(&mut self.left_in_expression);
        self.left_in_budget = self.left_in_budget.saturating_sub(rest);
        if self.left_in_budget == 0 { Error::OutOfBudget } else { Error::TooCostly }
    }
}
