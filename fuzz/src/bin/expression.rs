//! An expression, and after a NUL a script. They are checked, and never run.

#![no_main]

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::expr;
use morphgrid_engine::problem::Document;
use morphgrid_engine::value::Value;
use morphgrid_fuzz::halves;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (code, script) = halves(input);
    let code = Value::from(code).to_json();
    // `compose` reads an expression's form from its text, apart from Starlark's parser.
    for composite in ["", "c.compose = ['r', 'r']"] {
        let text = format!(
            "script = 's'\ntarget.python = 'm:f'\nsources.file = 'f'\n\
             [relations]\nr = {{ let.k = '1', followup = 'x', expect = {code} }}\n{composite}"
        );
        let read = Campaign::parse(&Document::new("campaign.toml", text), &[]);
        if let Err(problem) = read.and_then(|campaign| expr::check(&campaign, Some(script.into()))) {
            assert!(problem.to_string().contains("--> "));
        }
    }
});
