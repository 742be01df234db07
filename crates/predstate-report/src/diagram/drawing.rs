//! Where each box, line and label of a graph goes, in pixels.

use super::layers::Layers;
use super::{Graph, Vertex};
use crate::wording::clipped;

/// The font sizes of a title and of all other text, as in the style sheet.
const FONTS: (f64, f64) = (13.0, 11.0);
/// The room between the text of a node and its border, across and down.
const PADDING: (f64, f64) = (8.0, 7.0);
/// The room between neighbours in a row, and around the drawing.
const GAP: f64 = 12.0;
/// The room between rows, in which lines bend.
const BEND: f64 = 24.0;
/// A line stops this far short of a node, for its arrowhead.
const HEAD: f64 = 7.0;

/// A graph in pixels.
pub struct Drawing {
    pub width: f64,
    pub height: f64,
    pub is_directed: bool,
    pub nodes: Vec<(Vertex, TextBox)>,
    pub lines: Vec<Line>,
}

/// Lines of text in a box.
#[derive(Clone)]
pub struct TextBox {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
    pub lines: Vec<String>,
}

pub struct Line {
    /// An SVG path from the source to the target.
    pub path: String,
    pub thickness: f64,
    pub label: TextBox,
}

impl TextBox {
    const LINE_HEIGHT: f64 = 14.0;

    fn new(lines: Vec<String>, first_font: f64, padding: (f64, f64)) -> Self {
        let fonts = [first_font].into_iter().chain(std::iter::repeat(FONTS.1));
        let widest =
            lines.iter().zip(fonts).map(|(line, font)| font * ems(line)).fold(0.0, f64::max);
        let height = Self::LINE_HEIGHT * lines.len() as f64 + 2.0 * padding.1;
        Self { left: 0.0, top: 0.0, width: (widest + 2.0 * padding.0).ceil(), height, lines }
    }

    fn of_node(node: &Vertex) -> Self {
        let repeats = node.repeats.as_ref().map(|label| format!("↻ {}", label.join(": ")));
        let lines = [&node.title].into_iter().chain(&node.detail).chain(&repeats);
        Self::new(lines.map(|line| clipped(line, Vertex::LETTERS)).collect(), FONTS.0, PADDING)
    }

    /// The centre of a line.
    pub fn centre(&self, line: usize) -> (f64, f64) {
        let lines_down = line as f64 - (self.lines.len() as f64 - 1.0) / 2.0;
        (
            self.left + self.width / 2.0,
            self.top + self.height / 2.0 + Self::LINE_HEIGHT * lines_down,
        )
    }
}

impl Drawing {
    pub fn of(graph: &Graph) -> Self {
        let mut nodes: Vec<_> = graph.nodes.iter().map(TextBox::of_node).collect();
        let label = |lines: &Vec<String>| TextBox::new(lines.clone(), FONTS.1, (0.0, 0.0));
        let mut labels: Vec<_> = graph.edges.iter().map(|edge| label(&edge.label)).collect();
        let widths =
            |texts: &[TextBox]| texts.iter().map(|own| own.width + GAP).collect::<Vec<_>>();
        let mut layers = Layers::new(graph, &widths(&nodes), &widths(&labels), GAP);
        let left =
            layers.slots.iter().map(|slot| slot.x - slot.width / 2.0).fold(f64::MAX, f64::min);
        layers.slots.iter_mut().for_each(|slot| slot.x = (slot.x - left).round());

        let label_slots = layers.routes.iter().map(|route| route[1]);
        let mut texts: Vec<_> = (0..).zip(&mut nodes).chain(label_slots.zip(&mut labels)).collect();
        let (mut bands, mut top) = (Vec::new(), GAP);
        for row in 0..layers.rows.len() {
            let is_here = |slot: usize| layers.slots[slot].row == row;
            let heights = texts.iter().filter(|own| is_here(own.0)).map(|own| own.1.height);
            let height = heights.fold(0.0, f64::max);
            for (slot, text) in texts.iter_mut().filter(|own| is_here(own.0)) {
                text.left = (layers.slots[*slot].x - text.width / 2.0).round();
                text.top = top + (height - text.height) / 2.0;
            }
            bands.push([top, top + height]);
            top += height + BEND;
        }

        let router =
            Router { layers: &layers, nodes: &nodes, bands, is_directed: graph.is_directed };
        let edges = graph.edges.iter().zip(&layers.routes).zip(labels);
        let lines = edges
            .map(|((edge, route), label)| Line {
                path: router.path(route),
                thickness: edge.thickness(),
                label,
            })
            .collect();
        Self {
            width: layers
                .slots
                .iter()
                .map(|slot| slot.x + slot.width / 2.0)
                .fold(0.0, f64::max)
                .ceil(),
            height: top - BEND + GAP,
            is_directed: graph.is_directed,
            nodes: graph.nodes.iter().cloned().zip(nodes).collect(),
            lines,
        }
    }
}

