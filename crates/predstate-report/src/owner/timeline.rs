//! The share of the cases in each state, step by step, for a wide log.

use predstate::insight::Overview;

use crate::wording::{name, percent};

/// The states that have a shade of their own. The style sheet has one more, for the others.
const MOST_STATES: usize = 7;
/// The plot's size, as in its template.
const SIZE: (f64, f64) = (560.0, 200.0);
/// The most numbered steps on the axis.
const MOST_TICKS: usize = 12;

pub struct Timeline {
    /// From the bottom up.
    pub bands: Vec<Band>,
    /// Steps, from 1, each with its place.
    pub ticks: Vec<(usize, f64)>,
}

pub struct Band {
    pub name: String,
    pub shade: usize,
    /// Its shares at the first step and at the last.
    pub caption: String,
    /// The SVG path around it and all the bands below it.
    pub path: String,
}

impl Timeline {
    /// The plot of `own`, with the states and shades that `whole` would have. `None` if it is not wide.
    pub fn of(own: &Overview, whole: &Overview) -> Option<Self> {
        let steps = own.by_position.len();
        let states = whole.activities.iter().filter(|state| !state.is_pooled).take(MOST_STATES);
        let place = |name: &str| own.activities.iter().position(|state| state.name == name);
        let shares = |at: Option<usize>| -> Vec<f64> {
            let share = |row: &Vec<f64>| {
                at.map_or(0.0, |at| row[at]) / row.iter().sum::<f64>().max(f64::MIN_POSITIVE)
            };
            own.by_position.iter().map(share).collect()
        };
        let mut series: Vec<_> =
            states.map(|state| (name(&state.name), shares(place(&state.name)))).collect();
        if whole.activities.len() > series.len() {
            let rest = |step: usize| match own.by_position[step].iter().any(|&weight| weight > 0.0)
            {
                true => (1.0 - series.iter().map(|own| own.1[step]).sum::<f64>()).max(0.0),
                false => 0.0,
            };
            series.push(("other states".into(), (0..steps).map(rest).collect()));
        }
        let (pitch, mut tops) = (SIZE.0 / steps as f64, vec![0.0; steps]);
        let band = |(shade, (name, shares)): (usize, (String, Vec<f64>))| {
            tops.iter_mut().zip(&shares).for_each(|(top, share)| *top += share);
            let stair = |(step, top): (usize, &f64)| {
                format!("V{:.1}H{:.1}", SIZE.1 * (1.0 - top), pitch * (step + 1) as f64)
            };
            let stairs: String = tops.iter().enumerate().map(stair).collect();
            let caption = format!("{} → {}", percent(shares[0]), percent(shares[steps - 1]));
            Band { name, shade, caption, path: format!("M0 {0}{stairs}V{0}z", SIZE.1) }
        };
        let occurs = |(_, (_, shares)): &(_, (_, Vec<f64>))| shares.iter().any(|&own| own > 0.0);
        (steps > 1).then(|| {
            let ticks = (0..steps).step_by(steps.div_ceil(MOST_TICKS));
            Self {
                bands: series.into_iter().enumerate().filter(occurs).map(band).collect(),
                ticks: ticks
                    .map(|step| (step + 1, (pitch * (step as f64 + 0.5)).round()))
                    .collect(),
            }
        })
    }
}
