//! Progress on standard error: a bar on a terminal, and a plain line now and then elsewhere.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use morphgrid_engine::text::printable;
use morphgrid_proto::v1::{NewFinding, Status};
use morphgrid_report::text::{counted, duration, thousands};

use crate::output;

const BAR_STEPS: u64 = 1_000;
const WIDTH_AROUND_MESSAGE: usize = 36;
const MOST_ANNOUNCED: usize = 20;
const LINE_INTERVAL: Duration = Duration::from_secs(5);
/// Rates are taken over this much of the recent past.
const WINDOW_SECONDS: f64 = 15.0;

pub struct Progress {
    bar: ProgressBar,
    /// Recent statuses of the current phase.
    recent: VecDeque<Status>,
    last_line: Instant,
    last_situation: Option<(String, String)>,
}

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner:.cyan} {prefix:.bold} {bar:20.cyan/dim} {msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(BAR_STEPS).with_style(style.progress_chars("━╸─"));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self { bar, recent: VecDeque::new(), last_line: Instant::now(), last_situation: None }
    }

    /// Above the bar. Of many that come at once, only the first are named.
    pub fn announce(&self, findings: &[NewFinding]) {
        for NewFinding { id, relation, kind } in findings.iter().take(MOST_ANNOUNCED) {
            let place = if relation.is_empty() { "a source" } else { relation };
            self.bar.suspend(|| output::note(&one_line(&format!("found: {kind} in {place} · {id}"))));
        }
        if findings.len() > MOST_ANNOUNCED {
            let rest = counted((findings.len() - MOST_ANNOUNCED) as u64, "more finding");
            self.bar.suspend(|| output::note(&format!("found: {rest}")));
        }
    }

    pub fn show(&mut self, status: &Status) {
        // With nothing to shrink, all that is left is to store the result.
        if status.ended || status.phase == "shrinking" && status.findings == 0 && status.message.is_empty() {
            return;
        }
        self.recent.retain(|earlier| {
            earlier.phase == status.phase && (0.0..=WINDOW_SECONDS).contains(&(status.seconds - earlier.seconds))
        });
        self.recent.push_back(status.clone());
        let line = describe(status, self.recent.front());
        self.bar.set_prefix(status.phase.clone());
        self.bar.set_position((status.progress * BAR_STEPS as f64) as u64);
        // Short of the edge, or the `^C` that a terminal echoes would wrap, and leave the bar behind.
        let room = usize::from(console::Term::stderr().size().1).saturating_sub(WIDTH_AROUND_MESSAGE);
        self.bar.set_message(console::truncate_str(&line, room, "…").into_owned());

        let situation = Some((format!("{} {}", status.state, status.phase), status.message.clone()));
        if self.bar.is_hidden() && (situation != self.last_situation || self.last_line.elapsed() >= LINE_INTERVAL) {
            output::note(&format!("{}: {line}", status.phase));
            (self.last_line, self.last_situation) = (Instant::now(), situation);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn one_line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

pub fn groups_done(status: &Status) -> u64 {
    status.groups.map_or(0, |groups| groups.held + groups.violated + groups.failed + groups.skipped)
}

/// One line on where a campaign stands. An `earlier` status of the same phase gives the rates.
fn describe(status: &Status, earlier: Option<&Status>) -> String {
    let span = earlier
        .map(|earlier| (earlier, status.seconds - earlier.seconds))
        .filter(|(earlier, seconds)| *seconds >= 0.5 && status.progress > earlier.progress);
    let mut parts = vec![match status.phase.as_str() {
        "preparing" => "installing, building and loading the target".to_owned(),
        "mutants" => format!("{} of {} killed", thousands(status.mutants_killed), thousands(status.mutants_total)),
        "searching" => format!("{:.0}% of its runs made", status.progress * 100.0),
        "shrinking" => format!("{:.0}% done", status.progress * 100.0),
        _ => format!("{} of {}", thousands(groups_done(status)), thousands(status.groups_total)),
    }];
    if let Some((earlier, seconds)) = span.filter(|_| status.state == "running") {
        let rate = groups_done(status).saturating_sub(groups_done(earlier)) as f64 / seconds;
        parts.extend(
            (status.phase == "groups")
                .then(|| if rate < 10.0 { format!("{rate:.1}/s") } else { format!("{}/s", thousands(rate as u64)) }),
        );
        parts.push(format!(
            "{} left",
            duration((1.0 - status.progress) * seconds / (status.progress - earlier.progress))
        ));
    }
    parts.extend((status.findings > 0).then(|| counted(status.findings, "finding")));
    let notice = if status.state == "paused" { Some("paused") } else { status.message.lines().next() };
    if let Some(notice) = notice.filter(|_| !status.ended) {
        parts.truncate(if status.phase == "preparing" { 0 } else { parts.len() });
        parts.insert(0, printable(notice));
    }
    parts.join(" · ")
}
