use rayon::prelude::*;

use crate::data::{EventLog, Step};
use crate::{Model, Progress, Result};

pub fn map<T: Send>(
    model: &Model,
    log: &EventLog,
    progress: &Progress,
    answer: impl Fn(usize, usize, Step, &[f64]) -> T + Sync,
) -> Result<Vec<Vec<T>>> {
    let data = model.vocabulary().encode(log)?;
    let of_case = |case: usize| {
        progress.report("scoring", case as f64 / data.len() as f64)?;
        let (mut state, mut next) = (model.start(), vec![0.0; model.outcomes()]);
        let of_step = |(position, step): (usize, Step)| {
            model.distribution(&mut state, step.action, &mut next);
            model.advance(&mut state, step);
            answer(case, position, step, &next)
        };
        Ok(data.get(case).steps().enumerate().map(of_step).collect())
    };
    (0..data.len()).into_par_iter().map(of_case).collect()
}
