//! What goes to standard output and standard error.

use std::io::Write;
use std::path::Path;

use morphgrid_engine::text::printable;
use morphgrid_report::text::Page;
use serde::Serialize;

use crate::logging;

/// A reader that has left, such as `head`, is no error.
pub fn print(text: &str) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub fn warn(message: &str) {
    if logging::is_json() { tracing::warn!("{message}") } else { note(&format!("warning: {}", printable(message))) }
}

pub fn pretty(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).expect("our documents have string keys only") + "\n"
}

pub fn print_json(document: &impl Serialize) {
    print(&pretty(document));
}

pub fn page() -> Page {
    Page::new(console::colors_enabled())
}

/// Quoted for a shell, if need be.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), Into::into)
}
