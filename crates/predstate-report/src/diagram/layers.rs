//! Sugiyama's layered layout: rank the nodes, order each row, and then place it.
//!
//! Nodes take the even rows. An edge has a slot of its own in every row that it passes, so it
//! never runs through a node, and its label takes the slot next to its source.

use super::Graph;

/// Sweeps over the rows that reorder them. Crossings rarely fall after a dozen.
const ORDERING_SWEEPS: usize = 24;
/// Sweeps that pull each slot toward its neighbours. A pull travels about a row a sweep.
const PLACING_SWEEPS: usize = 200;
/// Sweeps that straighten the edges. Each makes room for the next.
const STRAIGHTENING_SWEEPS: usize = 3;
/// How much harder a long edge pulls than a short one, so that it runs straight.
const STRAIGHTNESS: f64 = 6.0;

/// A node, or an edge's passage through a row.
#[derive(Clone, Default)]
pub struct Slot {
    pub row: usize,
    /// With the room around it.
    pub width: f64,
    /// Its centre. While rows are ordered, its place in its row.
    pub x: f64,
    /// Its neighbours in the row above, and in the row below, each with its pull.
    links: [Vec<(usize, f64)>; 2],
}

pub struct Layers {
    /// The graph's nodes come first.
    pub slots: Vec<Slot>,
    /// For each edge, its slots from its source to its target.
    pub routes: Vec<Vec<usize>>,
    pub rows: Vec<Vec<usize>>,
}

impl Layers {
    /// Lays out a graph, given the widths of its nodes, of its labels and of a bare line.
    pub fn new(graph: &Graph, nodes: &[f64], labels: &[f64], line: f64) -> Self {
        let slot = |row, width| Slot { row, width, ..Slot::default() };
        let ranked = ranks(graph).into_iter().zip(nodes);
        let mut slots: Vec<_> = ranked.map(|(rank, &width)| slot(2 * rank, width)).collect();
        let mut routes = Vec::new();
        for (edge, &label) in graph.edges.iter().zip(labels) {
            let (first, last) = (slots[edge.from].row, slots[edge.to].row);
            let mut route = vec![edge.from];
            for passed in 1..first.abs_diff(last) {
                route.push(slots.len());
                let row = if first < last { first + passed } else { first - passed };
                slots.push(slot(row, if passed == 1 { label } else { line }));
            }
            route.push(edge.to);
            for pair in route.windows(2) {
                let [upper, lower] =
                    if first < last { [pair[0], pair[1]] } else { [pair[1], pair[0]] };
                let is_inner = upper.min(lower) >= nodes.len();
                let pull = edge.thickness() * if is_inner { STRAIGHTNESS } else { 1.0 };
                slots[lower].links[0].push((upper, pull));
                slots[upper].links[1].push((lower, pull));
            }
            routes.push(route);
        }
        let rows = vec![Vec::new(); slots.iter().map(|slot| slot.row + 1).max().unwrap_or(0)];
        let mut layers = Self { slots, routes, rows };
        layers.fill_rows();
        layers.order();
        layers.place();
        (0..STRAIGHTENING_SWEEPS).for_each(|_| layers.straighten());
        layers
    }

    /// Puts the slots in their rows depth first, which leaves a tree with no crossings.
    fn fill_rows(&mut self) {
        let mut seen = vec![false; self.slots.len()];
        let tops = (0..self.slots.len()).filter(|&slot| self.slots[slot].links[0].is_empty());
        let mut stack: Vec<usize> = tops.rev().collect();
        while let Some(id) = stack.pop() {
            if !std::mem::replace(&mut seen[id], true) {
                let slot = &mut self.slots[id];
                slot.x = self.rows[slot.row].len() as f64;
                self.rows[slot.row].push(id);
                stack.extend(slot.links[1].iter().rev().map(|link| link.0));
            }
        }
    }

    /// Sorts each row by the mean place of its neighbours, down and up in turn, and keeps the best.
    fn order(&mut self) {
        let mut best = (self.all_crossings(), self.rows.clone());
        for sweep in 0..ORDERING_SWEEPS {
            let (side, count) = (sweep % 2, self.rows.len());
            for row in (0..count).map(|step| if side == 0 { step } else { count - 1 - step }) {
                let mut ids = std::mem::take(&mut self.rows[row]);
                let key = |id: usize| self.pull(id, &self.slots[id].links[side]).0;
                ids.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
                self.set_row(row, ids);
            }
            while (0..count).filter(|&row| self.swap_neighbours(row)).count() > 0 {}
            let crossings = self.all_crossings();
            if crossings < best.0 {
                best = (crossings, self.rows.clone());
            }
        }
        self.rows = best.1;
    }

    fn set_row(&mut self, row: usize, ids: Vec<usize>) {
        ids.iter().enumerate().for_each(|(place, &id)| self.slots[id].x = place as f64);
        self.rows[row] = ids;
    }

    /// Swaps adjacent slots wherever that saves a crossing, and tells whether it did.
    fn swap_neighbours(&mut self, row: usize) -> bool {
        let mut ids = self.rows[row].clone();
        for place in 1..ids.len() {
            let (left, right) = (ids[place - 1], ids[place]);
            if self.crossings(right, left) < self.crossings(left, right) {
                ids.swap(place - 1, place);
            }
        }
        let changed = ids != self.rows[row];
        self.set_row(row, ids);
        changed
    }

