//! `allot search`.

use crate::support::captures::captures;
use crate::support::{assert_contains, run};

fn search(arguments: &str) -> crate::support::RunOutput {
    let files =
        ["scheduler", "nodes", "apps"].map(|name| captures(&format!("yarn/3.4.1/{name}.json")));
    run(&format!("search {arguments} --file {}", files.join(" --file ")))
}

#[apply(cli_test!)]
fn a_table_json_and_csv_give_the_same_best_match() {
    assert_contains(&search("NLP").done(), "root.research.nlp");
    let found = search("NLP --kind queue -o json").json();
    assert_eq!(found["items"][0]["url"], "/queues/root.research.nlp");
    let csv = search("NLP --limit 1 -o csv").done();
    assert!(csv.starts_with("kind,name,url,detail\nqueue,root.research.nlp,/queues/"), "{csv}");
    assert_eq!(csv.lines().count(), 2);
}

#[apply(cli_test!)]
fn finding_nothing_is_an_answer_and_an_unknown_kind_is_not() {
    assert_contains(&search("zzqzz").done(), "Nothing has `zzqzz` in its name.");
    assert_contains(&search("a --kind pool").failed(2), "partition, queue, label, app, node, pod");
}
