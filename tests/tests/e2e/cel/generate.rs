//! Random expressions, regular expressions, and texts for the types that have a syntax.

use serde_json::{Value, json};

/// The forms that give each type. `$s` stands for an expression of the type `s`, and so on.
#[rustfmt::skip]
const FORMS: &[(char, &[&str])] = &[
    ('b', &[
        "!$b", "$b && $b", "$b || $b", "$b && $b || $b", "$b ? $b : $b", "$i < $i", "$i >= $d", "$u > $i",
        "$d <= $d", "$s < $s", "$y > $y", "$b < $b", "$D < $D", "$T >= $T", "$a == $a", "$a != $a",
        "$l == $l", "$m == $m", "$s == $s", "dyn($i) == dyn($d)", "$o == $o", "$i in $l", "dyn($d) in $l",
        "$s in $m", "$s in $L", "$a in $a", "has($m.a)", "has($a.a)", "!has($a.?nested.a)",
        "!has(object.spec.?absent.a.b)", "$s.contains($s)", "$s.startsWith($s)", "$s.endsWith($s)",
        "$s.matches('^[a-c]+$')", "matches($s, $s)", "$l.all(x, $i / x > 0)", "$l.exists(x, $i / x > 0)",
        "$l.exists_one(x, $i % x == 0)", "$L.all(x, $L.exists(y, x == y))", "$m.all(k, k != $s)",
        "$m.exists(k, v, k == $s)", "$l.all(i, v, v > i)", "$l.existsOne(i, v, v == i)",
        "$l.isSorted()", "$L.isSorted()", "sets.contains($l, $l)", "sets.equivalent($l, $l)",
        "sets.intersects($L, $L)", "$o.hasValue()", "optional.ofNonZeroValue($a).hasValue()",
        "bool($s)", "type($a) == type($a)", "type($a) == string", "isQuantity($s)", "isURL($s)",
        "isIP($s)", "isCIDR($s)", "isSemver($s)", "$q.isGreaterThan($q)", "$q.isLessThan($q)",
        "$q.isInteger()", "$q == $q", "format.named($s).hasValue()",
    ]),
    ('i', &[
        "$i + $i", "$i - $i", "$i * $i", "$i / $i", "$i % $i", "-$i", "$b ? $i : $i", "size($s)",
        "$l.size()", "size($m)", "size($y)", "size($a)", "int($s)", "int($d)", "int($u)", "int($T)",
        "int($D)", "int($a)", "$l[$i]", "$m[$s]", "$m.a", "$s.indexOf($s)", "$s.indexOf($s, $i)",
        "$s.lastIndexOf($s)", "$s.lastIndexOf($s, $i)", "$l.indexOf($i)", "$l.lastIndexOf($i)",
        "$l.sum()", "$l.min()", "$l.max()", "$o.value()", "$o.orValue($i)", "$a.orValue($i)",
        "$D.getHours()", "$D.getMinutes()", "$D.getSeconds()", "$D.getMilliseconds()",
        "$T.getFullYear()", "$T.getMonth()", "$T.getDate('Asia/Kolkata')", "$T.getDayOfMonth()",
        "$T.getDayOfWeek('-08:00')", "$T.getDayOfYear()", "$T.getHours('America/New_York')",
        "$T.getMinutes($s)", "$T.getSeconds()", "$T.getMilliseconds()", "$q.asInteger()", "sign($q)",
        "$q.compareTo($q)",
    ]),
    ('u', &["$u + $u", "$u - $u", "$u * $u", "$u / $u", "$u % $u", "uint($i)", "uint($d)", "uint($s)"]),
    ('d', &[
        "$d + $d", "$d - $d", "$d * $d", "$d / $d", "-$d", "double($i)", "double($u)", "double($s)",
        "[$d, $d].sum()", "[$d, $d].max()", "$q.asApproximateFloat()",
    ]),
    ('s', &[
        "$s + $s", "$b ? $s : $s", "string($i)", "string($u)", "string($d)", "string($b)", "string($y)",
        "string($D)", "string($T)", "string($a)", "$s.lowerAscii()", "$s.upperAscii()", "$s.trim()",
        "$s.charAt($i)", "$s.substring($i)", "$s.substring($i, $i)", "$s.replace($s, $s)",
        "$s.replace($s, $s, $i)", "$L.join()", "$L.join($s)", "$L[$i]", "$L.min()", "strings.quote($s)",
        "$s.find('[0-9]+')", "'%s and %s'.format([$a, $a])", "'%d %x %o %b'.format([$i, $i, $u, $i])",
        "'%.2f %f'.format([$d, $d])", "'%e'.format([$d])", "'%X'.format([$s])", "'%s'.format([$m])",
        "$s.format([$a])",
    ]),
    ('y', &["$y + $y", "bytes($s)"]),
    ('l', &[
        "[$i, $i]", "$l + $l", "[?$o, $i]", "$l.map(x, x * $i)", "$l.map(x, x > $i, 6 / x)",
        "$l.filter(x, $i / x > 0)", "$L.map(x, size(x))", "$l.transformList(i, v, i + v)",
        "$l.transformList(i, v, v > $i, i)", "optional.unwrap([$o, $o])", "[$o].unwrapOpt()",
    ]),
    ('L', &["[$s, $s]", "$s.split($s)", "$s.split($s, $i)", "$s.findAll('[a-z]')", "$s.findAll('b*', $i)", "$L.filter(x, x != $s)"]),
    ('m', &[
        "{$s: $i}", "{'a': $i, ?'b': $o}", "$m.transformMap(k, v, size(k))",
        "$m.transformMap(k, v, k == $s, v)", "$L.transformMapEntry(i, v, {v: i})",
    ]),
    ('o', &[
        "optional.of($i)", "optional.ofNonZeroValue($i)", "$m.?a", "$m[?$s]", "$l[?$i]", "$a.?nested.a",
        "$o.or($o)", "$o.optMap(x, x + $i)", "$o.optFlatMap(x, $l[?x])", "$l.first()", "$l.last()",
    ]),
    ('D', &["$D + $D", "$D - $D", "$T - $T", "duration($s)", "[$D, $D].sum()"]),
    ('T', &["$T + $D", "$T - $D", "timestamp($i)", "timestamp($s)"]),
    ('q', &["$q.add($q)", "$q.sub($q)", "$q.add($i)", "$q.sub($i)", "quantity($s)"]),
];

