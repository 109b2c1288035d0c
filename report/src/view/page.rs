//! Puts the files of `web/` together as one page, which loads nothing from elsewhere.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ring::digest::{SHA256, digest};

use super::{View, code, findings};

/// Of findings and whole values in one `report.html`. `result.json` has the rest.
const MOST_FINDING_BYTES: usize = 128 << 20;

macro_rules! web {
    ($($name:literal),+ $(,)?) => { [$(include_str!(concat!("../../web/", $name))),+] };
}

/// The modules share one scope, each after those that it imports. An import must stand on one line.
static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let modules = web![
        "dom.js",
        "format.js",
        "data.js",
        "widgets.js",
        "chart.js",
        "values.js",
        "syntax.js",
        "heatmap.js",
        "cluster.js",
        "overview.js",
        "findings.js",
        "mutants.js",
        "analysis.js",
        "code.js",
        "campaign.js",
        "main.js",
    ];
    let lines = modules.into_iter().flat_map(str::lines).filter(|line| !line.starts_with("import "));
    lines.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
});

static STYLE: LazyLock<String> = LazyLock::new(|| web!["theme.css", "layout.css", "views.css"].concat());

/// Should any text ever get into the page as markup, it could still run nothing and send nothing.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let [script, style] = [&SCRIPT, &STYLE].map(|text| BASE64.encode(digest(&SHA256, text.as_bytes())));
    format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:; \
         base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
});

/// What a server adds to the policy in the page, which cannot say this.
pub const LIVE_POLICY: &str = "frame-ancestors 'none'";

/// The page up to where its parts go, and from there on.
fn frame(policy: &str) -> (String, String) {
    let [template] = web!["page.html"];
    let (top, bottom) = template.split_once("{{parts}}").expect("the template has a place for them");
    (top.replace("{{policy}}", policy).replace("{{style}}", &STYLE), bottom.replace("{{script}}", &SCRIPT))
}

/// The dashboard, which asks its server for the parts.
pub fn live_page() -> String {
    let (top, bottom) = frame(&format!("{}; connect-src 'self'", *POLICY));
    top + &bottom
}

impl View<'_> {
    /// `report.html`, which holds its parts.
    pub fn html(&self) -> String {
        let (mut page, bottom) = frame(&POLICY);
        for name in ["summary", "mutants", "analysis"] {
            self.embed(&mut page, name);
        }
        for chunk in 0..self.report.mutants().len().div_ceil(code::CHUNK) {
            self.embed(&mut page, &format!("mutants/{chunk}"));
        }
        for (position, file) in code::files(self.report).iter().enumerate() {
            embed(&mut page, &format!("files/{position}"), &file.shown(self.annex).to_string());
        }
        let (limit, mut wholes) = (page.len() + MOST_FINDING_BYTES, Vec::new());
        for finding in self.report.findings_worst_first() {
            if page.len() < limit {
                let (shown, cut) = findings::shown(self, finding);
                embed(&mut page, &format!("findings/{}", finding.id), &shown.to_string());
                wholes.extend(cut);
            }
        }
        for name in wholes {
            if page.len() < limit {
                self.embed(&mut page, &name);
            }
        }
        page + &bottom
    }

    fn embed(&self, page: &mut String, name: &str) {
        self.part(name).inspect(|json| embed(page, name, &String::from_utf8_lossy(json)));
    }
}

/// In JSON a `<` stands only in strings, and without one nothing can end the element.
fn embed(page: &mut String, name: &str, json: &str) {
    let name = name.replace(|it: char| !(it.is_ascii_alphanumeric() || matches!(it, '/' | '-')), "");
    *page +=
        &format!("<script type=\"application/json\" id=\"part/{name}\">{}</script>\n", json.replace('<', "\\u003c"));
}
