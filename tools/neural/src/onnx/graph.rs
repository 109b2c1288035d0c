//! Reads a model, and finds the way about its graph.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};

use bytes::Bytes;
use morphgrid_engine::files::MAX_MODEL_BYTES;
use morphgrid_engine::value::Dtype;
use prost::Message;

use super::proto::{self, Graph, Model, Node};

#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub name: String,
    pub dtype: Dtype,
    /// The size of its first axis, if the model fixes that.
    pub batch: Option<usize>,
    /// Of the other axes. Absent if not even their number is declared.
    pub shape: Option<Vec<Option<usize>>>,
}

/// The inputs of the model in `file`.
pub(crate) fn inputs_of(file: Vec<u8>) -> Result<Vec<Input>, String> {
    parse(file)?.graph.declared_inputs()
}

pub(super) fn parse(file: Vec<u8>) -> Result<Model, String> {
    let advice = match &file[..] {
        [b'P', b'K', ..] | [0x80, 2..=5, ..] => {
            "it is a saved PyTorch or Keras model; export it to ONNX, or use `torch`"
        }
        [0x89, b'H', b'D', b'F', ..] => "it is a saved Keras model; export it to ONNX",
        _ if file.starts_with(b"version https://git-lfs") => "it is only a Git LFS pointer; run `git lfs pull`",
        _ => "it is not an ONNX model, or is cut short; download or export it again",
    };
    let model =
        Model::decode(Bytes::from(file)).ok().filter(|it| !it.graph.outputs.is_empty() && !it.operator_sets.is_empty());
    let mut model = model.ok_or(advice)?;
    // Before version 4 every constant also stood among the inputs, and none could be added without that.
    model.ir_version = model.ir_version.max(4);
    let Graph { inputs, constants, .. } = &mut model.graph;
    let constants: HashSet<_> = constants.iter().map(|constant| &constant.name).collect();
    inputs.retain(|input| !constants.contains(&input.name));
    Ok(model)
}

/// With the weights that lie in files beside it.
pub(super) fn load(path: &Path) -> Result<Model, String> {
    let mut model = parse(std::fs::read(path).map_err(|error| error.to_string())?)?;
    let mut files = HashMap::new();
    for constant in model.graph.constants.iter_mut().filter(|constant| !constant.external.is_empty()) {
        let fields: HashMap<_, _> = constant.external.drain(..).map(|pair| (pair.key, pair.value)).collect();
        let name = fields.get("location").cloned().unwrap_or_default();
        if !Path::new(&name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(format!("its weights are to lie in {name}, outside its folder"));
        }
        if !files.contains_key(&name) {
            let missing = |_| {
                format!(
                    "its weights are in {name}, which did not travel with it; put that file beside it, and name it in `include`"
                )
            };
            files.insert(name.clone(), Bytes::from(std::fs::read(path.with_file_name(&name)).map_err(missing)?));
        }
        let (file, number) = (&files[&name], |key: &str| fields.get(key).and_then(|text| text.parse::<usize>().ok()));
        let start = number("offset").unwrap_or(0);
        let end = number("length").map_or(file.len(), |length| start.saturating_add(length));
        constant.raw =
            Some(file.get(start..end).map(|part| file.slice_ref(part)).ok_or(format!("{name} is cut short"))?);
    }
    if model.encoded_len() as u64 > MAX_MODEL_BYTES {
        return Err("with its weights it is larger than the limit of 2 GiB; run it as a `torch` target".into());
    }
    Ok(model)
}

impl Graph {
    pub(super) fn declared_inputs(&self) -> Result<Vec<Input>, String> {
        let input = |port: &proto::Port| {
            let kind = port.tensor().and_then(|kind| Some((proto::dtype_of(kind.element)?, kind.shape.as_ref())));
            let (dtype, shape) = kind.ok_or_else(|| format!("its input `{}` is not a tensor of numbers", port.name))?;
            let fixed = |extent: &proto::Extent| extent.size.filter(|&size| size > 0).map(|size| size as usize);
            let extents: Option<Vec<_>> = shape.map(|shape| shape.extents.iter().map(fixed).collect());
            let (batch, shape) = match extents.as_deref() {
                Some([]) => {
                    return Err(format!("its input `{}` has no axis for the batch; export it with one", port.name));
                }
                Some([batch, rest @ ..]) => (*batch, Some(rest.to_vec())),
                None => (None, None),
            };
            Ok(Input { name: port.name.clone(), dtype, batch, shape })
        };
        if self.inputs.is_empty() {
            return Err("it takes no input".into());
        }
        self.inputs.iter().map(input).collect()
    }

