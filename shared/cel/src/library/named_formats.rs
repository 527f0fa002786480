//! `format.dns1123Label().validate(...)` and the other named formats, with Kubernetes' messages.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use shared::names::{is_spelt_as_dns_label, is_spelt_as_dns_subdomain, is_spelt_as_label_word};

use super::function::{Function, function, method, taking};
use crate::types::{Timestamp, Url};
use crate::value::Value::{self, Format, String as Text};

macro_rules! formats {
    ($($name:literal),+) => {
        pub(super) const FUNCTIONS: &[Function] = &[
            $(function(concat!("format.", $name), &[0], |_, _| Ok(Format($name))),)+
            function("format.named", &[1], taking!([Text(name)] => {
                Value::optional([$($name),+].into_iter().find(|it| *it == &**name).map(Format))
            })),
            method("validate", &[2], taking!([Format(name), Text(text)] => {
                Value::optional(Some(faults(name, text)).filter(|it| !it.is_empty()).map(Value::from_iter))
            })),
        ];
    };
}

formats!(
    "dns1123Label",
    "dns1123Subdomain",
    "dns1035Label",
    "qualifiedName",
    "dns1123LabelPrefix",
    "dns1123SubdomainPrefix",
    "dns1035LabelPrefix",
    "labelValue",
    "uri",
    "uuid",
    "byte",
    "date",
    "datetime"
);

const DNS_1123_LABEL: &str = "a lowercase RFC 1123 label must consist of lower case alphanumeric \
    characters or '-', and must start and end with an alphanumeric character (e.g. 'my-name',  or \
    '123-abc', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?')";
const DNS_1123_SUBDOMAIN: &str = "a lowercase RFC 1123 subdomain must consist of lower case \
    alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character \
    (e.g. 'example.com', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const DNS_1035_LABEL: &str = "a DNS-1035 label must consist of lower case alphanumeric characters \
    or '-', start with an alphabetic character, and end with an alphanumeric character (e.g. \
    'my-name',  or 'abc-123', regex used for validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
const LABEL_VALUE: &str = "a valid label must be an empty string or consist of alphanumeric \
    characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. \
    'MyValue',  or 'my_value',  or '12345', regex used for validation is \
    '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";
const NAME: &str = "must consist of alphanumeric characters, '-', '_' or '.', and must start and \
    end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used \
    for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";

/// What is wrong with `text` in the format `name`.
fn faults(name: &str, text: &str) -> Vec<String> {
    let unless =
        |is_valid: bool, fault: &str| Vec::from_iter((!is_valid).then(|| fault.to_owned()));
    match name {
        "dns1123Label" if is_spelt_as_dns_subdomain(text) && text.contains('.') => {
            name_faults(text, 63, false, "must not contain dots")
        }
        "dns1123Label" => name_faults(text, 63, is_spelt_as_dns_label(text), DNS_1123_LABEL),
        "dns1123Subdomain" => {
            name_faults(text, 253, is_spelt_as_dns_subdomain(text), DNS_1123_SUBDOMAIN)
        }
        "dns1035Label" => {
            let is_valid =
                is_spelt_as_dns_label(text) && text.starts_with(|it: char| it.is_ascii_lowercase());
            name_faults(text, 63, is_valid, DNS_1035_LABEL)
        }
        "labelValue" => {
            name_faults(text, 63, text.is_empty() || is_spelt_as_label_word(text), LABEL_VALUE)
        }
        "qualifiedName" => qualified_name_faults(text),
        "uri" => Vec::from_iter(Url::check(text).err()),
        "uuid" => unless(is_uuid(text), "does not match the UUID format"),
        "byte" => {
            let base64 = GeneralPurpose::new(&STANDARD, PAD.with_decode_allow_trailing_bits(true));
            unless(!text.is_empty() && base64.decode(text).is_ok(), "invalid base64")
        }
        "date" => unless(Timestamp::parse_date(text).is_some(), "invalid date"),
        "datetime" => unless(Timestamp::parse(&text.to_uppercase()).is_some(), "invalid datetime"),
        // A prefix may end in a dash. Kubernetes puts a letter for it and the character before it.
        _ => {
            let whole = match text.strip_suffix('-').and_then(|it| it.char_indices().next_back()) {
                Some((last, _)) => format!("{}a", &text[..last]),
                None => text.to_owned(),
            };
            name.strip_suffix("Prefix").map_or_else(Vec::new, |name| faults(name, &whole))
        }
    }
}

fn name_faults(text: &str, longest: usize, is_valid: bool, fault: &str) -> Vec<String> {
    let too_long =
        (text.len() > longest).then(|| format!("must be no more than {longest} characters"));
    too_long.into_iter().chain((!is_valid).then(|| fault.to_owned())).collect()
}

fn qualified_name_faults(text: &str) -> Vec<String> {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(a, b)| (Some(a), b));
    if name.contains('/') {
        let example = "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
        return vec![format!("a qualified name {NAME} {example}")];
    }
    let empty = || vec!["must be non-empty".to_owned()];
    let of_prefix =
        prefix.map(|it| if it.is_empty() { empty() } else { faults("dns1123Subdomain", it) });
    let of_name = name.is_empty().then(empty).into_iter().chain([name_faults(
        name,
        63,
        is_spelt_as_label_word(name),
        NAME,
    )]);
    let of_prefix = of_prefix.into_iter().flatten().map(|fault| format!("prefix part {fault}"));
    of_prefix.chain(of_name.flatten().map(|fault| format!("name part {fault}"))).collect()
}

/// Each of the four dashes may be left out.
fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4, 12].into_iter().try_fold(text, |rest, length| {
        let rest = rest.strip_prefix('-').filter(|_| length != 8).unwrap_or(rest);
        let (group, rest) = rest.split_at_checked(length)?;
        group.bytes().all(|it| it.is_ascii_hexdigit()).then_some(rest)
    });
    rest == Some("")
}
