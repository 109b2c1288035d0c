//! A campaign file with its tools' options, and after a NUL its `--set` arguments, one a line.

#![no_main]

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::expr;
use morphgrid_engine::files::extension;
use morphgrid_engine::problem::Document;
use morphgrid_fuzz::{Folder, halves, lab};

fn stand_in(path: &str) -> &'static [u8] {
    match extension(path).as_str() {
        "onnx" => include_bytes!("../../seeds/onnx/dense.onnx"),
        "smt2" => b"(assert true)",
        "sql" => b"CREATE TABLE t (a INT);",
        "py" | "star" => b"def f(x):\n    return 1 if x > 0 else 2\n",
        "c" => b"int f(int x) { return x > 0 ? 1 : 2; }\n",
        _ => b"1\n",
    }
}

libfuzzer_sys::fuzz_target!(init: drop(morphgrid_fuzz::campaign("sources.file = 'f'")), |input: &str| {
    let (text, settings) = halves(input);
    let settings = Vec::from_iter(settings.lines().map(String::from));
    let campaign = match Campaign::parse(&Document::new("campaign.toml", text), &settings) {
        Ok(campaign) => campaign,
        Err(problem) => return assert!(problem.to_string().contains("--> ")),
    };
    if let Err(problem) = expr::check(&campaign, None) {
        return assert!(problem.to_string().contains("--> "));
    }
    campaign.relations.iter().for_each(|relation| drop(relation.let_names()));
    let named = [campaign.named_files(), campaign.named_cases()].concat().into_iter().cloned();
    let paths = Vec::from_iter(named.chain(campaign.words_for_tools()).map(|path| path.value.replace('*', "a")));
    if let Ok(lab) = lab(campaign, Folder::new(paths.iter().map(|path| (path.as_str(), stand_in(path))))) {
        lab.relation_plans();
    }
});
