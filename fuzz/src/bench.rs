//! A campaign's files and host, in memory. No program is ever started.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use morphgrid_engine::campaign::Campaign;
use morphgrid_engine::expr;
use morphgrid_engine::files::{Files, Upload};
use morphgrid_engine::group::Group;
use morphgrid_engine::host::{Evaluation, Halt, Host, Warden};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::problem::Document;
use morphgrid_engine::sources::Sources;
use morphgrid_engine::target::Target;
use morphgrid_engine::tool::Tool;
use morphgrid_engine::value::Value;

static TOOLS: LazyLock<Vec<Box<dyn Tool>>> = LazyLock::new(|| {
    let tools = morphgrid_worker::fuzzing::tools();
    expr::install(&tools);
    tools
});

pub struct Folder {
    upload: Upload,
    contents: BTreeMap<String, Vec<u8>>,
}

impl Folder {
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Self {
        let mut upload = Upload { campaign: "campaign.toml".into(), overrides: Vec::new(), files: Vec::new() };
        let contents = BTreeMap::from_iter(files.into_iter().map(|(path, bytes)| (path.to_owned(), bytes.to_vec())));
        contents.keys().for_each(|path| upload.put(path, String::new()));
        Self { upload, contents }
    }
}

impl Files for Folder {
    fn upload(&self) -> &Upload {
        &self.upload
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Halt> {
        self.contents.get(path).cloned().ok_or_else(|| Halt::Machine(format!("there is no {path}")))
    }
}

struct Idle;

impl Host for Idle {
    fn warden(&self) -> &dyn Warden {
        self
    }

    fn hooks(&mut self) -> Result<&mut dyn Target, Halt> {
        Err(Halt::Unusable("there is no Python here".into()))
    }

    fn rival(&mut self, _: usize) -> Result<&mut dyn Target, Halt> {
        Err(Halt::Unusable("there is no target here".into()))
    }
}

impl Warden for Idle {
    /// Constants are not folded, as that may take any memory, and only a worker can start again without it.
    fn enter(&self, evaluation: Evaluation) -> bool {
        evaluation != Evaluation { index: u64::MAX, key: morphgrid_engine::hash::fold(0, 1) }
    }

    fn leave(&self) {}

    fn is_over_memory(&self) -> bool {
        false
    }
}

/// A sound one, with a command as its target and `rest` after that.
pub fn campaign(rest: &str) -> Campaign {
    LazyLock::force(&TOOLS);
    let text = format!("relations.r.expect = 'True'\n{rest}\n[target]\ncommand = ['true']");
    Campaign::parse(&Document::new("campaign.toml", text), &[]).unwrap_or_else(|problem| panic!("{problem}"))
}

/// Compiles its expressions, opens its sources, and has its tools read their options.
pub fn lab(campaign: Campaign, folder: Folder) -> Result<Lab, Halt> {
    Lab::new(campaign, Arc::new(folder), &TOOLS, &mut Idle)
}

/// Those of its first index.
pub fn sources(campaign: Campaign, folder: Folder) -> Result<Vec<Value>, Halt> {
    let lab = lab(campaign, folder)?;
    lab.opened().sources.verify()?;
    Ok(lab.make_sources(0..1, &mut Idle)?.swap_remove(0).sources)
}

pub fn first_case(sources: &dyn Sources) -> Result<Value, Halt> {
    let mut cases = [Group::default()];
    sources.make(&mut cases, &mut Idle)?;
    Ok(cases[0].sources.remove(0))
}