/// The expressions of each type that hold no other. `a` is any type.
#[rustfmt::skip]
const LEAVES: &[(char, &[&str])] = &[
    ('b', &["true", "false", "object.spec.yes"]),
    ('i', &["0", "1", "2", "3", "-1", "7", "0x10", "9223372036854775807", "object.spec.two", "object.spec.zero"]),
    ('u', &["0u", "1u", "5u", "18446744073709551615u"]),
    ('d', &["0.0", "1.0", "-2.5", "1234567.891", "1e21", "1e-7", "object.spec.half"]),
    ('s', &[
        "''", "'a'", "'b'", "'abcabc'", "' é ü '", "'a,b,,c'", "'12'", "'true'", r#"'q"\n\\'"#, "r'\\d%d'",
        "'1h'", "'1.2.3'", "object.spec.name", "object.spec.limit",
    ]),
    ('y', &["b''", "b'ab'", "b'\\xff'"]),
    ('l', &["[1, 2, 3]", "[2, 0, 1]", "[5]", "object.spec.numbers", "object.spec.empty"]),
    ('L', &["['a', 'b']", "['b', '', 'b']", "object.spec.words"]),
    ('m', &["{'a': 1}", "{'a': 0, 'b': 2}", "object.spec.nested"]),
    ('o', &["optional.of(1)", "object.spec.?absent", "object.spec.?two"]),
    ('D', &["duration('90s')", "duration('-1.5h')", "duration('1ms')", "duration('2000000h')"]),
    ('T', &["timestamp('2024-02-29T23:59:59.5Z')", "timestamp('1999-12-31T20:00:00-05:00')"]),
    ('q', &["quantity('1')", "quantity('250m')", "quantity('1.5Gi')", "quantity('2Ki')", "quantity('-3e18')", "quantity('0')"]),
    ('a', &["object.spec", "object.spec.nothing", "object.spec.absent", "oldObject", "object.spec.mixed"]),
];
const ANY: [char; 11] = ['a', 'b', 'i', 'u', 'd', 's', 'l', 'L', 'm', 'D', 'T'];
/// For a key or a `?` item of any other type, an apiserver's error shows how Go holds it.
const KEYS: [char; 4] = ['b', 'i', 'u', 's'];

