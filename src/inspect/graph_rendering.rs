//! Renders a stage graph as a text tree, DOT or SVG.

use super::stage_graph::{BuildState, StageNode};
use std::{collections::HashSet, fmt::Write};

/// Deeper levels of a tree are not indented further, so the text for a long chain grows linearly.
const MAX_INDENT_COLUMNS: usize = 160;
/// The SVG dimensions are in pixels.
const BOX_HEIGHT: usize = 40;
const BOX_GAP: usize = 24;
const CHARACTER_WIDTH: usize = 8;

/// Formats the text that accompanies a node's label. The result is not escaped.
pub type CaptionFormatter = fn(&StageNode) -> String;

/// The last node is the root. A node's inputs are listed only at its first occurrence.
pub fn render_tree(nodes: &[StageNode], format_caption: CaptionFormatter) -> String {
    struct TreeLine {
        index: usize,
        prefix: String,
        child_indent: String,
    }

    let mut text = String::new();
    let mut visited = HashSet::new();
    let root_index = nodes.len().checked_sub(1);
    let mut stack =
        Vec::from_iter(root_index.map(|index| TreeLine { index, prefix: String::new(), child_indent: String::new() }));
    while let Some(TreeLine { index, prefix, child_indent: indent }) = stack.pop() {
        let node = &nodes[index];
        if !visited.insert(index) {
            let _ = writeln!(text, "{prefix}{} (above)", node.label);
            continue;
        }
        let _ = writeln!(text, "{prefix}{} ({})", node.label, format_caption(node));
        for (position, &index) in node.inputs.iter().enumerate() {
            // The stack reverses the order, so the first input is printed last.
            let is_last = position == 0;
            let connector = if is_last { "└── " } else { "├── " };
            let mut child_indent = indent.clone();
            if indent.chars().count() < MAX_INDENT_COLUMNS {
                child_indent.push_str(if is_last { "    " } else { "│   " });
            }
            stack.push(TreeLine { index, prefix: format!("{indent}{connector}"), child_indent });
        }
    }
    text
}

pub fn render_dot(nodes: &[StageNode], format_caption: CaptionFormatter) -> String {
    let mut text = String::from("digraph stages {\n  rankdir=LR\n  node [shape=box style=filled]\n");
    for (index, node) in nodes.iter().enumerate() {
        // Graphviz decodes HTML entities in labels, so `&` must be escaped too.
        let label = node.label.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let caption = format_caption(node);
        let color = get_fill_color(node.state);
        let _ = writeln!(text, "  {index} [label=\"{label}\\n{caption}\" fillcolor=\"{color}\"]");
        text.extend(node.inputs.iter().map(|input| format!("  {input} -> {index}\n")));
    }
    text + "}\n"
}

/// Places each node one row below its lowest input, so that sources are at the top.
pub fn render_svg(nodes: &[StageNode], format_caption: CaptionFormatter) -> String {
    struct NodeBox {
        row: usize,
        /// The left edge, relative to the start of the row.
        offset: usize,
        width: usize,
    }

    let mut row_widths: Vec<usize> = Vec::new();
    let mut boxes: Vec<NodeBox> = Vec::new();
    for node in nodes {
        let row = node.inputs.iter().map(|&input| boxes[input].row + 1).max().unwrap_or(0);
        row_widths.resize(row_widths.len().max(row + 1), BOX_GAP);
        let width = CHARACTER_WIDTH * (2 + node.label.chars().count().max(format_caption(node).len()));
        boxes.push(NodeBox { row, offset: row_widths[row], width });
        row_widths[row] += width + BOX_GAP;
    }
    let image_width = row_widths.iter().copied().max().unwrap_or(0);
    let get_row_top = |row: usize| BOX_GAP + row * (BOX_HEIGHT + 2 * BOX_GAP);
    let get_center_x =
        |node_box: &NodeBox| (image_width - row_widths[node_box.row]) / 2 + node_box.offset + node_box.width / 2;
    let image_height = get_row_top(row_widths.len()) - BOX_GAP;

    let mut edge_elements = String::new();
    let mut node_elements = String::new();
    for (node, node_box) in nodes.iter().zip(&boxes) {
        let x = get_center_x(node_box);
        let y = get_row_top(node_box.row);
        for &input in &node.inputs {
            let input_x = get_center_x(&boxes[input]);
            let input_y = get_row_top(boxes[input].row) + BOX_HEIGHT;
            let control_y = (input_y + y) / 2;
            let _ = writeln!(
                edge_elements,
                r#"<path d="M{input_x} {input_y}C{input_x} {control_y} {x} {control_y} {x} {y}"/>"#
            );
        }
        let width = node_box.width;
        let left = x - width / 2;
        let color = get_fill_color(node.state);
        let label = html_escape::encode_text(&node.label);
        let _ = write!(
            node_elements,
            r#"<rect x="{left}" y="{y}" width="{width}" height="{BOX_HEIGHT}" rx="6" fill="{color}" stroke="gray"/>"#
        );
        let _ = write!(node_elements, r#"<text x="{x}" y="{}" font-weight="bold">{label}</text>"#, y + 17);
        let _ = writeln!(node_elements, r#"<text x="{x}" y="{}">{}</text>"#, y + 33, format_caption(node));
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {image_width} {image_height}\" \
         font-family=\"monospace\" font-size=\"13\" text-anchor=\"middle\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n\
         <g fill=\"none\" stroke=\"silver\">\n{edge_elements}</g>\n{node_elements}</svg>\n"
    )
}

fn get_fill_color(state: BuildState) -> &'static str {
    match state {
        BuildState::Built => "#d9f2dc",
        BuildState::Absent => "#eeeeee",
        BuildState::WillBuild => "#ffd9b3",
        BuildState::MayBuild => "#fff3c4",
    }
}
