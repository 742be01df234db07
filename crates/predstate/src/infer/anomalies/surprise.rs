//! The scores that say how odd a step, a case or a stretch is, all in nats.

use crate::Result;
use crate::data::{Fingerprint, Sequence, Shape};
use crate::infer::walk::Cursor;
use crate::model::Calibration;
use crate::model::calibration::{CountProfile, HeldOutSurprise, Nearest, Novelty, TrainingSteps};

/// How odd one step is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct StepSurprise {
    /// `−ln P`, kept finite for an impossible step.
    pub nats: f64,
    pub is_unseen: bool,
    /// Whether this comes from a model that, unlike the one at hand, did not train on the step.
    pub is_held_out: bool,
}

impl StepSurprise {
    pub fn new(probability: f64, is_unseen: bool) -> Self {
        Self { nats: -probability.max(f64::MIN_POSITIVE).ln(), is_unseen, is_held_out: false }
    }

    /// Each step's surprise to the cursor's model.
    pub fn of_steps(cursor: &mut Cursor, case: Sequence) -> Result<Vec<Self>> {
        let unseen = cursor.model().vocabulary().unseen();
        case.steps()
            .map(|step| Ok(Self::new(cursor.advance(step)?, step.symbol == unseen)))
            .collect()
    }

    /// This surprise, or the held-out one if the steps so far are those of an odd training case.
    #[must_use]
    pub fn or_held_out(self, training: &TrainingSteps, so_far: Fingerprint) -> Self {
        let kept =
            |HeldOutSurprise { nats, is_unseen }| Self { nats, is_unseen, is_held_out: true };
        training.get(so_far).map_or(self, kept)
    }

    /// What it adds to a stretch, before the allowance.
    pub fn in_stretch(self, novelty: Option<Novelty>) -> f64 {
        novelty.filter(|_| self.is_unseen).map_or(self.nats, |own| self.nats.max(own.surprise))
    }
}

/// The fingerprint of a case at each of its steps, given that of what came before them.
pub(super) fn fingerprints(
    start: Fingerprint,
    case: Sequence,
) -> impl Iterator<Item = Fingerprint> {
    case.steps().scan(start, |so_far, step| {
        *so_far = so_far.then(step);
        Some(*so_far)
    })
}

/// A step, and how odd it makes its case.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ScoredStep {
    pub position: usize,
    pub surprise: StepSurprise,
    pub score: f64,
}

/// The most surprising steps of a case so far. A step scores `−ln P − ln n`: among `n` steps, one
/// that is `n` times less likely is to be expected.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WorstSteps {
    pub steps: usize,
    worst: ScoredStep,
    peak: ScoredStep,
    first_unseen: Option<ScoredStep>,
}

impl WorstSteps {
    pub fn push(&mut self, surprise: StepSurprise) {
        let own = ScoredStep { position: self.steps, surprise, score: 0.0 };
        self.steps += 1;
        self.first_unseen = self.first_unseen.or(surprise.is_unseen.then_some(own));
        if surprise.nats > self.worst.surprise.nats {
            self.worst = own;
            let score = surprise.nats - (self.steps as f64).ln();
            if score > self.peak.score {
                self.peak = ScoredStep { score, ..own };
            }
        }
    }

    /// The worst step, scored among all the steps.
    pub fn worst(&self, novelty: Option<Novelty>) -> ScoredStep {
        let score = self.worst.surprise.nats - (self.steps.max(1) as f64).ln();
        self.or_unseen(ScoredStep { score, ..self.worst }, novelty)
    }

    /// The step that scored highest among the steps up to it.
    pub fn peak(&self, novelty: Option<Novelty>) -> ScoredStep {
        self.or_unseen(self.peak, novelty)
    }

    pub fn has_unseen(&self) -> bool {
        self.first_unseen.is_some()
    }

    /// The steps that any score depends on.
    pub fn decisive(&self) -> impl Iterator<Item = ScoredStep> {
        [self.worst, self.peak].into_iter().chain(self.first_unseen)
    }

    fn or_unseen(&self, known: ScoredStep, novelty: Option<Novelty>) -> ScoredStep {
        let unseen = self
            .first_unseen
            .zip(novelty)
            .map(|(own, least)| ScoredStep { score: least.score, ..own });
        unseen.filter(|unseen| unseen.score > known.score).unwrap_or(known)
    }
}

impl FromIterator<StepSurprise> for WorstSteps {
    fn from_iter<Steps: IntoIterator<Item = StepSurprise>>(steps: Steps) -> Self {
        let mut worst = Self::default();
        steps.into_iter().for_each(|surprise| worst.push(surprise));
        worst
    }
}

/// All that is held against one case.
#[derive(Clone)]
pub(super) struct CaseSurprise {
    pub steps: WorstSteps,
    pub counts: Option<Nearest>,
    /// Whether nothing of it is missing or still to come, as far as its steps show.
    pub is_whole: bool,
}

/// How a case ranks among normal ones, and for which step.
#[derive(Clone, Copy)]
pub(super) struct Ranking {
    pub p_value: f64,
    pub step: ScoredStep,
}

impl CaseSurprise {
    pub fn new(
        shape: Shape,
        case: Sequence,
        steps: &[StepSurprise],
        profile: Option<&CountProfile>,
    ) -> Self {
        let has_ended = CountProfile::applies(shape, case);
        let counts = profile.filter(|_| has_ended).map(|own| own.nearest(own.counts(case)));
        Self { steps: steps.iter().copied().collect(), counts, is_whole: has_ended || !shape.ends }
    }

    /// Takes the held-out surprise of the counts, if the `whole` case is an odd training case.
    pub fn hold_out_counts(&mut self, training: &TrainingSteps, whole: Fingerprint) {
        if let Some((counts, kept)) =
            self.counts.as_mut().zip(training.get(TrainingSteps::of_counts(whole)))
        {
            counts.surprise = kept.nats;
        }
    }

    pub fn count_surprise(&self) -> f64 {
        self.counts.as_ref().map_or(0.0, |counts| counts.surprise)
    }

    /// The worst step, with the score of the whole case.
    pub fn whole(&self, calibration: &Calibration) -> ScoredStep {
        let worst = self.steps.worst(calibration.novelty);
        ScoredStep {
            score: worst.score + calibration.count_weight * self.count_surprise(),
            ..worst
        }
    }

    /// A case that is not whole is set beside the prefixes of normal cases.
    pub fn ranking(&self, calibration: &Calibration, is_running: bool) -> Ranking {
        let Calibration { finished, running, novelty, .. } = calibration;
        let (reference, step) = match (is_running, self.is_whole && finished.weight() > 0.0) {
            (true, _) => (running, self.steps.peak(*novelty)),
            (false, true) => (finished, self.whole(calibration)),
            (false, false) => (running, self.steps.worst(*novelty)),
        };
        Ranking { p_value: reference.p_value(step.score), step }
    }
}