/// Valid texts, and what is asked of them and of their misspellings, which stand for `$`.
#[rustfmt::skip]
const PARSINGS: &[(&[&str], &[&str])] = &[
    (
        &["1", "500m", "1.5Gi", "-0.25", "12e3", "100Ti", "7Ei", "1234567890123456789", "0.0000000001", "+2k"],
        &["quantity($).asApproximateFloat()", "quantity($).asInteger()", "quantity($).compareTo(quantity('1Ki'))"],
    ),
    (&["1h30m", "-1.5s", "100ms", "0", "2us3ns", ".5m"], &["duration($)"]),
    (&["2024-02-29T12:00:00Z", "1969-12-31T23:59:59.125+05:30"], &["timestamp($)", "format.datetime().validate($).hasValue()"]),
    (&["12", "-0.5", "1e3", "NaN", "Inf"], &["int($)", "uint($)", "string(double($))"]),
    (
        &["10.0.0.1", "127.0.0.1", "169.254.1.1", "224.0.0.5", "255.255.255.255", "::1", "fe80::a", "ff02::1"],
        &[
            "string(ip($))", "ip.isCanonical($)", "cidr('10.0.0.0/8').containsIP($)", "ip($).family()",
            "[ip($)].map(a, [a.isLoopback(), a.isUnspecified(), a.isGlobalUnicast(), a.isLinkLocalUnicast(), a.isLinkLocalMulticast()])",
        ],
    ),
    (
        &["10.1.2.3/8", "10.0.0.0/24", "0.0.0.0/0", "2001:db8::1/64"],
        &["string(cidr($).masked())", "string(cidr($).ip())", "cidr($).prefixLength()", "cidr('10.0.0.0/16').containsCIDR($)"],
    ),
    (
        &["https://user:pw@example.com:443/a/../b%2f?x=1&x=2&y#top", "/path a", "HTTP://[::1]:80", "mailto:a@b", "//host/x"],
        &["[url($)].map(u, [u.getScheme(), u.getHost(), u.getHostname(), u.getPort(), u.getEscapedPath()])", "url($).getQuery()", "isURL($)"],
    ),
    (
        &["1.2.3", "1.2.3-rc.1+build.5", "v01.2", "1.2.3-10"],
        &["semver($).compareTo(semver('1.2.3-rc.0'))", "[semver($, true)].map(v, [v.major(), v.minor(), v.patch()])"],
    ),
    (
        &["my-name", "a.b", "web-", "example.com/Name_1", "0"],
        &[
            "format.dns1123Label().validate($).orValue([])", "format.dns1123Subdomain().validate($).orValue([])",
            "format.dns1035Label().validate($).orValue([])", "format.qualifiedName().validate($).orValue([])",
            "format.labelValue().validate($).orValue([])", "format.dns1123LabelPrefix().validate($).orValue([])",
        ],
    ),
    (
        &["123e4567-e89b-12d3-a456-426614174000", "YWJjZA==", "2024-02-29", "https://a/b"],
        &["['uuid', 'byte', 'date', 'uri'].map(name, format.named(name).value().validate($).orValue([]))"],
    ),
];

const PATTERN_PARTS: &str = r"a a b b A é 1 . . ^ $ * * + ? | ( ) (a|b) (?:ab) (?i) (?s) (?m) (?U) (?i: (?P<n> (?= [ [^ ] [a-c] [^a] [\w-.] [[] [a&&b] []a] [[:upper:]] [z-a] - { } {2} {1,2} {2,} {,2} {2,1} {1001} , \ \d \D \w \W \s \S \b \B \A \z \Z \1 \07 \x41 \x{e9} \. \Qa.b\E \Q \pL \p{Lu} \PL \p{Latin} \p{Foo} \n # &";
const SEARCHED: [&str; 4] =
    [r"'ab aab A1_é٣ a.b\nb'", r"'a{,2} a{b [&-] \u000b\u00a0#'", "'Ébé'", "''"];

