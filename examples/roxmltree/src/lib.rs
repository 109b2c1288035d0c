//! What an XML document holds, in a form that leaves out how it was written.

use roxmltree::{Document, Node, ParsingOptions};

pub fn of(xml: &str) -> Result<String, roxmltree::Error> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Ok(element(Document::parse_with_options(xml, options)?.root_element()))
}

fn element(node: Node<'_, '_>) -> String {
    let attributes = node.attributes().map(|it| format!("{:?}:{}={:?}", it.namespace(), it.name(), it.value()));
    let mut attributes: Vec<_> = attributes.collect();
    attributes.sort();
    let parts = node.children().filter_map(|child| match child.is_element() {
        true => Some(element(child)),
        false => child.text().filter(|_| child.is_text()).map(str::to_owned),
    });
    let name = node.tag_name();
    format!("({:?}:{} {attributes:?} {})", name.namespace(), name.name(), parts.collect::<String>())
}
