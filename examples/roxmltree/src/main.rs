//! Serves the outlines of documents. They come and go as JSON strings, of which it knows the escapes that they need.

fn main() {
    for line in std::io::stdin().lines().map_while(Result::ok) {
        match outline::of(&unquoted(&line)) {
            Ok(outline) => println!(r#"{{"ok": {outline:?}}}"#),
            Err(error) => println!(r#"{{"error": {:?}}}"#, error.to_string()),
        }
    }
}

fn unquoted(json: &str) -> String {
    let plain = |part: &str| part.replace(r"\n", "\n").replace(r"\r", "\r").replace(r"\t", "\t").replace(r#"\""#, "\"");
    json[1..json.len() - 1].split(r"\\").map(plain).collect::<Vec<_>>().join(r"\")
}
