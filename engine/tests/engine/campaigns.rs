use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::expr;
use morphgrid_engine::files::{Pattern, Upload, UploadedFile};
use morphgrid_engine::problem::{Document, Placed};

const GOOD: &str = r#"[target]
python = "m:f"

[sources]
generate = "randint(0, 9)"
count = 10

[relations.negate]
followup = "-x"
expect = "fy == fx"
"#;

fn read(text: &str, overrides: &[&str]) -> Result<Campaign, String> {
    let overrides: Vec<_> = overrides.iter().map(|setting| setting.to_string()).collect();
    let campaign =
        Campaign::parse(&Document::new("campaign.toml", text), &overrides).map_err(|problem| problem.to_string())?;
    expr::check(&campaign, None).map_err(|problem| problem.to_string())?;
    Ok(campaign)
}

#[test]
fn an_unknown_key_gets_its_line_a_caret_and_the_nearest_key() {
    let expected = "\
unknown key `folowup` in [relations.negate]
 --> campaign.toml:9:1
  |
9 | folowup = \"-x\"
  | ^^^^^^^
  = help: did you mean `followup`?";
    assert_eq!(read(&GOOD.replace("followup", "folowup"), &[]).unwrap_err(), expected);
}

#[test]
fn a_pasted_quote_or_space_that_only_looks_right_is_named() {
    let complaint = |old, new| read(&GOOD.replace(old, new), &[]).unwrap_err();
    assert!(complaint(r#""m:f""#, "\u{201c}m:f\u{201d}").ends_with("a curly quote; write a straight one"));
    assert!(complaint("python = ", "python =\u{a0}").ends_with("a no-break space or the like; write a plain one"));
    assert!(!complaint("python = ", "python ").contains("help"));
}

#[test]
fn a_caret_points_inside_an_expression() {
    let expected = "\
unknown name `fz`
  --> campaign.toml:10:17
   |
10 | expect = \"fy == fz\"
   |                 ^^
   = help: did you mean `fx`?";
    assert_eq!(read(&GOOD.replace("== fx", "== fz"), &[]).unwrap_err(), expected);
}

#[test]
fn each_mistake_is_told_what_to_write() {
    for (good, bad, said) in [
        ("-x", "x ** 2", "pow(a, b)"),
        ("-x", "x is None", "`==`"),
        ("-x", "1_000", "without `_`"),
        ("-x", "1 < x < 2", "do not chain"),
        ("-x", "sum(v for v in x)", "must be a list"),
        ("-x", "{1, 2}", "set([1, 2])"),
        ("-x", "f'{x}'", ".format(x)"),
        ("-x", "x +", "ends too early"),
        ("-x", "sqrt(x)", "math.sqrt"),
        ("-x", "math.sqroot(x)", "did you mean `sqrt`"),
        ("-x", "random.random()", "uniform(0, 1)"),
        ("-x", "true", "did you mean `True`"),
        ("-x", "fy", "only in `expect`"),
        ("-x", "[v for v in x] + [v]", "unknown name `v`"),
        ("-x", "", "empty"),
        ("randint(0, 9)", "x", "only in a relation"),
        ("\"m:f\"", "\"m.py\"", "module:function"),
        ("\"m:f\"", "\"m:f\"\ncommand = [\"a\"]", "exclude each other"),
        ("\"m:f\"", "\"m:f\"\ntimeout = 10", "give its unit"),
        ("\"m:f\"", "\"m:f\"\nmemory = \"512\"", "give its unit"),
        ("\"m:f\"", "\"m:f\"\ninput = \"text\"", "only to a `command` target"),
        ("python = \"m:f\"", "command = \"sort -n\"", "no shell"),
        ("python = \"m:f\"", "command = [\"awk\", \"{print}\"]", "{{ and }}"),
        ("count = 10", "", "needs a `count`"),
        ("count = 10", "count = -1", "whole number from 1"),
        ("count = 10", "count = 10\ncount = 2", "duplicate key"),
        ("[relations.negate]", "[relation.negate]", "did you mean `relations`"),
        ("[relations.negate]", "[relations]", "[relations.NAME]"),
        ("followup = \"-x\"", "followup = \"-x\"\nlet.fx = \"1\"", "already names"),
        ("followup = \"-x\"", "followup = \"-x\"\nlet.for = \"1\"", "no keyword"),
        ("followup = \"-x\"", "followup = \"-x\"\nlet.a = \"b\"\nlet.b = \"1\"", "unknown name `b`"),
        ("followup = \"-x\"", "followup = \"-x\"\nallow = 5", "5% as 0.05"),
        ("expect = \"fy == fx\"", "", "has no `expect`"),
    ] {
        let refusal = read(&GOOD.replace(good, bad), &[]).err().unwrap_or_else(|| panic!("{bad} was accepted"));
        assert!(
            refusal.contains(said) && refusal.contains("campaign.toml:") && refusal.contains('^'),
            "{bad}:\n{refusal}"
        );
    }
}

#[test]
fn settings_are_laid_over_the_file_in_order() {
    let campaign = read(
        GOOD,
        &["seed=1", "seed=18446744073709551615", "relations.added.expect='True'", "relations.negate.allow=0.5"],
    )
    .unwrap();
    let relations: Vec<_> =
        campaign.relations.iter().map(|relation| (relation.name.as_str(), relation.allow)).collect();
    assert_eq!((campaign.seed, relations), (u64::MAX, vec![("negate", 0.5), ("added", 0.0)]));
    assert!(read(GOOD, &["target.timout='1s'"]).unwrap_err().contains("--> --set:1:8"));
    assert!(read(GOOD, &["target.timeout=1s"]).unwrap_err().contains("a string needs quotes"));
}

#[test]
fn an_upload_holds_no_path_that_leads_out() {
    let upload = |path: &str| {
        let file = |path: &str| UploadedFile { path: path.into(), digest: "0".repeat(64), executable: false };
        Upload { campaign: "z.toml".into(), overrides: Vec::new(), files: vec![file(path), file("z.toml")] }.validate()
    };
    assert_eq!(upload("a/b.py"), Ok(()));
    for path in ["../a", "/etc/a", "a/../../b", "a//b", "./a", "", "z.toml"] {
        assert!(upload(path).is_err(), "{path}");
    }
}

#[test]
fn an_upload_holds_no_path_that_is_both_a_file_and_a_folder() {
    let upload = |paths: &[&str]| {
        let file = |&path: &&str| UploadedFile { path: path.into(), digest: "0".repeat(64), executable: false };
        Upload { campaign: "a.toml".into(), overrides: Vec::new(), files: paths.iter().map(file).collect() }.validate()
    };
    assert_eq!(upload(&["a", "a.toml", "ab/c"]), Ok(()));
    assert!(upload(&["a", "a.toml", "a/b/c"]).unwrap_err().contains("both a file and a folder"));
}

#[test]
fn what_would_take_all_the_stack_or_memory_is_refused() {
    let dotted = format!("{{ a{} = ", ".a".repeat(70));
    let deep = format!("name = {}1{}", dotted.repeat(3), "}".repeat(3));
    assert!(read(GOOD, &[&deep]).unwrap_err().contains("nest deeper than the limit of 100"));

    let with_lets = |count| GOOD.to_owned() + &String::from_iter((0..count).map(|it| format!("let.a{it} = '1'\n")));
    assert!(read(&with_lets(256), &[]).is_ok());
    assert!(read(&with_lets(257), &[]).unwrap_err().contains("at most 256 `let` names"));

    let glob = |length| Pattern::new(&Placed { value: "?".repeat(length), place: Document::new("", "").at(0..0) });
    assert!(glob(4_096).is_ok());
    assert!(glob(4_097).is_err_and(|problem| problem.to_string().contains("at most 4096 bytes")));
}
