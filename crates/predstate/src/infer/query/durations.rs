//! Questions of time. Each answer is a mixture over the ways in which a case may go on.

use super::Querying;
use super::question::not_one_question;
use crate::data::{Column, EventLog, MISSING, Sheet};
use crate::infer::standing::{Circumstances, Standing, Way};
use crate::infer::walk::{Cursor, Walk, named};
use crate::model::State;
use crate::model::covariates::{DurationCurve, Outlook};
use crate::{Error, Model, Result};

/// A way to go on is left out if it has less than this share of the probability.
const UNLIKELY: f64 = 0.004;
/// After a silence, the time left is averaged over about so many pairs of a next event and its time.
const NEXT_STEPS: f64 = 24.0;

/// A duration: with probability `weight`, it is `shift` plus one from `curve` that is over `least`.
struct Part<'a> {
    weight: f64,
    shift: f64,
    curve: DurationCurve<'a>,
    least: Option<f64>,
}

pub(super) fn sheet(query: &Querying, model: &Model, log: &EventLog) -> Result<Sheet> {
    let found = answers(query, model, log, query.circumstances())?;
    let names =
        if query.deadline.is_some() { &["probability"][..] } else { &["median", "lower", "upper"] };
    let cases = Sheet::default().with("case", named(&log.cases, 0..found.len()));
    let column = |index: usize| Column::Number(found.iter().map(|own| own[index]).collect());
    Ok(names
        .iter()
        .enumerate()
        .fold(cases, |sheet, (index, &name)| sheet.with(name, column(index))))
}

/// For each case, the median and the ends of the interval; or the chance of meeting the deadline.
pub(super) fn answers(
    query: &Querying,
    model: &Model,
    log: &EventLog,
    circumstances: Circumstances,
) -> Result<Vec<[f64; 3]>> {
    check(query, model)?;
    circumstances.inform(model, log)?;
    let (covariates, data) = (model.timed()?, &model.encode_running(log)?);
    let walk = Walk { model, data, adapt: false, progress: &query.progress, stage: "answering" };
    let prepare = |cursor: &mut Cursor| {
        let mut base = vec![0.0; model.outcomes()];
        cursor.distribution(0, &mut base);
        Ok((cursor.case(), cursor.state.clone(), base))
    };
    let answers = walk.ahead(log, true, prepare, |(first, state, base), own| {
        let mut bare = covariates.start();
        if own.is_none() {
            let symbols = data.get(*first).symbols.iter();
            symbols.for_each(|&symbol| covariates.record(&mut bare, symbol, (f64::NAN, 0), None));
        }
        let standing =
            circumstances.standing((model, log), own.unwrap_or((*first, &bare)), base)?;
        let parts = match (query.time_left, standing.silence) {
            (false, _) => waits(&standing),
            (true, Some(silence)) if silence > 0.0 => {
                times_left(&standing, silence, (model, state))
            }
            (true, _) => {
                let whole = |curve| Part { weight: 1.0, shift: 0.0, curve, least: None };
                standing.outlook.time_left().map(whole).into_iter().collect()
            }
        };
        let tail = (1.0 - query.interval) / 2.0;
        Ok(match query.deadline {
            Some(deadline) => [within(&parts, deadline); 3],
            None => [0.5, tail, 1.0 - tail].map(|level| quantile(&parts, level)),
        })
    })?;
    Ok(answers.iter().copied().collect())
}

fn check(query: &Querying, model: &Model) -> Result<()> {
    let is_of_events = !query.next.is_empty() || query.reach.is_some() || query.steps_left;
    if is_of_events || query.within.is_some() || (query.time_left && query.time_to_next) {
        return Err(not_one_question());
    }
    if !(query.interval > 0.0 && query.interval < 1.0) {
        return Err(Error::setting(hint!(
            "{interval} must be between 0 and 1, as in {interval=0.9}"
        )));
    }
    if query.deadline.is_some_and(|own| own.is_nan() || own < 0.0) {
        return Err(Error::setting(hint!("{within} must be 0 or more")));
    }
    if query.time_left && model.timed()?.time_left.is_none() {
        model.end()?;
        let error = Error::input("the model saw no case end, so it cannot tell the time left");
        return Err(error.help(hint!("fit it on a log with finished cases, and without {open}")));
    }
    Ok(())
}

/// The likely ways to go on, given any silence. If the model sees none, one of any event.
fn ways<'a>(standing: &Standing<'a>) -> Vec<Way<'a>> {
    let mut ways = standing.ways(&standing.next(), UNLIKELY);
    if ways.is_empty() {
        ways.extend(standing.outlook.wait(MISSING).map(|wait| Way {
            symbol: MISSING,
            probability: 1.0,
            wait,
        }));
    }
    let total: f64 = ways.iter().map(|own| own.probability).sum();
    ways.iter_mut().for_each(|own| own.probability /= total);
    ways
}

fn waits<'a>(standing: &Standing<'a>) -> Vec<Part<'a>> {
    let (least, shift) = (standing.silence, -standing.silence.unwrap_or(0.0));
    let part = |way: Way<'a>| Part { weight: way.probability, shift, curve: way.wait, least };
    ways(standing).into_iter().map(part).collect()
}

/// The rest of the wait, and then the time left after the event that ends it, if that is not the last.
fn times_left<'a>(
    standing: &Standing<'a>,
    silence: f64,
    (model, state): (&Model, &State),
) -> Vec<Part<'a>> {
    let Outlook { covariates, hidden, .. } = standing.outlook;
    let (mut parts, mut base) = (Vec::new(), vec![0.0; model.outcomes()]);
    for Way { symbol, probability, wait } in ways(standing) {
        let mut state = state.clone();
        model.advance(&mut state, symbol.into());
        model.distribution(&mut state, 0, &mut base);
        let (count, going) = ((NEXT_STEPS * probability).ceil(), wait.outlasts(silence));
        let mut ending = 0.0;
        for index in 0..count as usize {
            let waited = wait.quantile(1.0 - going * (index as f64 + 0.5) / count).max(silence);
            let track = standing.outlook.track_after(symbol, waited);
            let then = Outlook { covariates, track: &track, base: &base, hidden };
            let ends = model.end().map_or(0.0, |end| then.next()[end as usize]);
            let curve =
                covariates.time_left.as_ref().expect("it was checked").curve(&then.row(None));
            let weight = (1.0 - ends) * probability / count;
            parts.push(Part { weight, shift: waited - silence, curve, least: None });
            ending += ends * probability / count;
        }
        parts.push(Part { weight: ending, shift: -silence, curve: wait, least: Some(silence) });
    }
    parts
}

fn within(parts: &[Part], duration: f64) -> f64 {
    let of_part = |Part { weight, shift, curve, least }: &Part| {
        weight
            * match *least {
                None => curve.within(duration - shift),
                Some(least) => 1.0 - curve.outlasts(duration - shift) / curve.outlasts(least),
            }
    };
    parts.iter().map(of_part).sum::<f64>().clamp(0.0, 1.0)
}

/// By bisection on the bits of a float, which finds a tie exactly.
fn quantile(parts: &[Part], level: f64) -> f64 {
    if let [Part { shift: 0.0, curve, least: None, .. }] = parts {
        return curve.quantile(level);
    }
    let longest = |own: &Part| own.curve.quantile(1.0) + own.shift;
    let (mut below, mut above) = (0, parts.iter().map(longest).fold(0.0, f64::max).to_bits());
    while below < above {
        let middle = below.midpoint(above);
        match within(parts, f64::from_bits(middle)) >= level {
            true => above = middle,
            false => below = middle + 1,
        }
    }
    f64::from_bits(above)
}
