//! The linear model inside a named one: in floats, and exactly if a file wrote its decimals.

use super::closure::OperatorWord;
use super::field::Residue;
use super::system::{ExactTables, System};
use crate::data::{Shape, Vocabulary};
use crate::model::{Predictor, Psr};
use crate::{Error, Model, Result};

pub(super) struct LinearModel<'a> {
    model: &'a Model,
    pub floats: System<f64>,
    pub exact: Option<System<Residue>>,
    /// A name for each coordinate.
    pub labels: Vec<String>,
    /// Whether the coordinates are hidden states, with no negative number anywhere.
    pub has_hidden_states: bool,
    pub discount: Option<f64>,
    /// What the user should know about which model this is.
    pub notes: Vec<String>,
}

impl<'a> LinearModel<'a> {
    pub fn of(model: &'a Model) -> Result<Self> {
        let notes = notes_on(model);
        let with_rewards = model.with_rewards();
        let psr = match with_rewards.predictor() {
            Predictor::ContextTree(tree) => std::borrow::Cow::Owned(tree.to_psr()?),
            Predictor::Episodic(episodic) => std::borrow::Cow::Owned(episodic.to_psr()?),
            other => other.to_psr().ok_or_else(|| {
                Error::input("the model has no linear part")
                    .help(hint!("fit one with {method=hmm}"))
            })??,
        };
        let exact = match model.predictor() {
            Predictor::Pomdp(pomdp) if !model.vocabulary().ends => {
                Some(ExactTables::of(pomdp).system)
            }
            _ => None,
        };
        let labels = match psr.labels.is_empty() {
            true => (0..psr.dimension()).map(|i| i.to_string()).collect(),
            false => psr.labels.clone(),
        };
        let discount = psr.rewards.as_ref().and_then(|rewards| rewards.discount);
        let (floats, has_hidden_states) = (System::of_psr(&psr), psr.has_hidden_states());
        Ok(Self { model, floats, exact, labels, has_hidden_states, discount, notes })
    }

    pub fn vocabulary(&self) -> &'a Vocabulary {
        self.model.vocabulary()
    }

    pub fn shape(&self) -> Shape {
        self.vocabulary().shape()
    }

    pub fn has_rewards(&self) -> bool {
        self.floats.right.len() > 1
    }

    pub fn drop_rewards(&mut self) {
        self.floats.right.truncate(1);
        self.exact.iter_mut().for_each(|exact| exact.right.truncate(1));
    }

    pub fn to_psr(&self) -> Psr {
        let mut psr = self.floats.to_psr(self.shape(), self.discount);
        psr.labels.clone_from(&self.labels);
        psr
    }

    /// Gives another form of this model its names, and its share for unseen events.
    pub fn named(&self, psr: Psr) -> Model {
        Model::new(self.vocabulary().clone(), psr, self.model.unseen())
    }

    /// A test by name. One that starts from a reward ends in it.
    pub fn spell(&self, word: &OperatorWord) -> String {
        let vocabulary = self.vocabulary();
        let steps: Vec<_> = word.operators.iter().map(|&pair| self.shape().step(pair)).collect();
        let reward = match word.seed {
            0 if steps.is_empty() => return "(empty)".to_owned(),
            0 => return vocabulary.spell(&steps),
            _ if vocabulary.actions.is_empty() => "(reward)".to_owned(),
            seed => format!("(reward of {})", vocabulary.actions.name(seed as u32 - 1)),
        };
        format!("{} {reward}", vocabulary.spell(&steps)).trim_start().to_owned()
    }
}

/// What to tell the user if the model is not linear as it stands.
pub(super) fn notes_on(model: &Model) -> Vec<String> {
    let note = match model.predictor() {
        _ if model.rewards.is_some() => {
            "This is about the hidden states that were learned with the rewards."
        }
        Predictor::Blend(_) => "The model is a blend: this is about its best hidden-state part.",
        Predictor::ContextTree(_) => {
            "The context tree was closed, to give a state for each context."
        }
        _ => return Vec::new(),
    };
    vec![note.to_owned()]
}
