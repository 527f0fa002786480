//! Rewrites a pattern from Go's syntax into the engine's, and refuses what Go refuses.
//!
//! Flags are applied to each atom as it is written, and no group captures.

use super::class;
use super::cursor::{consumed, skip, take};
use super::escape::{self, NOTHING, literal};
use super::syntax_error::{Parsed, invalid};

pub(super) const MAX_GROUP_DEPTH: usize = 1000;
/// Go's limit on a count, and on the product of counts within each other.
const MAX_REPEAT: usize = 1000;

#[derive(Debug)]
pub(super) struct Rewritten {
    pub(super) text: String,
    /// About how many states the automaton will have.
    pub(super) size: usize,
    /// The groups within each other.
    pub(super) depth: usize,
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignores_case: bool,
    is_multi_line: bool,
    dot_takes_newline: bool,
    is_ungreedy: bool,
}

/// What an operator such as `*` would repeat.
#[derive(Clone, Copy)]
struct Atom {
    /// Its offset in the output.
    start: usize,
    size: usize,
    /// The product of the counts in it.
    repeats: usize,
    is_repeated: bool,
}

/// The pattern, or a group in it that is not closed yet.
#[derive(Default)]
struct Group {
    start: usize,
    flags: Flags,
    size: usize,
    repeats: usize,
    last: Option<Atom>,
}

#[derive(Default)]
struct Rewriter<'a> {
    whole: &'a str,
    rest: &'a str,
    out: String,
    group: Group,
    outer: Vec<Group>,
    depth: usize,
}

pub(super) fn rewrite(pattern: &str) -> Parsed<'_, Rewritten> {
    let mut rewriter = Rewriter { whole: pattern, rest: pattern, ..Rewriter::default() };
    let mut previous_operator = None;
    while !rewriter.rest.is_empty() {
        let start = rewriter.rest;
        previous_operator = match operator(&mut rewriter.rest) {
            Some(operator) => {
                rewriter.repeat(operator, start, previous_operator).map(|()| Some(start))?
            }
            None => rewriter.next().map(|()| None)?,
        };
    }
    if !rewriter.outer.is_empty() {
        return invalid("missing closing )", pattern);
    }
    Ok(Rewritten { text: rewriter.out, size: rewriter.group.size, depth: rewriter.depth })
}

/// `*`, `+`, `?` or a count.
struct Operator {
    least: usize,
    most: Option<usize>,
}

/// Reads an operator. A `{` that starts no count is a character.
fn operator(rest: &mut &str) -> Option<Operator> {
    let mut after = *rest;
    let number = |rest: &mut &str| {
        let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        *rest = after;
        let is_number = digits == "0" || !digits.is_empty() && !digits.starts_with('0');
        is_number.then(|| digits.parse().unwrap_or(usize::MAX))
    };
    let (least, most) = match take(&mut after)? {
        '*' => (0, None),
        '+' => (1, None),
        '?' => (0, Some(1)),
        '{' => {
            let least = number(&mut after)?;
            let most = match skip(&mut after, ",") {
                false => Some(least),
                true if after.starts_with('}') => None,
                true => Some(number(&mut after)?),
            };
            skip(&mut after, "}").then_some((least, most))?
        }
        _ => return None,
    };
    *rest = after;
    Some(Operator { least, most })
}

