//! The first screen: each section's answer, in a figure and a sentence.

use super::{Owner, has_durations, within};
use crate::wording::{counted, percent, quoted};

/// An ending with less of the cases than this is not worth a place on the first screen.
const MINOR_ENDING: f64 = 0.05;

pub struct Headline {
    /// The id of the section that says more.
    pub anchor: &'static str,
    pub question: &'static str,
    pub figure: String,
    pub text: String,
    pub is_warning: bool,
}

impl Headline {
    pub fn new(anchor: &'static str, question: &'static str, figure: String, text: String) -> Self {
        Self { anchor, question, figure, text, is_warning: false }
    }
}

impl Owner {
    pub fn headlines(&self) -> Vec<Headline> {
        let all = [
            self.duration(),
            self.ending(),
            self.shift(),
            self.delay(),
            self.change(),
            self.risk(),
            self.trust(),
        ];
        all.into_iter().flatten().collect()
    }

    fn duration(&self) -> Option<Headline> {
        let (half, most) = (within(&self.overview, 0.5)?.0, within(&self.overview, 0.9)?.0);
        let text = format!("or less for half of the cases. One in ten takes more than {most}.");
        let question = if has_durations(&self.overview) {
            "How long do cases take?"
        } else {
            "How long are cases?"
        };
        Some(Headline::new("spread", question, half, text))
    }

    fn ending(&self) -> Option<Headline> {
        let mut named = self.overview.endings.iter().filter_map(|own| {
            let activity =
                Some(&self.overview.activities[own.activity?]).filter(|own| !own.is_pooled)?;
            (own.share >= MINOR_ENDING).then(|| (quoted(&activity.name), own.share))
        });
        let (first, share) = named.next()?;
        let others = named.take(2);
        let others: String =
            others.map(|(name, share)| format!(", {} with {name}", percent(share))).collect();
        Some(Headline::new(
            "endings",
            "How do they end?",
            percent(share),
            format!("end with {first}{others}."),
        ))
    }

    /// For a wide log, the state whose share moves most.
    fn shift(&self) -> Option<Headline> {
        let (first, last) = (self.overview.by_position.first()?, self.overview.by_position.last()?);
        let share =
            |row: &[f64], at: usize| row[at] / row.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let gain = |at: &usize| (share(last, *at) - share(first, *at)).abs();
        let state = (0..first.len()).max_by(|a, b| gain(a).total_cmp(&gain(b)))?;
        let name = quoted(&self.overview.activities[state].name);
        let figure = format!("{} → {}", percent(share(first, state)), percent(share(last, state)));
        let text = format!("of the cases are in {name}, from the first step to the last.");
        self.timeline.as_ref().map(|_| Headline::new("timeline", "What shifts most?", figure, text))
    }

    fn delay(&self) -> Option<Headline> {
        let longest =
            self.overview.arrows.iter().max_by(|a, b| a.total_wait.total_cmp(&b.total_wait))?;
        let [from, to] =
            [longest.from?, longest.to?].map(|at| quoted(&self.overview.activities[at].name));
        let place = if from == to {
            format!("between one {from} and the next")
        } else {
            format!("between {from} and {to}")
        };
        let wait = self.overview.unit.spell_duration(longest.total_wait / longest.count);
        let text = format!("of it passes {place}: {wait} on average.");
        Some(Headline::new(
            "delays",
            "Where does the time go?",
            percent(self.delays.first()?.length),
            text,
        ))
    }

    fn change(&self) -> Option<Headline> {
        let changes = self.changes.as_ref().filter(|own| own.is_tested)?;
        let (figure, text) = match changes.found.first() {
            None => ("No".into(), "change stands out from chance.".into()),
            Some(latest) => {
                let when = if changes.found.len() == 1 { "Around" } else { "Most recently around" };
                let figure = match changes.found.len() {
                    1 => "Once".into(),
                    2 => "Twice".into(),
                    many => counted(many as f64, "time"),
                };
                (figure, format!("in this log. {when} {}, {}.", latest.day, latest.differences[0]))
            }
        };
        Some(Headline::new("changes", "Has the process changed?", figure, text))
    }

    fn risk(&self) -> Option<Headline> {
        let risks = self.risks.as_ref()?;
        let worst = risks.cases.first()?;
        Some(Headline::new(
            "risks",
            "Which case needs a look?",
            worst.name.clone(),
            risks.outlook.clone(),
        ))
    }

    fn trust(&self) -> Option<Headline> {
        const QUESTION: &str = "Can the model be trusted?";
        if self.trust.misfit.is_some() {
            let text =
                "These cases run otherwise than those that the model learned from. Fit it again.";
            return Some(Headline {
                is_warning: true,
                ..Headline::new("trust", QUESTION, "Not here".into(), text.into())
            });
        }
        let (firm, share) = self.trust.firm?;
        let text = format!(
            "of its firm guesses at the next step came true. It makes one at {} of the steps.",
            percent(share)
        );
        Some(Headline::new("trust", QUESTION, percent(firm.observed), text))
    }
}
