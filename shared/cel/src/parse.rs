//! Parses with the `cel` crate, within bounds that keep the parser quick and on its stack.

use cel::IdedExpr;
use cel::parser::PrattParser;

use crate::error::CompileError;

/// An apiserver's limit on brackets within brackets, and on operators upon operators.
pub(crate) const MAX_NESTING: usize = 250;
pub(crate) const TOO_DEEP: &str = "expression recursion limit exceeded: 250";
const MAX_CHARACTERS: usize = 100_000;

/// Parses `source`, and hands the tree to `read`.
///
/// The parser does not bound chains such as `1 + 1 + …`, whose tree is as deep as the text is long.
/// So the tree is built, read and dropped on a stack that is large enough for that.
pub(crate) fn with_tree<T>(
    source: &str,
    read: impl FnOnce(&IdedExpr) -> Result<T, CompileError>,
) -> Result<T, CompileError> {
    let length = source.chars().count();
    if length > MAX_CHARACTERS {
        let reason =
            format!("the expression has {length} characters, and may have {MAX_CHARACTERS}");
        return Err(CompileError::at(source, 0, reason));
    }
    check_nesting(source)?;
    let stack_bytes = (length.min(MAX_NESTING) * 16 + length + 64) << 10;
    stacker::maybe_grow(stack_bytes, stack_bytes, || {
        let parser = PrattParser::new()
            .enable_optional_syntax(true)
            .enable_variadic_operator_asts(true)
            .max_recursion_depth(MAX_NESTING as u16);
        let tree = parser.parse(source).map_err(|errors| {
            let (position, reason) =
                errors.errors.into_iter().next().map(|it| (it.pos, it.msg)).unwrap_or_default();
            let number = |it: isize| it.max(1).unsigned_abs();
            CompileError { line: number(position.0), column: number(position.1), reason }
        })?;
        read(&tree)
    })
}

/// The offset of the `nth` use of `word`, from 0. The parser keeps no positions in its tree.
pub(crate) fn offset_of(source: &str, word: &str, nth: usize) -> usize {
    let uses = tokens(source).filter(|(_, token)| *token == word);
    uses.take(nth + 1).last().map_or(0, |(offset, _)| offset)
}

/// Bounds brackets, and chains of methods, for each of which the parser copies its receiver.
fn check_nesting(source: &str) -> Result<(), CompileError> {
    #[derive(Default)]
    struct Chains {
        current: usize,
        longest: usize,
    }
    // Few expressions have enough of either to need the walk.
    if source.bytes().filter(|byte| b"([{.".contains(byte)).count() < MAX_NESTING {
        return Ok(());
    }
    let (mut outer, mut chains) = (Vec::new(), Chains::default());
    let mut follows_dot = false;
    for (offset, token) in tokens(source) {
        match token {
            "(" | "[" | "{" => outer.push(std::mem::take(&mut chains)),
            ")" | "]" | "}" => {
                let inner = std::mem::replace(&mut chains, outer.pop().unwrap_or_default());
                chains.current = chains.current.max(inner.longest);
            }
            "." => chains.current += 1,
            _ if follows_dot => {}
            _ => chains.current = 0,
        }
        follows_dot = token == "." || follows_dot && token == "?";
        chains.longest = chains.longest.max(chains.current);
        if outer.len() >= MAX_NESTING || chains.current > MAX_NESTING {
            return Err(CompileError::at(source, offset, TOO_DEEP));
        }
    }
    Ok(())
}

/// Words, strings and single symbols, with their offsets. Comments and spaces are left out.
fn tokens(source: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_in_word = |it: char| it == '_' || it.is_ascii_alphanumeric();
    let (mut rest, mut previous) = (source, "");
    let all = std::iter::from_fn(move || {
        rest = rest.trim_start();
        let length = match rest.chars().next()? {
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => string_length(
                rest,
                ["r", "br", "rb"].iter().any(|it| it.eq_ignore_ascii_case(previous)),
            ),
            first if is_in_word(first) => rest.find(|it| !is_in_word(it)).unwrap_or(rest.len()),
            symbol => symbol.len_utf8(),
        };
        let offset = source.len() - rest.len();
        (previous, rest) = rest.split_at(length);
        Some((offset, previous))
    });
    all.filter(|(_, token)| !token.starts_with("//"))
}

/// The length of the string literal that `text` starts with, quotes included.
fn string_length(text: &str, is_raw: bool) -> usize {
    let is_triple = text.starts_with("'''") || text.starts_with("\"\"\"");
    let quote = &text[..if is_triple { 3 } else { 1 }];
    let mut characters = text.char_indices().skip(quote.len());
    while let Some((offset, character)) = characters.next() {
        if character == '\\' && !is_raw {
            characters.next();
        } else if text[offset..].starts_with(quote) {
            return offset + quote.len();
        }
    }
    text.len()
}
