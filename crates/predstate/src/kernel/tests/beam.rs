use super::cases::{hmm, sample};
use crate::data::Shape;
use crate::kernel::beam::{Beam, Grid, Grids, Piece, Route};
use crate::random::stream;

#[test]
fn the_beam_finds_the_exact_counts_but_for_what_it_drops() {
    let (shape, random) = (Shape { symbols: 5, actions: 1, ends: false }, &mut stream(1, 0));
    for states in [3, 20, 70] {
        let exact = hmm(shape, states, 0.0, random);
        let data = sample(&exact, &[400, 3, 57], 0.0, random);
        let expected = exact.counts(exact.chain().gradient(&data));
        let model = &Grids {
            starts: Grid::from_fn(1, states, |_, j| exact.start_vector()[j] as f32),
            moves: Grid::from_fn(states, states, |i, j| exact.transitions()[0][(i, j)] as f32),
            shows: Grid::from_fn(5, states, |o, j| exact.emissions()[0][(j, o)] as f32),
        };
        let routes: &Vec<_> = &(0..5).map(|shown| Route { mover: 0, shown }).collect();
        let pieces = data.iter().map(|own| Piece {
            steps: own.symbols,
            weight: own.weight as f32,
            start: 0,
        });
        let pieces: Vec<_> = pieces.collect();
        for (threshold, tolerance) in [(0.0, 1e-5), (1e-4, 2e-3)] {
            let (found, pass) = Beam { model, routes, threshold }.counts(&pieces);
            assert!((pass.log_likelihood / expected.log_likelihood - 1.0).abs() < tolerance);
            let apart = |found: &[f32], expected: &[f64]| -> f64 {
                found.iter().zip(expected).map(|(&a, b)| (f64::from(a) - b).abs()).sum()
            };
            let moves =
                (0..states).map(|i| apart(found.moves.row(i), expected.transitions[0].row(i)));
            let shows = (0..5).map(|o| apart(found.shows.row(o), &expected.emissions[0].column(o)));
            assert!(moves.chain(shows).sum::<f64>() < tolerance * 2.0 * data.weighted_steps());
        }
    }
}
