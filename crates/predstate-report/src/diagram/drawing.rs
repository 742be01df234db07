//! Where each box, line and label of a graph goes.

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use super::{Graph, Node};
use crate::wording::clipped;

/// The most characters in a line of a box.
const LETTERS: usize = 30;
/// The font size of each line of a box, as in the style sheet. All sizes are in pixels.
const FONTS: [f64; 3] = [13.0, 11.0, 11.0];
const LINE_HEIGHT: f64 = 15.0;
/// The layout takes a letter for a square, so it is told the width of one and not the font's size.
const LABEL_LETTER_WIDTH: usize = 7;
/// The room between boxes.
const GAP: Point = Point { x: 24.0, y: 36.0 };
/// The room around the drawing.
const MARGIN: f64 = 16.0;

/// A graph in pixels.
#[derive(Default)]
pub struct Drawing {
    pub corner: (f64, f64),
    pub size: (f64, f64),
    pub boxes: Vec<PlacedNode>,
    pub curves: Vec<Curve>,
    pub labels: Vec<(Point, String)>,
}

pub struct PlacedNode {
    pub node: Node,
    pub corner: Point,
    pub size: Point,
    /// Each line of text, at its centre.
    pub lines: Vec<(Point, String)>,
}

pub struct Curve {
    /// An SVG path.
    pub path: String,
    pub thickness: f64,
    /// Whether there is an arrowhead at its start, and at its end.
    pub heads: (bool, bool),
}

impl Drawing {
    pub fn of(graph: &Graph) -> Self {
        let mut layout = VisualGraph::new(Orientation::TopToBottom);
        let handles: Vec<_> =
            graph.nodes.iter().map(|node| layout.add_node(element(node))).collect();
        for edge in &graph.edges {
            let mut arrow = Arrow::simple(&edge.label);
            arrow.look.font_size = LABEL_LETTER_WIDTH;
            layout.add_edge(arrow, handles[edge.from], handles[edge.to]);
        }
        let mut drawing = Self::default();
        layout.do_it(false, false, false, &mut drawing);

        for (curve, edge) in drawing.curves.iter_mut().zip(&graph.edges) {
            curve.thickness = edge.thickness();
            curve.heads = if graph.is_directed { curve.heads } else { (false, false) };
        }
        let placed = |(node, handle): (&Node, _)| PlacedNode::new(node, layout.pos(handle));
        drawing.boxes = graph.nodes.iter().zip(handles).map(placed).collect();
        let span = |along: fn(Point) -> f64| {
            let bounds = layout.iter_nodes().map(|node| layout.pos(node).bbox(false));
            let (low, high) = bounds.fold((f64::MAX, f64::MIN), |(low, high), (first, last)| {
                (low.min(along(first)), high.max(along(last)))
            });
            (low - MARGIN, high - low + 2.0 * MARGIN)
        };
        let ((left, width), (top, height)) = (span(|point| point.x), span(|point| point.y));
        Self { corner: (left, top), size: (width, height), ..drawing }
    }
}

impl PlacedNode {
    fn new(node: &Node, position: Position) -> Self {
        let (texts, centre) = (lines(node), position.center());
        let top = centre.y - LINE_HEIGHT * (texts.len() as f64 - 1.0) / 2.0;
        let centres = (0..).map(|line| Point::new(centre.x, top + LINE_HEIGHT * f64::from(line)));
        let (corner, size) = (position.bbox(false).0, position.size(false));
        Self { node: node.clone(), corner, size, lines: centres.zip(texts).collect() }
    }
}

fn lines(node: &Node) -> Vec<String> {
    let repeats = if node.repeats.is_empty() { "" } else { &format!("↻ {}", node.repeats) };
    let lines = [&node.title, &node.detail, repeats].into_iter();
    lines.filter(|line| !line.is_empty()).map(|line| clipped(line, LETTERS)).collect()
}

/// An empty box with room for a node's text.
fn element(node: &Node) -> Element {
    let lines = lines(node);
    let widest = lines.iter().zip(FONTS).map(|(line, font)| font * ems(line)).fold(0.0, f64::max);
    let size = Point::new(widest + 20.0, LINE_HEIGHT * lines.len() as f64 + 12.0);
    let (shape, look) = (ShapeKind::new_box(""), StyleAttr::simple());
    let pos = Position::new(Point::zero(), size, Point::zero(), GAP);
    Element { pos, ..Element::create(shape, look, Orientation::TopToBottom, size) }
}

/// About how wide a text is in a sans-serif font, in font sizes.
fn ems(text: &str) -> f64 {
    let of_letter = |letter: char| match letter {
        'i' | 'l' | 'j' | 't' | 'f' | 'r' | ' ' | '.' | ',' | '·' | '/' | '(' | ')' | '-' => 0.42,
        'm' | 'w' | 'M' | 'W' | '%' | '…' | '\u{2e80}'.. => 1.0,
        _ if letter.is_uppercase() => 0.76,
        _ => 0.66,
    };
    text.chars().map(of_letter).sum()
}

/// Keeps the geometry alone. The layout's own SVG would bypass the templates' escaping and style.
impl RenderBackend for Drawing {
    fn draw_text(&mut self, centre: Point, text: &str, _: &StyleAttr) {
        self.labels.extend((!text.is_empty()).then(|| (centre, text.into())));
    }

    /// The first pair is a point and its control point; each later one, a control point and its point.
    fn draw_arrow(
        &mut self,
        pairs: &[(Point, Point)],
        _: bool,
        heads: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let spell = |(place, (a, b)): (usize, &(Point, Point))| {
            let (before, between) = [("M", "C"), (" ", " "), ("S", " ")][place.min(2)];
            format!("{before}{:.0} {:.0}{between}{:.0} {:.0}", a.x, a.y, b.x, b.y)
        };
        let path = pairs.iter().enumerate().map(spell).collect();
        self.curves.push(Curve { path, thickness: 1.0, heads });
    }

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
