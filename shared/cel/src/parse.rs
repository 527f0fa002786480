//! Parses with the `cel` crate, within bounds that keep the parser quick and on its stack.

use cel::IdedExpr;
use cel::parser::PrattParser;

use crate::error::CompileError;
use crate::tokens::tokens;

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
