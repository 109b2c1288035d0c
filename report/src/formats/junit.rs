//! JUnit XML. It has a failure or an error exactly when the exit status is not 0.

use std::collections::HashMap;
use std::io;

use morphgrid_engine::external::{self, TEST, TestStatus};
use morphgrid_engine::text::printable;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::text::{self, Page, Replay, counted, percent, thousands};
use crate::{Exit, Finding, Report};

/// Of one test case. CI servers show its text whole.
const MOST_FINDINGS: usize = 20;

struct Case {
    /// In place of the campaign's name.
    class: Option<String>,
    name: String,
    outcome: Outcome,
    message: String,
    details: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    Failure,
    Error,
    Skipped,
}

pub fn junit(report: &Report, replay: Replay<'_>) -> Vec<u8> {
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    write(&mut writer, report, &cases(report, replay)).expect("a vector takes any bytes");
    [writer.into_inner(), vec![b'\n']].concat()
}

fn cases(report: &Report, replay: Replay<'_>) -> Vec<Case> {
    let of_relations = report.relations.iter().map(|it| (Some(&it.name), it.held + it.violated + it.failed));
    let alone = report.sources_alone.map(|sources| (None, sources.total() - sources.skipped));
    let mut cases: Vec<_> =
        of_relations.chain(alone).map(|(relation, checked)| of_relation(report, relation, checked, replay)).collect();
    // The totals are then those of the tool alone.
    cases.retain(|case| report.tests().is_none() || case.outcome != Outcome::Passed || !case.details.is_empty());
    cases.extend(of_tests(report, replay));

    if let Some(mutation) = &report.mutation {
        let score = mutation.score.map_or("no score".into(), percent);
        let (outcome, message) = match mutation.min_score {
            _ if report.state != crate::State::Finished => (Outcome::Skipped, "the campaign did not finish".into()),
            Some(least) if report.misses_min_score() => {
                (Outcome::Failure, format!("{score}, where {} is required", percent(least)))
            }
            _ => (Outcome::Passed, String::new()),
        };
        let details = format!("{} of {} killed: {score}", thousands(mutation.killed), thousands(mutation.valid()));
        cases.push(Case { class: None, name: "(mutation score)".into(), outcome, message, details });
    }
    if !matches!(report.exit(), Exit::Passed | Exit::Found) {
        let details = report.error.iter().chain(&report.warnings).cloned().collect::<Vec<_>>().join("\n");
        let message = report.conclusion().1.into();
        cases.push(Case { class: None, name: "(campaign)".into(), outcome: Outcome::Error, message, details });
    }
    cases
}

/// Those of another tool.
fn of_tests(report: &Report, replay: Replay<'_>) -> Vec<Case> {
    let findings: HashMap<_, _> = report.findings.iter().map(|finding| (&finding.id, finding)).collect();
    let cases = report.tests().into_iter().flat_map(|tests| &tests.cases).map(|test| {
        let failed = Some(test).filter(|test| test.status == TestStatus::Failed);
        let finding = failed.and_then(|test| findings.get(&external::finding_of_test(&test.class, &test.name)));
        let mut page = Page::new(false);
        finding.inspect(|finding| text::finding(&mut page, finding, report, &replay(&finding.id)));
        let (outcome, message) = match test.status {
            TestStatus::Failed if finding.is_none_or(|it| report.fails_on(it)) => (Outcome::Failure, "the test failed"),
            TestStatus::Skipped => (Outcome::Skipped, ""),
            _ => (Outcome::Passed, ""),
        };
        let class = Some(test.class.clone()).filter(|class| !class.is_empty());
        Case { class, name: test.name.clone(), outcome, message: message.into(), details: page.finish() }
    });
    cases.collect()
}

fn of_relation(report: &Report, relation: Option<&String>, checked: u64, replay: Replay<'_>) -> Case {
    let is_of_a_test = |finding: &Finding| report.external.is_some() && finding.class.as_deref() == Some(TEST);
    let (failing, tolerated): (Vec<&Finding>, Vec<_>) = (report.findings.iter())
        .filter(|finding| finding.relation.as_ref() == relation && !is_of_a_test(finding))
        .partition(|finding| report.fails_on(finding));
    let mut page = Page::new(false);
    for finding in failing.iter().chain(&tolerated).take(MOST_FINDINGS) {
        text::finding(&mut page, finding, report, &replay(&finding.id));
    }
    let (outcome, message) = match (failing.len(), checked) {
        (0, 0) => (Outcome::Skipped, "no group was checked".into()),
        (0, _) if report.baseline.iter().flat_map(|it| &it.more_unlisted).any(|it| it.as_ref() == relation) => {
            (Outcome::Failure, "more groups than in the baseline are in findings past the limit".into())
        }
        (0, _) => (Outcome::Passed, String::new()),
        (findings, _) if report.external.is_some() => (Outcome::Failure, counted(findings as u64, "finding")),
        (findings, _) => {
            let groups = thousands(failing.iter().map(|finding| finding.count).sum());
            let findings = counted(findings as u64, "finding");
            (Outcome::Failure, format!("{findings} in {groups} of {}", counted(checked, "group")))
        }
    };
    let name = relation.cloned().unwrap_or_else(|| format!("({}s)", report.unit()));
    Case { class: None, name, outcome, message, details: page.finish() }
}

/// XML cannot hold most control characters, nor these two, even as references.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn write(writer: &mut Writer<Vec<u8>>, report: &Report, cases: &[Case]) -> io::Result<()> {
    let name = legal(&report.name);
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count().to_string();
    let totals = [
        ("name", name.clone()),
        ("tests", cases.len().to_string()),
        ("failures", count(Outcome::Failure)),
        ("errors", count(Outcome::Error)),
        ("time", format!("{:.3}", report.seconds)),
    ];
    let totals = || totals.iter().map(|(key, value)| (*key, value.as_str()));
    let properties = [("id", report.id.clone()), ("seed", report.seed.to_string()), ("digest", report.digest.clone())];

    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    writer.create_element("testsuites").with_attributes(totals()).write_inner_content(|writer| {
        let suite = writer.create_element("testsuite").with_attributes(totals());
        suite.with_attribute(("skipped", count(Outcome::Skipped).as_str())).write_inner_content(|writer| {
            writer.create_element("properties").write_inner_content(|writer| {
                properties.iter().try_for_each(|(key, value)| {
                    let property = writer.create_element("property");
                    property.with_attributes([("name", *key), ("value", &legal(value))]).write_empty().map(drop)
                })
            })?;
            cases.iter().try_for_each(|case| write_case(writer, &name, case))
        })?;
        Ok(())
    })?;
    Ok(())
}

fn write_case(writer: &mut Writer<Vec<u8>>, campaign: &str, case: &Case) -> io::Result<()> {
    let (name, message, details) = (legal(&case.name), legal(&case.message), legal(&case.details));
    let class = case.class.as_deref().map_or_else(|| campaign.into(), legal);
    let element = writer.create_element("testcase").with_attributes([("classname", &*class), ("name", &name)]);
    let tag = match case.outcome {
        Outcome::Passed if details.is_empty() => return element.write_empty().map(drop),
        Outcome::Passed => "system-out",
        Outcome::Failure => "failure",
        Outcome::Error => "error",
        Outcome::Skipped => "skipped",
    };
    element.write_inner_content(|writer| {
        let message = (!message.is_empty()).then_some(("message", message.as_str()));
        writer.create_element(tag).with_attributes(message).write_text_content(BytesText::new(&details)).map(drop)
    })?;
    Ok(())
}
