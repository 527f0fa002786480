use super::*;

const DEPLOY: &str = "version = 0.1\n\n[default.deploy.parameters]\n";

/// `text` with `Clusters` set to `a,b`. It may include `more.yaml`, which sets that too.
fn with_clusters(text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("more.yaml"), "Clusters: [x]\nMemorySize: 512\n").unwrap();
    let mut sam = SamConfig::parse(TextFile::new(&folder.path().join(FILE), text.into())).unwrap();
    sam.set_parameter("Clusters", "a,b").unwrap();
    sam.file.text
}

#[test]
fn a_parameter_is_set_in_the_form_that_is_in_use() {
    for (before, after) in [
        (r#""""#, r#"'Clusters="a,b"'"#),
        (r#""A=1 Clusters=\"x\" B=\"c d\"" # why"#, r#"'A=1 Clusters="a,b" B="c d"' # why"#),
        (r#"'A="x Clusters=y"'"#, r#"'A="x Clusters=y" Clusters="a,b"'"#),
        (
            "'ParameterKey=A,ParameterValue=1'",
            r#"'ParameterKey=A,ParameterValue=1 ParameterKey=Clusters,ParameterValue="a,b"'"#,
        ),
        (r#"["A=1", "Clusters=x"]"#, r#"["A=1", 'Clusters="a,b"']"#),
        ("[\n  \"A=1\", # why\n]", "[\n  \"A=1\", # why\n  'Clusters=\"a,b\"',\n]"),
        ("[\n  \"A=1\" # why\n]", "[\n  \"A=1\", # why\n  'Clusters=\"a,b\"',\n]"),
        (r#"{ A = 1, Clusters = ["x"] }"#, r#"{ A = 1, Clusters = "a,b" }"#),
        (r#""file://more.yaml""#, r#"["file://more.yaml", 'Clusters="a,b"']"#),
        (r#"["file://more.yaml"]"#, r#"["file://more.yaml", 'Clusters="a,b"']"#),
    ] {
        let file = |overrides| format!("{DEPLOY}# mine\n{OVERRIDES} = {overrides}\nregion = 'x'\n");
        assert_eq!(with_clusters(&file(before)), file(after));
        assert_eq!(with_clusters(&file(after)), file(after));
    }
}

#[test]
fn a_parameter_is_set_where_sam_deploy_takes_the_others_from() {
    let global = "[default.global.parameters]\r\nparameter_overrides = 'A=1'\r\n";
    let table = "[default.deploy.parameters.parameter_overrides]\nA = 1\n";
    let added = "parameter_overrides = 'Clusters=\"a,b\"'\n";
    for (before, after) in [
        (global, global.replace("A=1", "A=1 Clusters=\"a,b\"")),
        (table, format!("{table}Clusters = \"a,b\"\n")),
        (DEPLOY, format!("{DEPLOY}{added}")),
        ("version = 0.1\n", format!("{DEPLOY}{added}")),
    ] {
        assert_eq!(with_clusters(before), after);
    }
}

#[test]
fn a_file_that_sam_would_refuse_is_not_edited() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("loop.yaml"), "$include: file://loop.yaml").unwrap();
    for (text, cause) in [
        ("default = 1".to_owned(), "deploy is not in a table"),
        (format!("{DEPLOY}{OVERRIDES} = 1"), "must be a string, a list or a table"),
        (format!("{DEPLOY}{OVERRIDES} = 'A'"), "must hold pairs"),
        (format!("{DEPLOY}{OVERRIDES} = 'file://loop.yaml'"), "includes itself"),
    ] {
        let mut sam = SamConfig::parse(TextFile::new(&folder.path().join(FILE), text)).unwrap();
        let error = sam.set_parameter("Clusters", "").unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
