//! A bounded search for a sequence of negative probability. No search can settle it (theorem 8).

use serde::Serialize;

use super::field::{Field, largest};
use crate::data::{Step, Vocabulary};
use crate::kernel::{dot, vector_times_matrix};
use crate::model::{Process, Psr};
use crate::{Progress, Result, random};

/// Multiplications for each step of depth: about a hundredth of a second.
const WORK_A_LEVEL: usize = 1 << 24;
const WIDEST_BEAM: usize = 4096;
/// A value above minus this, beside a state of size 1, is a zero with rounding.
const NEGATIVE: f64 = 1e-9;
/// A step that shrinks the state by more than this leaves too few digits to go on with.
const VANISHED: f64 = 1e-7;
/// Noise a thousand times that of rounding. A true negative value is not moved by it.
const JITTER: f64 = 1e-13;

/// A sequence whose probability is below 0.
#[derive(Clone, Debug, Serialize)]
pub struct NegativePrediction {
    /// The sequence, by name.
    pub sequence: String,
    /// What the model gives it.
    pub probability: f64,
}

pub(super) struct NegativeSearch {
    pub found: Option<NegativePrediction>,
    /// Every sequence up to this length was tried.
    pub exhaustive_depth: usize,
}

struct PartialTest {
    history: Vec<Step>,
    state: Vec<f64>,
    /// The lowest of its predictions that is not 0, and the step that gets it.
    lowest: (f64, Step),
}

/// Tries every sequence while the beam has room, and then those with the lowest predictions.
pub(super) fn search(
    psr: &Psr,
    names: &Vocabulary,
    depth: usize,
    progress: &Progress,
) -> Result<NegativeSearch> {
    let shape = psr.shape();
    let work_a_node = psr.parameters() + shape.pairs().pow(2) * psr.dimension();
    let width = (WORK_A_LEVEL / work_a_node).clamp(1, WIDEST_BEAM);
    let mut beam = vec![node(psr, Vec::new(), psr.start_vector().to_vec())];
    let (mut exhaustive, mut exhaustive_depth) = (true, 0);
    for length in 1..=depth {
        progress.report("looking for a negative prediction", length as f64 / depth as f64)?;
        exhaustive_depth += usize::from(exhaustive);
        beam.sort_by(|a, b| a.lowest.0.total_cmp(&b.lowest.0));
        let suspects = beam.iter().take_while(|node| node.lowest.0 < 0.0);
        let mut sequences = suspects.map(|node| [&node.history[..], &[node.lowest.1]].concat());
        if let Some(steps) = sequences.find(|steps| survives_jitter(psr, steps)) {
            let found = NegativePrediction {
                sequence: names.spell(&steps),
                probability: psr.probability(&steps),
            };
            return Ok(NegativeSearch { found: Some(found), exhaustive_depth });
        }
        beam.dedup_by(|a, b| a.state == b.state);
        exhaustive &= beam.len() <= width;
        beam.truncate(width);
        let steps = (0..shape.pairs())
            .map(|pair| shape.step(pair))
            .filter(|step| Some(step.symbol) != shape.end());
        let children = beam.iter().flat_map(|parent| {
            steps.clone().filter_map(|step| {
                let mut state = vec![0.0; psr.dimension()];
                psr.operator(step).forward(&parent.state, &mut state);
                (largest(&state) > VANISHED)
                    .then(|| node(psr, [&parent.history[..], &[step]].concat(), state))
            })
        });
        beam = children.collect();
    }
    Ok(NegativeSearch { found: None, exhaustive_depth })
}

fn node(psr: &Psr, history: Vec<Step>, mut state: Vec<f64>) -> PartialTest {
    f64::rescale(&mut state);
    let (mut lowest, mut values) = ((f64::INFINITY, Step::from(0)), vec![0.0; psr.shape().symbols]);
    for action in 0..psr.shape().actions as u32 {
        vector_times_matrix(&state, psr.predictors(action), &mut values);
        for (symbol, &value) in (0..).zip(&values) {
            if value.abs() > NEGATIVE && value < lowest.0 {
                lowest = (value, Step { action, symbol });
            }
        }
    }
    PartialTest { history, state, lowest }
}

/// Conditioning on rare steps magnifies rounding, so a negative value must hold up under noise.
fn survives_jitter(psr: &Psr, steps: &[Step]) -> bool {
    let mut random = random::stream(0, 0);
    let [plain, jittered] = [0.0, JITTER].map(|jitter| {
        let (mut state, mut next) = (psr.start_vector().to_vec(), vec![0.0; psr.dimension()]);
        for &step in steps {
            f64::rescale(&mut state);
            psr.operator(step).forward(&state, &mut next);
            state
                .iter_mut()
                .zip(&next)
                .for_each(|(q, next)| *q = next + jitter * f64::random(&mut random));
        }
        dot(&state, psr.normalizer())
    });
    (plain - jittered).abs() < -plain / 100.0
}
