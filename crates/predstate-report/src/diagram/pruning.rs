//! Chooses the arrows that are drawn. Nearly every pair of nodes has one, so most must be left out.

/// Beyond each node's main way in and way out, arrows are added until there are this many a node.
const ARROWS_A_NODE: f64 = 1.4;

/// How much an arrow has to be drawn.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Merit {
    /// It may be noise.
    None,
    /// Only if the graph needs it.
    Slight,
    /// Also if there is room.
    Notable,
}

/// Of arrows sorted heaviest first, whether each is kept: each node's heaviest in and out, the
/// heaviest that join the parts (as in Kruskal's algorithm), and then the heaviest of the rest.
/// A small graph has room for `spare` more.
pub fn main_arrows(
    arrows: &[(usize, usize, Merit)],
    mut has_entry: Vec<bool>,
    spare: usize,
) -> Vec<bool> {
    let nodes = has_entry.len();
    let mut has_exit = vec![false; nodes];
    let mut parts: Vec<usize> = (0..nodes).collect();
    let is_needed = |&(from, to, merit): &(usize, usize, Merit)| {
        let is_first = !has_exit[from] || !has_entry[to];
        (has_exit[from], has_entry[to]) = (true, true);
        let (kept, merged) = (parts[from], parts[to]);
        parts.iter_mut().filter(|part| **part == merged).for_each(|part| *part = kept);
        (is_first || kept != merged) && merit >= Merit::Slight
    };
    let mut kept: Vec<bool> = arrows.iter().map(is_needed).collect();
    let room = (ARROWS_A_NODE * nodes as f64) as usize + spare;
    let room = room.saturating_sub(kept.iter().filter(|&&kept| kept).count());
    let extras =
        kept.iter_mut().zip(arrows).filter(|(kept, own)| !**kept && own.2 == Merit::Notable);
    extras.take(room).for_each(|(kept, _)| *kept = true);
    kept
}
