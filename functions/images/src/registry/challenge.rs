//! The `WWW-Authenticate` header (RFC 9110, section 11.6.1).

/// How a registry asks for a sign-in.
#[derive(Clone, Debug, PartialEq)]
pub enum Challenge {
    /// Send the credentials with each request.
    Basic,
    /// Fetch a token first. The challenge's `scope` is ignored, since Ravelin asks for its own.
    Bearer {
        /// The token service's URL, which may name any host.
        realm: String,
        /// The name under which that service knows the registry.
        service: Option<String>,
    },
}

impl Challenge {
    /// The challenges in a header that Ravelin can answer, in their order.
    pub fn parse_all(header: &str) -> Vec<Self> {
        let mut schemes = Vec::<(&str, Vec<_>)>::new();
        for element in split_outside_quotes(header).map(str::trim) {
            let (word, rest) =
                element.split_at(element.find([' ', '\t', '=']).unwrap_or(element.len()));
            let starts_a_challenge = !word.is_empty() && !rest.trim_start().starts_with('=');
            if starts_a_challenge {
                schemes.push((word, Vec::new()));
            }
            let parameter = if starts_a_challenge { rest } else { element }.split_once('=');
            if let (Some((_, parameters)), Some((name, value))) = (schemes.last_mut(), parameter) {
                parameters.push((name.trim(), value.trim()));
            }
        }
        schemes.iter().filter_map(|(scheme, parameters)| Self::new(scheme, parameters)).collect()
    }

    fn new(scheme: &str, parameters: &[(&str, &str)]) -> Option<Self> {
        let value = |name: &str| {
            unquoted(parameters.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1)
        };
        if scheme.eq_ignore_ascii_case("bearer") {
            Some(Self::Bearer { realm: value("realm")?, service: value("service") })
        } else {
            scheme.eq_ignore_ascii_case("basic").then_some(Self::Basic)
        }
    }
}

/// The elements of a list that commas divide.
fn split_outside_quotes(list: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    list.split(move |character| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = is_quoted && character == '\\' && !is_escaped;
        character == ',' && !is_quoted
    })
}

/// `None` if a quote is not closed.
fn unquoted(value: &str) -> Option<String> {
    let Some(quoted) = value.strip_prefix('"') else { return Some(value.to_owned()) };
    let (mut characters, mut text) = (quoted.chars(), String::new());
    loop {
        match characters.next()? {
            '"' => return Some(text),
            '\\' => text.push(characters.next()?),
            other => text.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bearer(realm: &str, service: Option<&str>) -> Challenge {
        Challenge::Bearer { realm: realm.to_owned(), service: service.map(str::to_owned) }
    }

    #[test]
    fn reads_the_forms_that_registries_send() {
        for (header, expected) in [
            (r#"Basic realm="https://a/",service="ecr.amazonaws.com""#, vec![Challenge::Basic]),
            (r#"Bearer scope="r:a:pull,push",realm="r",service="s""#, vec![bearer("r", Some("s"))]),
            ("bearer  REALM = https://a/t?x=1 ,, a=b", vec![bearer("https://a/t?x=1", None)]),
            (
                r#"Negotiate YQ==, basic, Bearer realm="r""#,
                vec![Challenge::Basic, bearer("r", None)],
            ),
            (r#"Digest realm="a, Bearer realm=b""#, vec![]),
            (r#"Bearer realm="open"#, vec![]),
            ("Bearer service=s", vec![]),
            ("realm=r", vec![]),
            ("", vec![]),
        ] {
            assert_eq!(Challenge::parse_all(header), expected, "{header}");
        }
    }

    #[test]
    fn any_quoted_text_comes_back_as_it_was() {
        let pieces = ["a", ",", "\"", "\\", " ", "=", "é", "realm=", "Basic"];
        let mut random = fastrand::Rng::with_seed(17);
        let mut text = || -> String {
            (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        for _ in 0..5000 {
            let [scope, realm, service] = [(); 3].map(|()| text());
            let header = format!("Bearer scope={scope:?}, realm={realm:?},service={service:?}");
            assert_eq!(Challenge::parse_all(&header), [bearer(&realm, Some(&service))], "{header}");
        }
    }
}
