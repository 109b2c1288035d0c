//! Labs without processes, whose files are in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use morphgrid_engine::campaign::{self, Campaign};
use morphgrid_engine::draws::Draws;
use morphgrid_engine::files::{Files, Upload, UploadedFile};
use morphgrid_engine::group::Group;
use morphgrid_engine::host::{Evaluation, Halt, Host, Warden};
use morphgrid_engine::lab::Lab;
use morphgrid_engine::problem::{Document, Placed};
use morphgrid_engine::sources::{CaseFiles, Sources};
use morphgrid_engine::target::{Answer, Pace, Reply, Target};
use morphgrid_engine::task::Replay;
use morphgrid_engine::tool::Tool;
use morphgrid_engine::value::{Dtype, Tensor, Value};
use morphgrid_media::Media;

pub struct Bare;

impl Warden for Bare {
    fn enter(&self, _: Evaluation) -> bool {
        true
    }

    fn leave(&self) {}

    fn is_over_memory(&self) -> bool {
        false
    }
}

impl Host for Bare {
    fn warden(&self) -> &dyn Warden {
        self
    }

    fn hooks(&mut self) -> Result<&mut dyn Target, Halt> {
        Err(Halt::Machine("there is no Python here".into()))
    }

    fn rival(&mut self, _: usize) -> Result<&mut dyn Target, Halt> {
        Err(Halt::Machine("there are no rivals here".into()))
    }
}

struct Constant;

impl Target for Constant {
    fn call(&mut self, inputs: &[Value], _: Pace) -> Result<Vec<Reply>, Halt> {
        Ok(inputs.iter().map(|_| Answer::Output(Value::Null).into()).collect())
    }
}

struct InMemory(Upload, BTreeMap<String, Vec<u8>>);