/// Draws lines straight through each row, and bends them only between rows.
struct Router<'a> {
    layers: &'a Layers,
    nodes: &'a [TextBox],
    /// The top and bottom of each row.
    bands: Vec<[f64; 2]>,
    is_directed: bool,
}

impl Router<'_> {
    fn path(&self, route: &[usize]) -> String {
        let (slots, last) = (&self.layers.slots, route.len() - 1);
        let goes_down = slots[route[0]].row < slots[route[last]].row;
        let (entry, exit) = (usize::from(!goes_down), usize::from(goes_down));
        let side = |node: &TextBox, side: usize| node.top + node.height * side as f64;
        let head = if self.is_directed { HEAD * (exit as f64 - entry as f64) } else { 0.0 };
        // An arrowhead points along the last piece of its line, which must not be empty.
        let approach = 1.2 * head;
        let x = |step: usize| match step {
            0 => self.port(route[0], route[1]),
            _ if step == last => self.port(route[last], route[last - 1]),
            _ => slots[route[step]].x,
        };
        let mut path = format!("M{} {}", x(0), side(&self.nodes[route[0]], exit));
        for step in 1..=last {
            let from = self.bands[slots[route[step - 1]].row][exit];
            let to = self.bands[slots[route[step]].row][entry]
                - if step == last { approach } else { 0.0 };
            let middle = from.midpoint(to);
            path += &format!(
                "V{from}C{} {middle:.0} {next} {middle:.0} {next} {to:.1}",
                x(step - 1),
                next = x(step)
            );
        }
        path + &format!("V{}", side(&self.nodes[route[last]], entry) - head)
    }

    /// Where the line through a slot meets a node. Lines share its side in the order of their slots.
    fn port(&self, node: usize, slot: usize) -> f64 {
        let (slots, text) = (&self.layers.slots, &self.nodes[node]);
        let ends = self.layers.routes.iter().flat_map(|route| {
            [(route[0], route[1]), (route[route.len() - 1], route[route.len() - 2])]
        });
        let sharing = ends.filter(|&(end, next)| end == node && slots[next].row == slots[slot].row);
        let sharing: Vec<f64> = sharing.map(|(_, next)| slots[next].x).collect();
        let place = sharing.iter().filter(|&&x| x < slots[slot].x).count();
        let share = text.width / sharing.len() as f64;
        let (middle, leeway) =
            (text.left + share * (place as f64 + 0.5), (share / 2.0 - GAP).max(0.0));
        slots[slot].x.clamp(middle - leeway, middle + leeway).round()
    }
}

/// About how wide a text is in a sans-serif font, in font sizes.
fn ems(text: &str) -> f64 {
    let of_letter = |letter: char| match letter {
        'i' | 'l' | 'j' | 't' | 'f' | 'r' | ' ' | '.' | ',' | '·' | '/' | '(' | ')' | '-' => 0.42,
        'm' | 'w' | 'M' | 'W' | '%' | '…' | '\u{2e80}'.. => 1.0,
        'A'..='Z' | '<' | '>' | '&' | '=' | '+' | '#' | '@' => 0.78,
        _ => 0.67,
    };
    text.chars().map(of_letter).sum()
}
