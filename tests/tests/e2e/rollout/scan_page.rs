//! `ravelin scan --output html`, as Chromium shows it.

use harness::environment::config_file;
use harness::{generate, process, programs};

use super::*;

const SCRIPT: &str = "</td><script>document.title='ran'</script><img src=x>";
const AS_TEXT: &str =
    "&lt;/td&gt;&lt;script&gt;document.title='ran'&lt;/script&gt;&lt;img src=x&gt;";

/// The document once its script has run. The browser can resolve no name.
fn shown(page: &Path, filter: &str) -> String {
    let mut chromium = programs::command("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
    ]);
    chromium.args(["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]);
    chromium.arg(format!("--user-data-dir={}", scratch::folder("chromium").display()));
    process::run(chromium.arg(format!("file://{}#{filter}", page.display()))).success()
}

#[test]
#[ignore = "needs Chromium; scripts/test runs it if that is on PATH"]
fn in_a_browser_a_fleet_of_2000_namespaces_is_shown_and_filtered_and_its_text_stays_text() {
    let cluster = Cluster::start();
    harness::wait::until("the cluster has its own four namespaces", || {
        cluster.api().list("/api/v1/namespaces").len() == 4
    });
    let namespaces: Vec<_> = (4..100).map(|_| cluster.namespace(&[])).collect();
    let odd = json!({"spec": {"securityContext": {"seLinuxOptions": {"type": SCRIPT}}}});
    let pods = [merged(generate::baseline_pod("odd"), odd), generate::baseline_pod("plain")];
    for (namespace, pod) in namespaces.iter().zip([&pods[0], &pods[1], &pods[1]]) {
        cluster.api().post(&format!("/api/v1/namespaces/{namespace}/pods"), pod).success();
    }
    let exception = |reason, end| json!({"namespaces": ["a"], "check": "privileged", "reason": reason, "expires": end});
    let mut clusters: Value =
        (0..20).map(|n| (format!("c{n:02}"), json!({"context": "local"}))).collect();
    clusters["dead"] = json!({"context": "missing"});
    let config = config_file(json!({
        "clusters": clusters,
        "podSecurity": {"exceptions": [exception(SCRIPT, "2999-01-01"), exception("old", "2025-01-01")]},
    }));
    let flags = ["scan", "--all", "--output", "html", "--config", scratch::text(&config)];
    let page = scratch::file("scan.html", cli::run_on(cluster.admin_kubeconfig(), &flags).stdout);

    let all = shown(&page, "");
    assert_mentions(&all, ">2000 of 2000 shown<");
    assert_mentions(&all, "This scan is incomplete for dead.");
    assert_mentions(&all, "<b>1940</b> pass restricted");
    assert_mentions(&all, "<title>Ravelin scan");
    assert_eq!([AS_TEXT, "<script", "<img"].map(|it| all.matches(it).count()), [21, 1, 0]);
    let place = |text| all.find(text).unwrap_or_else(|| panic!("the page lacks {text}"));
    assert!(place("2025-01-01, expired") < place("2999-01-01"));
    assert!(place(r##""#runAsNonRoot""##) < place(r##""#seLinuxOptions""##));

    let filtered = shown(&page, "c07/%20passes:baseline");
    assert_mentions(&filtered, ">2 of 2000 shown<");
    assert_eq!(filtered.matches(r#" hidden="""#).count(), 1998);
}
