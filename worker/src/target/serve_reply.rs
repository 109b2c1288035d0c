//! One line that a `serve` target has written.

use morphgrid_engine::finding::Failure;
use morphgrid_engine::target::Answer;
use morphgrid_engine::text;
use morphgrid_engine::value::Value;

use super::Breakdown;

pub(crate) fn read(line: &[u8], rejects: &[String]) -> Result<Answer, Breakdown> {
    let reply = str::from_utf8(line).map_err(|error| error.to_string()).and_then(Value::from_json);
    let why = match reply.as_ref().map(|reply| (reply.field("ok"), reply.field("error"))) {
        Ok((_, Some(error))) if *error != Value::Null => {
            return Ok(refusal(&error.as_str().map_or_else(|| error.to_json(), str::to_owned), rejects));
        }
        Ok((Some(output), _)) => return Ok(Answer::Output(output.clone())),
        Ok(_) => "it has neither key",
        Err(why) => why,
    };
    let line = text::clipped(String::from_utf8_lossy(line).trim_end(), 200);
    let expected = r#"a reply must be {"ok": VALUE} or {"error": "why"}, and logs must go to standard error"#;
    Err(Breakdown::garbled("malformed reply", &format!("{expected}\n  it wrote: {line}\n  {why}")))
}

/// What stands before the first colon names the error, as an exception's type would.
fn refusal(error: &str, rejects: &[String]) -> Answer {
    let name = error.split([':', '\n']).next().unwrap_or_default().trim();
    match rejects.iter().find(|reject| *reject == name || *reject == error) {
        Some(reject) => Answer::Rejected(format!("rejected: {reject}")),
        None => Failure::crash(&text::without_numbers(name), error).into(),
    }
}
