//! Divides an expression's text, for what the parser does not tell: positions and nesting.

/// The offset of the `nth` use of `word`, from 0. The parser keeps no positions in its tree.
pub(crate) fn offset_of(source: &str, word: &str, nth: usize) -> usize {
    let uses = tokens(source).filter(|(_, token)| *token == word);
    uses.take(nth + 1).last().map_or(0, |(offset, _)| offset)
}

/// Words, strings and single symbols, with their offsets. Comments and spaces are left out.
pub(crate) fn tokens(source: &str) -> impl Iterator<Item = (usize, &str)> {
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