    /// How often the links of two slots of a row cross, if they stand in this order.
    fn crossings(&self, left: usize, right: usize) -> usize {
        let sides = self.slots[left].links.iter().zip(&self.slots[right].links);
        let pairs =
            sides.flat_map(|(a, b)| a.iter().flat_map(move |a| b.iter().map(move |b| (a.0, b.0))));
        pairs.filter(|&(a, b)| self.slots[a].x > self.slots[b].x).count()
    }

    fn all_crossings(&self) -> usize {
        let in_row = |ids: &Vec<usize>| -> usize {
            let pairs = (0..ids.len()).flat_map(|right| (0..right).map(move |left| (left, right)));
            pairs.map(|(left, right)| self.crossings(ids[left], ids[right])).sum()
        };
        self.rows.iter().map(in_row).sum()
    }

    /// Where some links pull a slot, and how hard. With none, it stays.
    fn pull<'a>(&self, id: usize, links: impl IntoIterator<Item = &'a (usize, f64)>) -> (f64, f64) {
        let (sum, total) = links.into_iter().fold((0.0, 0.0), |(sum, total), &(other, pull)| {
            (sum + pull * self.slots[other].x, total + pull)
        });
        if total > 0.0 { (sum / total, total) } else { (self.slots[id].x, 1.0) }
    }

    /// Minimizes `Σ pull·Δx²` over the links, a row at a time. With the widths taken out, keeping a
    /// row in order is isotonic regression, which pooling adjacent violators solves.
    fn place(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.x = 0.0);
        let count = self.rows.len();
        for row in (0..count).chain((0..count).rev()).cycle().take(PLACING_SWEEPS * count) {
            // Each pool is its mean, its weight and its number of slots.
            let (mut pools, mut offsets, mut filled) =
                (Vec::<(f64, f64, usize)>::new(), Vec::new(), 0.0);
            for &id in &self.rows[row] {
                let offset = filled + self.slots[id].width / 2.0;
                let (x, pull) = self.pull(id, self.slots[id].links.iter().flatten());
                let mut pool = (x - offset, pull, 1);
                while let Some(left) = pools.pop_if(|left| left.0 > pool.0) {
                    let weight = left.1 + pool.1;
                    pool = ((left.0 * left.1 + pool.0 * pool.1) / weight, weight, left.2 + pool.2);
                }
                pools.push(pool);
                offsets.push(offset);
                filled += self.slots[id].width;
            }
            let means = pools.iter().flat_map(|pool| std::iter::repeat_n(pool.0, pool.2));
            for ((&id, mean), offset) in self.rows[row].iter().zip(means).zip(offsets) {
                self.slots[id].x = mean + offset;
            }
        }
    }

    /// Puts each edge's slots on as few verticals as their neighbours leave room for.
    fn straighten(&mut self) {
        for route in &self.routes {
            let mut rest = &route[1..route.len() - 1];
            while !rest.is_empty() {
                let shared = rest.iter().scan((f64::MIN, f64::MAX), |(low, high), &id| {
                    let (left, right) = self.room(id);
                    (*low, *high) = (low.max(left), high.min(right));
                    (low <= high).then_some((*low, *high))
                });
                let shared: Vec<_> = shared.collect();
                let (run, (low, high)) = (&rest[..shared.len()], shared[shared.len() - 1]);
                let x = self.slots[run[run.len() / 2]].x.clamp(low, high);
                run.iter().for_each(|&id| self.slots[id].x = x);
                rest = &rest[run.len()..];
            }
        }
    }

    /// How far a slot's centre can go to the left and to the right. It can always stay.
    fn room(&self, id: usize) -> (f64, f64) {
        let own = &self.slots[id];
        let others = self.rows[own.row].iter().filter(|&&other| other != id);
        others.map(|&other| &self.slots[other]).fold((f64::MIN, f64::MAX), |(low, high), other| {
            let apart = (own.width + other.width) / 2.0;
            match other.x < own.x {
                true => (low.max(other.x + apart).min(own.x), high),
                false => (low, high.min(other.x - apart).max(own.x)),
            }
        })
    }
}

/// Each node's rank: below its neighbours of earlier stages, and as near most neighbours as it can.
fn ranks(graph: &Graph) -> Vec<usize> {
    let mut order: Vec<usize> = (0..graph.nodes.len()).collect();
    order.sort_by(|&a, &b| graph.nodes[a].stage.total_cmp(&graph.nodes[b].stage));
    let mut ranks = vec![0; order.len()];
    for (place, &node) in order.iter().enumerate() {
        let above = graph.neighbours(node).filter(|other| order[..place].contains(other));
        let beside = order[..place].last().map_or(0, |&earlier| ranks[earlier]);
        ranks[node] = above.map(|other| ranks[other] + 1).max().unwrap_or(beside);
    }
    for &node in order.iter().rev() {
        let (above, below): (Vec<_>, Vec<_>) =
            graph.neighbours(node).map(|other| ranks[other]).partition(|&rank| rank < ranks[node]);
        if let Some(nearest) = below.iter().min().filter(|_| below.len() > above.len()) {
            ranks[node] = nearest - 1;
        }
    }
    ranks
}
