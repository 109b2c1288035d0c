//! Changes the source, the tag or the reduce operation of an MPI call.

use tree_sitter::Node;

use crate::syntax::{Reader, children};

const OPERATOR: &str = "message";

const OPERATIONS: [(&str, &str); 12] = [
    ("MPI_SUM", "MPI_MAX"),
    ("MPI_PROD", "MPI_SUM"),
    ("MPI_MAX", "MPI_MIN"),
    ("MPI_MIN", "MPI_MAX"),
    ("MPI_MAXLOC", "MPI_MINLOC"),
    ("MPI_MINLOC", "MPI_MAXLOC"),
    ("MPI_LAND", "MPI_LOR"),
    ("MPI_LOR", "MPI_LAND"),
    ("MPI_LXOR", "MPI_LOR"),
    ("MPI_BAND", "MPI_BOR"),
    ("MPI_BOR", "MPI_BAND"),
    ("MPI_BXOR", "MPI_BOR"),
];

pub(super) fn call<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    let name = node.child_by_field_name("function").map(|name| file.text(name)).unwrap_or_default();
    let Some(name) = name.strip_prefix("MPI_") else { return };
    let arguments = node.child_by_field_name("arguments").map(children).unwrap_or_default();
    // The positions of the tag that it sends, and of the source, which the tag that it awaits follows.
    let (sent_tag, source) = match name {
        "Send" | "Ssend" | "Bsend" | "Rsend" | "Isend" | "Issend" => (Some(4), None),
        "Recv" | "Irecv" => (None, Some(3)),
        "Probe" | "Iprobe" | "Mprobe" => (None, Some(0)),
        "Sendrecv" => (Some(4), Some(8)),
        "Sendrecv_replace" => (Some(4), Some(5)),
        _ => (None, None),
    };
    for (position, &argument) in arguments.iter().enumerate() {
        let (text, position) = (file.text(argument), Some(position));
        let wildcard_or_zero = |wildcard: &str| if text == wildcard { "0" } else { wildcard }.to_owned();
        let changed = match OPERATIONS.iter().find(|(operation, _)| *operation == text) {
            Some((_, other)) => (*other).to_owned(),
            None if position == source => wildcard_or_zero("MPI_ANY_SOURCE"),
            None if position == source.map(|at| at + 1) => wildcard_or_zero("MPI_ANY_TAG"),
            // A number has its neighbours already.
            None if position == sent_tag && argument.kind() != "number_literal" => format!("({text}) + 1"),
            None => continue,
        };
        file.replace(OPERATOR, argument, &changed);
    }
}
