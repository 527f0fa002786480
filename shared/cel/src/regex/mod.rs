//! Regular expressions in Go's syntax, run by `regex-automata`.

mod class;
mod cursor;
mod escape;
mod rewrite;
mod syntax_error;

use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use crate::cost::Meter;
use crate::error::Result;
use rewrite::{MAX_GROUP_DEPTH, Rewritten, rewrite};

/// Up to this [size](Rewritten::size) a pattern is sure to fit the engine's limit.
const SURELY_SMALL: usize = 20_000;
/// Enough for `\pL{1,253}`, as long as a name may be.
const MAX_AUTOMATON_BYTES: usize = 16 << 20;
const SEARCH_CACHE_BYTES: usize = 128 << 10;
/// The engine's compiler recurses for each group.
const STACK_PER_GROUP: usize = 32 << 10;

/// A regular expression, or why its text is none.
#[derive(Debug)]
pub struct Pattern {
    /// Whether it was written in the expression. An apiserver's errors differ by that.
    pub(crate) is_literal: bool,
    length: usize,
    rewritten: std::result::Result<Rewritten, String>,
    regex: OnceLock<std::result::Result<Regex, String>>,
}

impl Pattern {
    fn new(text: &str, is_literal: bool) -> Self {
        let rewritten = rewrite(text).map_err(|error| error.to_string());
        Self { is_literal, length: text.len(), rewritten, regex: OnceLock::new() }
    }

    /// Checks a literal. Building it waits for its first use, unless it might prove too large.
    pub(crate) fn literal(text: &str) -> std::result::Result<Self, String> {
        let pattern = Self::new(text, true);
        if !pattern.rewritten.as_ref().is_ok_and(|it| it.size <= SURELY_SMALL) {
            pattern.regex()?;
        }
        Ok(pattern)
    }

    /// Builds a pattern that the object's author may have chosen, and charges for that.
    pub(crate) fn computed(text: &str, meter: &mut Meter) -> Result<Self> {
        meter.steps(text.len() / 4)?;
        let pattern = Self::new(text, false);
        // A state of the automaton takes about this much, in each direction and in the caches.
        let size = pattern.rewritten.as_ref().map_or(0, |it| it.size);
        meter.built(size.saturating_mul(128).saturating_add(16 << 10))?;
        Ok(pattern)
    }

    /// Charges for a search of `text`, which at worst reads it once for each part of the pattern.
    pub(crate) fn charge_search(&self, text: &str, meter: &mut Meter) -> Result<()> {
        meter.items(text.len().saturating_mul(self.length))
    }

    pub(crate) fn regex(&self) -> std::result::Result<&Regex, String> {
        let build = || {
            let Rewritten { text, depth, .. } = self.rewritten.as_ref()?;
            let config = Regex::config()
                .hybrid_cache_capacity(SEARCH_CACHE_BYTES)
                .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
            let syntax = syntax::Config::new().nest_limit(8 * MAX_GROUP_DEPTH as u32);
            let stack = (depth + 8) * STACK_PER_GROUP;
            stacker::maybe_grow(stack, stack, || {
                let regex = Regex::builder().configure(config).syntax(syntax).build(text);
                regex.map_err(|_| "error parsing regexp: expression too large".to_owned())
            })
        };
        self.regex.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_rewritten_can_be_built() {
        let parts = r"a é . ^ $ * + ? | ( ) (?: (?i) (?U: (?-s) (?P<n> [ [^ ] - && ~~ -- { } {2} {1,} {,2} , \ \d \W \b \B \Q \E \pL \PN \p{^Greek} \x41 \x{d800} \07 [:alpha:] [:^word:] \z # \-";
        let parts: Vec<_> = parts.split(' ').collect();
        let (mut random, mut built) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..3000 {
            let text: String =
                (0..random.usize(1..7)).flat_map(|_| random.choice(&parts)).copied().collect();
            if let Ok(pattern) = Pattern::literal(&text) {
                assert!(pattern.regex().is_ok(), "{text} became {:?}", pattern.rewritten);
                built += 1;
            }
        }
        assert!(built > 1000, "{built}");
    }

    #[test]
    fn a_literal_that_is_too_large_is_refused_at_once() {
        assert!(Pattern::literal(r"^\pL{1,253}$").is_ok());
        let error = Pattern::literal(&r"\pL{1000}".repeat(3)).unwrap_err();
        assert_eq!(error, "error parsing regexp: expression too large");
    }
}