impl Files for InMemory {
    fn upload(&self) -> &Upload {
        &self.0
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Halt> {
        Ok(self.1[path].clone())
    }
}

pub type Named<'a> = (&'a str, &'a [u8]);

fn uploaded(files: &[Named<'_>]) -> Arc<dyn Files> {
    let contents: BTreeMap<_, _> = files.iter().map(|(path, bytes)| (path.to_string(), bytes.to_vec())).collect();
    let files =
        contents.keys().map(|path| UploadedFile { path: path.clone(), digest: String::new(), executable: false });
    let upload = Upload { campaign: "campaign.toml".into(), overrides: Vec::new(), files: files.collect() };
    Arc::new(InMemory(upload, contents))
}

/// `rest` is the campaign from the line after `[sources]` on.
pub fn lab(rest: &str, files: &[Named<'_>]) -> Result<Lab, String> {
    let tools: [Box<dyn Tool>; 1] = [Box::new(Media)];
    morphgrid_engine::expr::install(&tools);
    let text = format!("[target]\npython = 'm:f'\n[sources]\n{rest}\n[coverage]\nof = ['m.py']");
    let campaign =
        Campaign::parse(&Document::new("campaign.toml", text), &[]).map_err(|problem| problem.to_string())?;
    Lab::new(campaign, uploaded(files), &tools, &mut Bare).map_err(|halt| halt.to_string())
}

/// The cases of the folder `data`, once they have been verified.
pub fn cases(keys: &str, files: &[Named<'_>]) -> Result<Vec<Value>, String> {
    let lab = lab(&format!("files = 'data'\ndecode = true\n{keys}"), files)?;
    verified(&*lab.opened().sources)
}

fn verified(sources: &dyn Sources) -> Result<Vec<Value>, String> {
    sources.verify().map_err(|halt| halt.to_string())?;
    let mut groups: Vec<_> = (0..sources.case_count().unwrap()).map(|it| Group::new(it, 0, Draws::default())).collect();
    sources.make(&mut groups, &mut Bare).expect("what is verified can be made");
    Ok(groups.into_iter().flat_map(|group| group.sources).collect())
}

/// One picture as it is read for a model. A 0 in `shape` is an axis that the model leaves open.
pub fn for_model(shape: &[usize], media: campaign::Media, file: &[u8]) -> Result<(Value, campaign::Media), String> {
    let glob = Placed { value: "a.png".into(), place: Document::new("campaign.toml", "a.png").at(0..5) };
    let shape: Vec<_> = shape.iter().map(|&extent| Some(extent).filter(|_| extent > 0)).collect();
    let (files, media) = (&uploaded(&[("a.png", file)]), campaign::Media { decode: true, ..media });
    let mut asked = CaseFiles {
        driven: None,
        glob: &glob,
        paths: &mut vec!["a.png".into()],
        files,
        media,
        wanted_shape: Some(&shape),
    };
    let sources = Media.cases(&mut asked).unwrap().map_err(|halt| halt.to_string())?;
    Ok((verified(&*sources)?.remove(0), sources.media(media)))
}

/// A campaign whose one relation has an expression as its follow-up.
pub struct Transform(Lab);

impl Transform {
    pub fn new(expression: &str) -> Self {
        Self::within("", &[], expression)
    }

    pub fn within(source_keys: &str, files: &[Named<'_>], expression: &str) -> Self {
        let relation = format!("[relations.it]\nfollowup = '''\n{expression}'''\nexpect = 'True'");
        let lab = lab(&format!("generate = '0'\ncount = 1\n{source_keys}\n{relation}"), files);
        Self(lab.unwrap_or_else(|why| panic!("{why}")))
    }

    pub fn of(&self, x: &Value) -> Result<Value, String> {
        self.at(0, x)
    }

    /// With the draws of that index.
    pub fn at(&self, index: u64, x: &Value) -> Result<Value, String> {
        followup(&self.0, Replay { index, sources: Some(vec![x.clone()]), ..Replay::default() })
    }

    /// With a tape of zeros.
    pub fn mildest(&self, x: &Value) -> Value {
        followup(&self.0, Replay { sources: Some(vec![x.clone()]), draws: Some(Vec::new()), ..Replay::default() })
            .unwrap()
    }
}

pub fn followup(lab: &Lab, replay: Replay) -> Result<Value, String> {
    let example = lab.replay(&replay, &mut Constant, &mut Bare).unwrap().example;
    example.followups.first().cloned().ok_or_else(|| example.message.unwrap_or_default())
}

pub fn apply(expression: &str, x: &Value) -> Value {
    Transform::new(expression).of(x).unwrap_or_else(|why| panic!("{expression}: {why}"))
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, String>, phrases: &[&str]) {
    let Err(why) = result else { panic!("it was not refused with {phrases:?}") };
    assert!(phrases.iter().all(|phrase| why.contains(phrase)), "{phrases:?} are not all in: {why}");
}

pub fn bytes(shape: &[usize], levels: &[u8]) -> Value {
    Tensor::new(Dtype::Uint8, shape.to_vec(), levels.to_vec()).unwrap().into()
}

pub fn typed(dtype: Dtype, shape: &[usize], numbers: &[f32]) -> Value {
    Tensor::from_floats(dtype, shape.to_vec(), numbers).into()
}

pub fn floats(shape: &[usize], numbers: &[f32]) -> Value {
    typed(Dtype::Float32, shape, numbers)
}

pub fn tensor(value: &Value) -> &Tensor {
    let Value::Tensor(tensor) = value else { panic!("it is of type {}", value.type_name()) };
    tensor
}

pub fn numbers(value: &Value) -> Vec<f32> {
    tensor(value).floats()
}

pub fn mean(numbers: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = numbers.fold((0.0, 0.0), |(sum, count), number| (sum + f64::from(number), count + 1.0));
    (sum / count) as f32
}

/// The root of the mean square.
pub fn rms(numbers: impl Iterator<Item = f32>) -> f32 {
    mean(numbers.map(|number| number * number)).sqrt()
}

#[track_caller]
pub fn assert_near(found: f32, wanted: f32, tolerance: f32) {
    assert!((found - wanted).abs() <= tolerance, "{found} is not within {tolerance} of {wanted}");
}