impl<'a> Rewriter<'a> {
    fn next(&mut self) -> Parsed<'a, ()> {
        let flags = self.group.flags;
        if self.rest.starts_with('[') {
            let (class, size) = class::bracketed(&mut self.rest)?;
            self.characters(&class, size);
            return Ok(());
        }
        if self.rest.starts_with('\\') {
            return self.escape();
        }
        let start = self.rest;
        match take(&mut self.rest).unwrap_or_default() {
            '(' => return self.open(start),
            ')' => return self.close(),
            '|' => {
                self.out.push('|');
                self.group.last = None;
            }
            '.' => self.atom(if flags.dot_takes_newline { "(?s:.)" } else { "." }, 12),
            '^' => self.atom(if flags.is_multi_line { "(?m:^)" } else { "^" }, 1),
            '$' => self.atom(if flags.is_multi_line { "(?m:$)" } else { "$" }, 1),
            other => self.character(other.into()),
        }
        Ok(())
    }

    fn escape(&mut self) -> Parsed<'a, ()> {
        let assertions = [(r"\A", "^"), (r"\z", "$"), (r"\b", r"(?-u:\b)"), (r"\B", r"(?-u:\B)")];
        if let Some((_, assertion)) = assertions.iter().find(|(go, _)| skip(&mut self.rest, go)) {
            self.atom(assertion, 1);
        } else if skip(&mut self.rest, r"\Q") {
            let quoted;
            (quoted, self.rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            quoted.chars().for_each(|character| self.character(character.into()));
        } else if let Some((class, size)) = escape::class(&mut self.rest)? {
            self.characters(&class, size);
        } else {
            let code = escape::character(&mut self.rest)?;
            self.character(code);
        }
        Ok(())
    }

    fn character(&mut self, code: u32) {
        match char::from_u32(code) {
            Some(_) => self.characters(&literal(code), 2),
            None => self.atom(NOTHING, 1),
        }
    }

    fn characters(&mut self, text: &str, size: usize) {
        if self.group.flags.ignores_case {
            self.atom(&format!("(?i:{text})"), size + 4);
        } else {
            self.atom(text, size);
        }
    }

    fn atom(&mut self, text: &str, size: usize) {
        self.add(Atom { start: self.out.len(), size, repeats: 1, is_repeated: false });
        self.out += text;
    }

    fn add(&mut self, atom: Atom) {
        self.group.size = self.group.size.saturating_add(atom.size);
        self.group.repeats = self.group.repeats.max(atom.repeats);
        self.group.last = Some(atom);
    }

    /// Applies the operator that was read from `start`. `previous` is one that stood just before.
    fn repeat(
        &mut self,
        Operator { least, most }: Operator,
        start: &'a str,
        previous: Option<&'a str>,
    ) -> Parsed<'a, ()> {
        let count = most.unwrap_or(least.max(1));
        if count > MAX_REPEAT || count < least {
            return invalid("invalid repeat count", consumed(start, self.rest));
        }
        let is_lazy = skip(&mut self.rest, "?") != self.group.flags.is_ungreedy;
        if let Some(previous) = previous {
            return invalid("invalid nested repetition operator", consumed(previous, self.rest));
        }
        let Some(atom) = self.group.last else {
            return invalid("missing argument to repetition operator", consumed(start, self.rest));
        };
        let repeats = atom.repeats * count;
        if repeats > MAX_REPEAT {
            return invalid("invalid repeat count", consumed(start, self.rest));
        }
        // Flags between two operators, as in `a*(?i)*`, let the second repeat the first.
        if atom.is_repeated {
            self.out.insert_str(atom.start, "(?:");
            self.out.push(')');
            self.deepen(self.depth + 1)?;
        }
        let most = most.map(|most| most.to_string()).unwrap_or_default();
        self.out += &format!("{{{least},{most}}}{}", if is_lazy { "?" } else { "" });
        self.group.size -= atom.size.min(self.group.size);
        let size = atom.size.saturating_add(1).saturating_mul(count.max(1));
        self.add(Atom { size, repeats, is_repeated: true, ..atom });
        Ok(())
    }

    fn deepen(&mut self, depth: usize) -> Parsed<'a, ()> {
        self.depth = self.depth.max(depth);
        if depth > MAX_GROUP_DEPTH {
            return invalid("expression nests too deeply", self.whole);
        }
        Ok(())
    }

    /// Reads what follows the `(` at `start`.
    fn open(&mut self, start: &'a str) -> Parsed<'a, ()> {
        let mut flags = self.group.flags;
        let name = ["?P<", "?<"].iter().find_map(|it| self.rest.strip_prefix(it));
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            let Some((name, after)) = name.split_once('>') else {
                return invalid("invalid named capture", start);
            };
            self.rest = after;
            if name.is_empty() || !name.chars().all(|it| it == '_' || it.is_ascii_alphanumeric()) {
                return invalid("invalid named capture", consumed(start, after));
            }
        } else if skip(&mut self.rest, "?") {
            match read_flags(&mut self.rest, &mut flags) {
                Some(':') => {}
                Some(_) => {
                    self.group.flags = flags;
                    return Ok(());
                }
                None => {
                    return invalid(
                        "invalid or unsupported Perl syntax",
                        consumed(start, self.rest),
                    );
                }
            }
        }
        let inner = Group { start: self.out.len(), flags, ..Group::default() };
        self.outer.push(std::mem::replace(&mut self.group, inner));
        self.out += "(?:";
        self.deepen(self.outer.len())
    }

    fn close(&mut self) -> Parsed<'a, ()> {
        let Some(outer) = self.outer.pop() else { return invalid("unexpected )", self.whole) };
        let Group { start, size, repeats, .. } = std::mem::replace(&mut self.group, outer);
        self.out.push(')');
        self.add(Atom { start, size, repeats: repeats.max(1), is_repeated: false });
        Ok(())
    }
}

/// Reads flags such as `i-s`, and gives the `:` or `)` that ends them.
fn read_flags(rest: &mut &str, flags: &mut Flags) -> Option<char> {
    let (mut is_set, mut previous) = (true, None);
    loop {
        let letter = take(rest)?;
        match letter {
            'i' => flags.ignores_case = is_set,
            'm' => flags.is_multi_line = is_set,
            's' => flags.dot_takes_newline = is_set,
            'U' => flags.is_ungreedy = is_set,
            '-' if is_set => is_set = false,
            ':' | ')' if previous != Some('-') => return Some(letter),
            _ => return None,
        }
        previous = Some(letter);
    }
}
