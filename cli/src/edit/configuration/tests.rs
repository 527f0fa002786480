use super::*;

const HEADER: &str = "apiVersion: ravelin/v1\nkind: Configuration\n";
const ENTRY: &str = "\"new\":\n  callers:\n    pathTokens: [sha256:01] # note\n";

#[track_caller]
fn edited(edit: Edit, name: &str, body: &str) -> String {
    let text = edit.on_text(&format!("{HEADER}{body}"), name);
    text.unwrap_or_else(|| panic!("cannot edit:\n{body}")).replacen(HEADER, "", 1)
}

#[test]
fn an_entry_goes_to_the_end_of_the_list_wherever_that_stands() {
    let entry = "\"new\":\n    callers:\n      pathTokens: [sha256:01] # note";
    let flow = r#""new":{"callers":{"pathTokens":["sha256:01"]}}"#;
    for (before, after) in [
        ("clusters:", format!("clusters:\n  {entry}")),
        ("clusters: {} # none\nb: 1\n", format!("clusters: # none\n  {entry}\nb: 1\n")),
        ("clusters: ~\n", format!("clusters:\n  {entry}\n")),
        ("clusters:\n  a:\n# b\nb: 1\n", format!("clusters:\n  a:\n  {entry}\n# b\nb: 1\n")),
        ("b: 1 # one\n", format!("b: 1 # one\nclusters:\n  {entry}\n")),
        ("clusters: {a: {}}\n", format!("clusters: {{a: {{}}, {flow}}}\n")),
    ] {
        assert_eq!(edited(Edit::Add(ENTRY), "new", before), after);
    }
}

#[test]
fn a_removed_entry_takes_its_own_comments_and_no_others() {
    let before = "clusters:\n  # a\n  a: # one\n    context: x\n    # more\n  # b\n  b: {}\n";
    assert_eq!(edited(Edit::Remove, "a", before), "clusters:\n  # a\n  # b\n  b: {}\n");
    assert_eq!(edited(Edit::Remove, "a", "clusters: {a: {}, b: {}}"), "clusters: {b: {}}");
    assert_eq!(edited(Edit::Remove, "b", "clusters: {a: {}, b: {}}"), "clusters: {a: {}}");
    assert_eq!(edited(Edit::Remove, "a", "clusters: {a: {},}"), "clusters: {}");
}

#[test]
fn an_edit_that_would_reach_further_is_refused() {
    for (edit, body) in [
        (Edit::Remove, "clusters:\n  a: &same {}\n  b: *same\n"),
        (Edit::AddToken("new"), "clusters:\n  a: &same {callers: {pathTokens: [x]}}\n  b: *same\n"),
        (Edit::KeepToken("new"), "clusters:\n  a: {callers: {pathTokens: [old, new]}}\n"),
    ] {
        assert_eq!(edit.on_text(&format!("{HEADER}{body}"), "a"), None, "{body}");
    }
    let upstream = "kind: PodSecurityConfiguration\ndefaults: {}\n";
    assert_eq!(Edit::Add(ENTRY).on_text(upstream, "new"), None);
}

/// A configuration whose cluster `a` has the token `sha256:old`, in one of many spellings.
fn spelling(random: &mut fastrand::Rng) -> String {
    let mut pick = |choices: &[&str]| choices[random.usize(..choices.len())].to_owned();
    let token = pick(&["sha256:old", "'sha256:old'", "\"sha256:old\""]);
    let (note, i) = (pick(&["", " # é sha256:old", "  "]), pick(&["  ", "    "]));
    let own = pick(&[
        &format!("\n{i}{i}callers:\n{i}{i}{i}pathTokens: [{token}]{note}"),
        &format!("{note}\n{i}{i}callers:\n{i}{i}{i}pathTokens:\n{i}{i}{i}- {token}{note}"),
        &format!(" {{context: ü, callers: {{pathTokens: [ {token} ]}}}}{note}"),
    ]);
    let a = format!("{i}{}:{own}\n", pick(&["a", "\"a\"", "'a'"]));
    let b =
        pick(&["", " {}", " ~", &format!("\n{i}{i}context: >-\n{i}{i}{i}text"), " {context: 'x'}"]);
    let b = pick(&["", &format!("{i}b:{b}\n"), &format!("{i}# b\n{i}b:{b}\n\n")]);
    let clusters = pick(&[&format!("{a}{b}"), &format!("{b}{a}")]);
    let (start, end) = (pick(&["", "---\n", "# é\n"]), pick(&["", "# end\n", "podSecurity: {}\n"]));
    let yaml = format!("{start}{HEADER}clusters:{note}\n{clusters}{end}");
    let value = value_of(&yaml).unwrap();
    let text = pick(&[&yaml, &yaml, yaml.trim_end(), &value.to_string(), &format!("{value:#}")]);
    text.replace('\n', &pick(&["\n", "\r\n"]))
}

#[test]
fn edits_are_repeatable_and_undone_to_the_byte_in_any_spelling() {
    let mut random = fastrand::Rng::with_seed(13);
    for _ in 0..500 {
        let before = spelling(&mut random);
        let apply = |edit: Edit, name, text: &str| {
            let after = edit.on_text(text, name).unwrap_or_else(|| panic!("cannot edit {text:?}"));
            assert_eq!(edit.on_text(&after, name).as_ref(), Some(&after));
            let is_json = |text| serde_json::from_str::<Value>(text).is_ok();
            assert_eq!(is_json(&after), is_json(text), "{after}");
            after
        };
        assert_eq!(apply(Edit::Remove, "new", &apply(Edit::Add(ENTRY), "new", &before)), before);
        let both = apply(Edit::AddToken("sha256:new"), "a", &before);
        let rotated = apply(Edit::KeepToken("sha256:new"), "a", &both);
        assert_eq!(rotated.replacen("sha256:new", "sha256:old", 1), before);
        let emptied = apply(Edit::Remove, "b", &apply(Edit::Remove, "a", &before));
        apply(Edit::Add(ENTRY), "new", &emptied);
    }
}
