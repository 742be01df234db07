//! A missing event is the sum over the events. Its rows go after those of the steps.

use super::tally::{Form, Tally};
use crate::kernel::beam::{Grid, Grids};

impl Tally {
    /// Adds the rows for missing events to this tally's probabilities, if the data has any.
    pub(super) fn with_missing(&self, mut model: Grids) -> Grids {
        if self.layout.has_missing {
            let grid = self.by_step(&mut model);
            let (rows, sums) = (grid.rows(), grid.rows() / self.layout.shape.symbols);
            grid.resize(rows + sums);
            for (row, sum) in self.terms(sums) {
                let term = grid.row(row).to_vec();
                grid.row_mut(rows + sum).iter_mut().zip(term).for_each(|(sum, term)| *sum += term);
            }
        }
        model
    }

    /// Shares the counts of missing events among the events, as the model expects them.
    pub(super) fn without_missing(&self, mut counts: Grids, mut model: Grids) -> Grids {
        if self.layout.has_missing {
            let (counts, model) = (self.by_step(&mut counts), self.by_step(&mut model));
            let sums = counts.rows() / (self.layout.shape.symbols + 1);
            let rows = counts.rows() - sums;
            let ratios = Grid::from_fn(sums, counts.columns(), |sum, j| {
                counts.row(rows + sum)[j] / model.row(rows + sum)[j]
            });
            for (row, sum) in self.terms(sums) {
                let shares = model.row(row).iter().zip(ratios.row(sum));
                counts
                    .row_mut(row)
                    .iter_mut()
                    .zip(shares)
                    .for_each(|(count, (p, ratio))| *count += p * ratio);
            }
            counts.resize(rows);
        }
        counts
    }

    /// The grid that has rows for each symbol.
    fn by_step<'a>(&self, grids: &'a mut Grids) -> &'a mut Grid {
        if self.form == Form::Transitions { &mut grids.moves } else { &mut grids.shows }
    }

    /// Each row of an event, with the sum that it is a term of.
    fn terms(&self, sums: usize) -> impl Iterator<Item = (usize, usize)> {
        let (shape, height) =
            (self.layout.shape, if self.form == Form::Transitions { self.states() } else { 1 });
        (0..sums).flat_map(move |sum| {
            let (action, offset) = (sum / height, sum % height);
            (0..shape.events())
                .map(move |event| ((action * shape.symbols + event) * height + offset, sum))
        })
    }
}
