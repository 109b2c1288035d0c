//! Reads JUnit XML. It has no standard, so only test cases are counted, and the totals of suites are not trusted.

use morphgrid_engine::external::{TestName, TestStatus};
use morphgrid_engine::text::clipped;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

const MAX_NAME_BYTES: usize = 1 << 10;
/// The name of a failure that stands outside any test case.
const WHOLE_SUITE: &str = "(suite)";

pub(crate) struct Test {
    pub name: TestName,
    pub status: TestStatus,
    /// Why it failed.
    pub message: String,
}

enum Open {
    Suite(String),
    Case,
    /// With its `message`, and its text so far.
    Failure(String, String),
    Other,
}

#[derive(Default)]
struct Reading {
    open: Vec<Open>,
    tests: Vec<Test>,
    has_root: bool,
}

pub(crate) fn read(xml: &str) -> Result<Vec<Test>, String> {
    let (mut reader, mut reading) = (Reader::from_str(xml), Reading::default());
    reader.config_mut().expand_empty_elements = true;
    loop {
        let at = reader.buffer_position() as usize;
        let step = match reader.read_event() {
            Ok(Event::Eof) if !reading.has_root => return Err("it has no <testsuite> or <testsuites>".into()),
            Ok(Event::Eof) if !reading.open.is_empty() => return Err("it ends before its tags are closed".into()),
            Ok(Event::Eof) => return Ok(reading.tests),
            Ok(event) => reading.take(event),
            Err(error) => Err(error.to_string()),
        };
        step.map_err(|why| format!("line {}: {why}", 1 + xml.bytes().take(at).filter(|&it| it == b'\n').count()))?;
    }
}

/// Writers let through what XML forbids, and that is no reason to lose a result.
fn unescaped(raw: &[u8]) -> String {
    let raw = String::from_utf8_lossy(raw);
    unescape(&raw).map_or_else(|_| raw.to_string(), Into::into)
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Result<String, String> {
    let found = tag.try_get_attribute(name).map_err(|error| error.to_string())?;
    Ok(found.map(|it| unescaped(&it.value)).unwrap_or_default())
}

impl Reading {
    fn take(&mut self, event: Event<'_>) -> Result<(), String> {
        match (event, self.open.last_mut()) {
            (Event::Start(tag), _) => {
                let opened = self.start(&tag)?;
                self.open.push(opened);
            }
            (Event::End(_), _) => self.end(),
            (Event::Text(more), Some(Open::Failure(_, text))) => text.push_str(&String::from_utf8_lossy(&more)),
            (Event::CData(more), Some(Open::Failure(_, text))) => text.push_str(&String::from_utf8_lossy(&more)),
            (Event::GeneralRef(name), Some(Open::Failure(_, text))) => {
                text.push_str(&unescaped(&[b"&", &*name, b";"].concat()));
            }
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, tag: &BytesStart<'_>) -> Result<Open, String> {
        Ok(match (tag.local_name().as_ref(), self.open.last()) {
            (b"testsuite" | b"testsuites", None | Some(Open::Suite(_))) => {
                self.has_root = true;
                Open::Suite(attribute(tag, "name")?)
            }
            (other, None) => return Err(format!("it has <{}> in place of <testsuite>", other.escape_ascii())),
            (b"testcase", _) => {
                // GoogleTest and CTest say only this of a test that is turned off.
                let is_off = matches!(attribute(tag, "status")?.as_str(), "notrun" | "disabled" | "skipped");
                let status = if is_off { TestStatus::Skipped } else { TestStatus::Passed };
                self.add(&attribute(tag, "classname")?, &attribute(tag, "name")?, status);
                Open::Case
            }
            (b"failure" | b"error", Some(parent @ (Open::Case | Open::Suite(_)))) => {
                if matches!(parent, Open::Suite(_)) {
                    self.add("", WHOLE_SUITE, TestStatus::Failed);
                }
                Open::Failure(attribute(tag, "message")?, String::new())
            }
            (b"skipped", Some(Open::Case)) => {
                let unfailed = self.tests.last_mut().filter(|test| test.status != TestStatus::Failed);
                unfailed.into_iter().for_each(|test| test.status = TestStatus::Skipped);
                Open::Other
            }
            _ => Open::Other,
        })
    }

    fn add(&mut self, class: &str, name: &str, status: TestStatus) {
        // A suite opens only in another, so they all come first.
        let suites = &self.open[..self.open.partition_point(|open| matches!(open, Open::Suite(_)))];
        let suite = if let [.., Open::Suite(name)] = suites { name.as_str() } else { "" };
        let class = if class.is_empty() && name == WHOLE_SUITE { suite } else { class };
        let [class, name, suite] = [class, name, suite].map(|text| clipped(text, MAX_NAME_BYTES));
        self.tests.push(Test { name: TestName { class, name, suite, namesakes: 0 }, status, message: String::new() });
    }

    fn end(&mut self) {
        let (Some(Open::Failure(summary, text)), Some(test)) = (self.open.pop(), self.tests.last_mut()) else { return };
        let is_told = summary.lines().next().is_none_or(|first| text.contains(first));
        let parts = [if is_told { "" } else { &summary }, text.trim_start_matches('\n').trim_end()];
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            let separator = if test.message.is_empty() { "" } else { "\n" };
            test.message.extend([separator, part]);
        }
        test.status = TestStatus::Failed;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_keeps_its_innermost_suite_and_all_of_its_failures() {
        let failures = r#"<failure message="a">b</failure><error/><failure message="c">c d</failure>"#;
        let xml = format!(
            r#"<testsuites name="x"><testsuite name="s"><p><testcase>{failures}</testcase></p></testsuite></testsuites>"#
        );
        let tests = read(&xml).unwrap();
        assert_eq!(Vec::from_iter(tests.iter().map(|it| (&*it.name.suite, &*it.message))), [("s", "a\nb\nc d")]);
    }
}
