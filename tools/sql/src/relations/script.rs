//! A finding as a script for the engine's own shell.

use std::fmt::Write;

use morphgrid_engine::text::printable;
use morphgrid_engine::value::Value;

use super::examine::Fault;

const MOST_ROWS_SHOWN: usize = 12;

pub(super) fn write(setup: &str, fault: &Fault) -> String {
    let mut script = String::from(setup);
    let mut add = |query: &str, remark: &str| {
        script.extend(["\n", query, ";\n"]);
        script.extend(remark.lines().map(|line| format!("-- {}\n", printable(line))));
    };
    match fault {
        Fault::Failed(_, failure, query) => add(query, &failure.message),
        Fault::Results(results) => results.iter().for_each(|(query, rows, shell)| add(query, &described(rows, shell))),
    }
    script
}

fn described(rows: &Value, shell: &str) -> String {
    let rows = rows.as_list().unwrap_or_default();
    let mut text = format!("{shell} gives {} row{}", rows.len(), if rows.len() == 1 { "" } else { "s" });
    for row in rows.iter().take(MOST_ROWS_SHOWN) {
        let cells = row.as_list().unwrap_or_default().iter().map(|cell| match cell {
            Value::Null => "NULL".into(),
            Value::Str(text) => format!("'{}'", printable(&text.replace('\'', "''")).replace('\n', "\\n")),
            Value::Bytes(bytes) => format!("x'{}'", String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")))),
            other => other.preview(100),
        });
        let _ = write!(text, "\n  {}", Vec::from_iter(cells).join(", "));
    }
    text + if rows.len() > MOST_ROWS_SHOWN { "\n  …" } else { "" }
}
