//! A single group with its verdict, as `check` and `replay` show it.

use morphgrid_engine::campaign::{Campaign, RelationSpec};
use morphgrid_engine::task::Shown;
use morphgrid_report::Example;
use morphgrid_report::text::{Page, Tone, skip_reason};
use serde::Serialize;

#[derive(Serialize)]
pub struct ShownGroup {
    pub relation: Option<String>,
    pub verdict: String,
    pub kind: Option<String>,
    pub finding: Option<String>,
    pub group: Example,
    #[serde(skip)]
    expect: Option<String>,
}

impl ShownGroup {
    pub fn new(shown: Shown, campaign: &Campaign) -> Self {
        let relation = campaign.relations.get(shown.relation as usize);
        let (written, let_names) =
            (relation.and_then(RelationSpec::written), relation.map(RelationSpec::let_names).unwrap_or_default());
        Self {
            relation: relation.map(|relation| relation.name.clone()),
            group: Example::new(&shown.example, &let_names),
            expect: written.and_then(|written| Some(written.expect.as_ref()?.text())),
            verdict: shown.verdict,
            kind: shown.kind,
            finding: shown.finding,
        }
    }

    pub fn write(&self, page: &mut Page, width: usize) {
        let (tone, holds) = match self.verdict.as_str() {
            "held" => (Tone::Good, Some(true)),
            "violated" => (Tone::Bad, Some(false)),
            "failed" => (Tone::Bad, None),
            _ => (Tone::Wary, None),
        };
        let index = format!(" · index {} · ", self.group.index);
        page.line([
            (Tone::Strong, self.relation.as_deref().unwrap_or("source")),
            (Tone::Faint, &index),
            (tone, &self.verdict),
        ]);
        page.group(&self.group, self.expect.as_deref().zip(holds), width);
        page.field(
            self.kind.as_deref().unwrap_or("reason"),
            tone,
            skip_reason(self.group.message.as_deref().unwrap_or_default()),
        );
        page.gap();
    }
}