    /// Keeps the output that is named, or else all that are tensors.
    pub(super) fn choose_outputs(&mut self, wanted: Option<&str>) -> Result<(), String> {
        let names = self.outputs.iter().map(|port| port.name.as_str()).collect::<Vec<_>>().join(", ");
        let is_tensor = |port: &proto::Port| port.kind.is_none() || port.tensor().is_some();
        self.outputs.retain(|port| is_tensor(port) && wanted.is_none_or(|name| port.name == name));
        match (self.outputs.is_empty(), wanted) {
            (true, Some(name)) => Err(format!("it has no tensor output `{name}`; set `output` to one of {names}")),
            (true, None) => Err("none of its outputs is a tensor".into()),
            _ => Ok(()),
        }
    }

    pub(super) fn constant(&self, name: &str) -> Option<proto::Tensor> {
        let stated = || {
            self.nodes.iter().find(|node| node.is(&["Constant"]) && node.output() == name)?.attribute("value")?.tensor
        };
        self.constants.iter().find(|constant| constant.name == name).cloned().or_else(stated)
    }

    /// Puts `node` between the tensor that it gives and whatever gave that before, which becomes its first input.
    pub(super) fn interpose(&mut self, mut node: Node) {
        let name = node.output().to_owned();
        let Some(at) = self.nodes.iter().position(|earlier| earlier.outputs.contains(&name)) else { return };
        let before = format!("{name}#{}", self.nodes.len());
        self.nodes[at]
            .outputs
            .iter_mut()
            .filter(|output| **output == name)
            .for_each(|output| output.clone_from(&before));
        node.name = format!("{before}#node");
        node.inputs.insert(0, before);
        self.nodes.insert(at + 1, node);
    }
}

/// Who makes and who reads each tensor.
pub(super) struct Wiring<'g> {
    makers: HashMap<&'g str, &'g Node>,
    readers: HashMap<&'g str, Vec<&'g Node>>,
    from_inputs: HashSet<&'g str>,
}

impl<'g> Wiring<'g> {
    pub(super) fn of(graph: &'g Graph) -> Self {
        let from_inputs = graph.inputs.iter().map(|input| input.name.as_str()).collect();
        let mut wiring = Self { makers: HashMap::new(), readers: HashMap::new(), from_inputs };
        for node in &graph.nodes {
            node.inputs.iter().for_each(|input| wiring.readers.entry(input).or_default().push(node));
            wiring.makers.extend(node.outputs.iter().map(|output| (output.as_str(), node)));
            // A subgraph reads tensors that its node does not list.
            let reads_data = node.is(&["If", "Loop", "Scan"]) || node.inputs.iter().any(|it| wiring.carries_data(it));
            if reads_data && !node.is(&["Shape", "Size"]) {
                wiring.from_inputs.extend(node.outputs.iter().map(String::as_str).filter(|name| !name.is_empty()));
            }
        }
        wiring
    }

    /// Whether it depends on the inputs' values, and not only on their shapes.
    pub(super) fn carries_data(&self, tensor: &str) -> bool {
        self.from_inputs.contains(tensor)
    }

    pub(super) fn maker(&self, tensor: &str) -> Option<&'g Node> {
        self.makers.get(tensor).copied()
    }

    pub(super) fn readers(&self, tensor: &str) -> &[&'g Node] {
        self.readers.get(tensor).map_or(&[], Vec::as_slice)
    }

    /// The one node that reads it, if that is one of `operators`.
    pub(super) fn only_reader(&self, tensor: &str, operators: &[&str]) -> Option<&'g Node> {
        if let [only] = self.readers(tensor) { Some(*only).filter(|node| node.is(operators)) } else { None }
    }
}
