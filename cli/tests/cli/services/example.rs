//! `examples/web-search`, against Datasette.

use std::net::TcpStream;
use std::process::Command;

use morphgrid_testbed::{Server, eventually, own_host};

use crate::support::Sandbox;

#[test]
fn datasette_keeps_the_four_output_patterns_and_a_lost_page_breaks_them() {
    let (sandbox, host) = (Sandbox::with(&[]), own_host().to_string());
    sandbox.copy_in("examples/web-search/.");
    sandbox.write("campaign.toml", &sandbox.read("campaign.toml").replace("127.0.0.1", &host));
    let mut serve = Command::new("python3");
    serve.arg(sandbox.path("serve.py")).args(["--host", &host]).env("TMPDIR", sandbox.path(".."));
    let mut datasette = Server::start(serve, sandbox.path("../datasette.log"));
    eventually("Datasette listens", || {
        assert!(!datasette.has_ended());
        TcpStream::connect((host.as_str(), 8001)).is_ok()
    });

    let result = sandbox.run(0, &["--count=10"]);
    let relations = result["relations"].as_array().unwrap();
    assert!(relations.len() == 4 && relations.iter().all(|it| it["held"].as_u64() >= Some(5)), "{relations:?}");
    assert!(datasette.log().contains("_next="), "no result had a second page");

    let first_page_only = ["--set=target.http.paging.next='absent'", "--set=budget.shrink_steps=0", "--count=5"];
    assert!(sandbox.run(1, &first_page_only)["groups"]["violated"].as_u64() > Some(0));
}
