//! How a command's input and output stand for values.

use morphgrid_engine::campaign::Encoding;
use morphgrid_engine::text;
use morphgrid_engine::value::Value;

pub(super) fn encode(input: &Value, encoding: Encoding) -> Result<Vec<u8>, String> {
    let unfit = |name: &str, wanted: &str| {
        format!("with input = \"{name}\" an input must be {wanted}, and this one is {}", input.preview(80))
    };
    match (encoding, input) {
        (Encoding::Json, _) => Ok((input.to_json() + "\n").into_bytes()),
        (Encoding::Bytes, Value::Bytes(bytes)) => Ok(bytes.to_vec()),
        (Encoding::Bytes, Value::Str(text)) => Ok(text.as_bytes().to_vec()),
        (Encoding::Bytes, _) => Err(unfit("bytes", "bytes or a string")),
        (Encoding::Text, _) => word(input).map(String::into_bytes).ok_or_else(|| unfit("text", "a string or a number")),
        (Encoding::Lines, _) => {
            let lines = input
                .as_list()
                .and_then(|items| items.iter().map(|item| Some(word(item)? + "\n")).collect::<Option<String>>());
            lines.map(String::into_bytes).ok_or_else(|| unfit("lines", "a list of strings or numbers"))
        }
    }
}

fn word(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_f64().map(|_| value.to_string()))
}

pub(super) fn decode(output: &[u8], encoding: Encoding) -> Result<Value, String> {
    let as_text = || {
        str::from_utf8(output)
            .map_err(|error| format!("the output is not UTF-8 ({error}); for raw bytes, set output = \"bytes\""))
    };
    match encoding {
        Encoding::Bytes => Ok(Value::Bytes(output.into())),
        Encoding::Text => Ok(as_text()?.into()),
        Encoding::Lines => Ok(as_text()?.lines().map(Value::from).collect()),
        Encoding::Json => {
            let text = as_text()?.trim_start_matches('\u{feff}');
            let unreadable = |why| {
                format!(
                    "the output is not JSON ({why}); for plain text, set output = \"text\"\n  it wrote: {:?}",
                    text::clipped(text, 200)
                )
            };
            Value::from_json(text).map_err(unreadable)
        }
    }
}