/// What the leaves read.
pub fn spec() -> Value {
    json!({
        "yes": true, "zero": 0, "two": 2, "half": 0.5, "name": "Web-1", "limit": "128Mi",
        "nothing": null, "numbers": [3, 0, -2], "empty": [], "words": ["x", "a"],
        "mixed": [1, "a", null], "nested": {"a": 4},
    })
}

pub struct Generator {
    random: fastrand::Rng,
    /// Those that may stand for another.
    types: &'static [char],
}

impl Generator {
    pub fn with_seed(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), types: &ANY }
    }

    /// Every form, filled in `times` ways.
    pub fn expressions(&mut self, times: usize) -> Vec<String> {
        let forms =
            FORMS.iter().flat_map(|(kind, forms)| forms.iter().map(move |form| (*kind, *form)));
        let all = forms.flat_map(|form| (0..times).map(move |time| (form, time % 3)));
        let shown = all.map(|((kind, form), depth)| match (kind, self.fill(form, depth)) {
            ('o', optional) => format!("[?{optional}]"),
            ('q', quantity) => format!("{quantity}.asApproximateFloat()"),
            (_, plain) => plain,
        });
        shown.collect()
    }

    /// A search with a random pattern. The pattern is computed, so a bad one is no refusal.
    pub fn search(&mut self) -> String {
        let parts: Vec<_> = PATTERN_PARTS.split(' ').collect();
        let pattern: String = (0..self.random.usize(1..5)).map(|_| self.pick(&parts)).collect();
        format!("{}.findAll({pattern:?} + '')", self.pick(&SEARCHED))
    }

    /// For each syntax, `times` questions about a text that may be misspelt.
    pub fn parsings(&mut self, times: usize) -> Vec<String> {
        let all = PARSINGS.iter().flat_map(|parsing| std::iter::repeat_n(parsing, times));
        let questions = all.map(|(texts, questions)| {
            let mut text: Vec<_> = self.pick(texts).chars().collect();
            for _ in 0..self.random.usize(..3) {
                let (at, removed) = (self.random.usize(..=text.len()), self.random.usize(..2));
                let added = self.random.choice(b"0019.:/-+%aZ ").filter(|_| self.random.bool());
                text.splice(at..text.len().min(at + removed), added.map(|it| char::from(*it)));
            }
            self.pick(questions).replace('$', &format!("{:?} + ''", String::from_iter(text)))
        });
        questions.collect()
    }

    fn fill(&mut self, form: &str, depth: usize) -> String {
        let mut parts = form.split('$');
        let start = parts.next().unwrap_or_default().to_owned();
        let filled = parts.fold(start, |text, part| match part.chars().next() {
            Some(kind) if kind.is_alphabetic() => {
                let may_be_key = ["[", "[?", "{", "?'b': "].iter().any(|it| text.ends_with(it));
                let outer = self.types;
                self.types = if may_be_key { &KEYS } else { outer };
                let operand = self.of_type(kind, depth);
                self.types = outer;
                text + &operand + &part[1..]
            }
            _ => text + "$" + part,
        });
        format!("({filled})")
    }

    /// Now and then the type is another, which `dyn` hides from the apiserver's type checker.
    fn of_type(&mut self, kind: char, depth: usize) -> String {
        let is_any = kind == 'a' || self.random.u8(..20) == 0;
        let kind = if is_any { self.pick(self.types) } else { kind };
        let of_kind = |table: &[(char, &'static [&'static str])]| {
            table.iter().find(|it| it.0 == kind).map(|it| it.1)
        };
        let text = match of_kind(FORMS).filter(|_| depth > 0 && self.random.u8(..3) > 0) {
            Some(forms) => {
                let form = self.pick(forms);
                self.fill(form, depth - 1)
            }
            None => format!("({})", self.pick(of_kind(LEAVES).expect("every type has leaves"))),
        };
        if is_any { format!("dyn{text}") } else { text }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }
}
