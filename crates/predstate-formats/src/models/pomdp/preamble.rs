//! What a `.pomdp` file declares: its names, its discount and its start.

use std::ops::Range;

use predstate::data::Alphabet;
use predstate::model::Pomdp;
use predstate::model::pomdp::ROW_SUM_TOLERANCE;
use predstate::{Error, Result, limits};

use super::tokens::{PomdpTokens, Token};

/// The states, the actions or the observations.
pub(super) struct Items {
    /// "state", "action" or "observation".
    pub kind: &'static str,
    pub names: Alphabet,
    /// Where they were declared.
    pub at: usize,
    /// Whether they were given as a count, so that each name is its index.
    counted: bool,
}

impl Items {
    fn parse(kind: &'static str, heading: Token, tokens: &mut PomdpTokens) -> Result<Self> {
        let (words, at) = (tokens.list(), heading.at);
        let count = match words[..] {
            [word] if word.text.bytes().all(|byte| byte.is_ascii_digit()) => {
                Some(word.text.parse().unwrap_or(usize::MAX))
            }
            [word] if word.number().is_some() => Some(0),
            _ => None,
        };
        let size = count.unwrap_or(words.len());
        if size == 0 {
            return Err(
                tokens.error(at, format!("expected a count above 0, or each {kind}'s name"))
            );
        }
        let limit = limits::Limit { of: "states, actions or observations", ..limits::ALPHABET };
        limit.check(size).map_err(|error| tokens.locate(at, error))?;
        let mut names = count.map(Alphabet::numbered).unwrap_or_default();
        for (index, word) in words.iter().enumerate().filter(|_| count.is_none()) {
            if word.text == "*" || names.intern(word.text) as usize != index {
                let message = format!("{} cannot name this {kind}: it is taken", word.quoted());
                return Err(tokens.error(word.at, message));
            }
        }
        Ok(Self { kind, names, at, counted: count.is_some() })
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// The items that a word stands for: one by its name or its index, or all for `*`.
    pub fn find(&self, word: &str) -> Option<Range<usize>> {
        if word == "*" {
            return Some(0..self.len());
        }
        let named = if self.counted { None } else { self.names.id(word) };
        let index = named.map(|id| id as usize).or_else(|| word.parse().ok())?;
        (index < self.len()).then(|| index..index + 1)
    }

    pub fn resolve(&self, word: Token, tokens: &PomdpTokens) -> Result<Range<usize>> {
        self.find(word.text).ok_or_else(|| {
            let error = tokens.error(word.at, format!("{} is no {}", word.quoted(), self.kind));
            error.help(match self.counted {
                true => format!("the {}s are numbered from 0 to {}", self.kind, self.len() - 1),
                false => self.names.advice(word.text),
            })
        })
    }
}

/// Everything before the first `T:`, `O:` or `R:`.
pub(super) struct Preamble {
    pub states: Items,
    pub actions: Items,
    pub observations: Items,
    pub discount: Option<f64>,
    /// Whether the file's values are costs.
    pub costs: bool,
    pub start: Vec<f64>,
}

/// A `start` section, which is understood once the states are known.
struct StartLine<'a> {
    at: usize,
    /// `Some(true)` after `include`, and `Some(false)` after `exclude`.
    includes: Option<bool>,
    words: Vec<Token<'a>>,
}

impl Preamble {
    pub fn parse(tokens: &mut PomdpTokens) -> Result<Self> {
        let (mut states, mut actions, mut observations) = (None, None, None);
        let (mut discount, mut costs, mut start) = (None, None, None);
        while !matches!(tokens.peek().text, "T" | "O" | "R" | "") {
            let heading = tokens.take();
            let includes = [("include", true), ("exclude", false)]
                .into_iter()
                .find(|(word, _)| heading.text == "start" && tokens.skip(word))
                .map(|(_, includes)| includes);
            if !tokens.skip(":") {
                return Err(unknown_section(heading, tokens));
            }
            let mut items = |kind| Items::parse(kind, heading, tokens);
            let repeated = match heading.text {
                "states" => states.replace(items("state")?).is_some(),
                "actions" => actions.replace(items("action")?).is_some(),
                "observations" => observations.replace(items("observation")?).is_some(),
                "discount" => discount.replace(parse_discount(tokens)?).is_some(),
                "values" => costs.replace(parse_costs(tokens)?).is_some(),
                "start" => start
                    .replace(StartLine { at: heading.at, includes, words: tokens.list() })
                    .is_some(),
                _ => return Err(unknown_section(heading, tokens)),
            };
            if repeated {
                let message = format!("{} is given a second time", heading.quoted());
                return Err(tokens.error(heading.at, message));
            }
        }
        let declared = |items: Option<Items>, section| {
            items.ok_or_else(|| {
                let error = tokens.error(tokens.peek().at, format!("`{section}:` is missing"));
                error.help("declare the states, actions and observations before T:, O: and R:")
            })
        };
        let states = declared(states, "states")?;
        let actions = declared(actions, "actions")?;
        let observations = declared(observations, "observations")?;
        Pomdp::check_size(states.len(), actions.len(), observations.len())
            .map_err(|error| tokens.locate(states.at, error))?;
        let start = match start {
            Some(start) => start.belief(&states, tokens)?,
            None => vec![1.0 / states.len() as f64; states.len()],
        };
        Ok(Self { states, actions, observations, discount, costs: costs == Some(true), start })
    }
}

impl StartLine<'_> {
    fn belief(&self, states: &Items, tokens: &PomdpTokens) -> Result<Vec<f64>> {
        let is_name = |word: &Token| !states.counted && states.names.id(word.text).is_some();
        let numbers: Option<Vec<f64>> = self.words.iter().map(|word| word.number()).collect();
        let is_one_state = matches!(self.words[..], [word] if states.find(word.text).is_some());
        match numbers.filter(|_| self.includes.is_none() && !is_one_state) {
            Some(belief) if belief.len() == states.len() => {
                let total: f64 = belief.iter().sum();
                if belief.iter().any(|&p| p < 0.0) || (total - 1.0).abs() > ROW_SUM_TOLERANCE {
                    let message = format!("the start is no distribution: it sums to {total:.6}");
                    return Err(tokens.error(self.at, message));
                }
                Ok(belief)
            }
            Some(belief) if !self.words.iter().all(is_name) => {
                let message = format!("expected {} numbers, found {}", states.len(), belief.len());
                Err(tokens.error(self.at, message).help("list indices after `start include:`"))
            }
            _ => self.spread_evenly(states, tokens),
        }
    }

    fn spread_evenly(&self, states: &Items, tokens: &PomdpTokens) -> Result<Vec<f64>> {
        let includes = self.includes != Some(false);
        let mut chosen = vec![!includes; states.len()];
        for &word in &self.words {
            let all = word.text == "uniform" && states.find(word.text).is_none();
            chosen[if all { 0..states.len() } else { states.resolve(word, tokens)? }]
                .fill(includes);
        }
        match chosen.iter().filter(|&&chosen| chosen).count() {
            0 => Err(tokens.error(self.at, "the start has no state")),
            count => Ok(chosen.iter().map(|&chosen| f64::from(chosen) / count as f64).collect()),
        }
    }
}

fn parse_discount(tokens: &mut PomdpTokens) -> Result<f64> {
    let word = tokens.take();
    let discount = word.number().filter(|discount| (0.0..=1.0).contains(discount));
    discount.ok_or_else(|| tokens.error(word.at, "the discount is not a number from 0 to 1"))
}

fn parse_costs(tokens: &mut PomdpTokens) -> Result<bool> {
    let word = tokens.take();
    match word.text {
        "reward" | "rewards" => Ok(false),
        "cost" | "costs" => Ok(true),
        _ => Err(tokens.error(word.at, "expected `reward` or `cost`")),
    }
}

pub(super) fn unknown_section(heading: Token, tokens: &PomdpTokens) -> Error {
    let help = match heading.text {
        "states" | "actions" | "observations" | "discount" | "values" | "start" => {
            "it takes a colon, and belongs before the first T:, O: or R:"
        }
        text if text.starts_with('<') => "this looks like POMDPX; convert it to Cassandra's format",
        _ => {
            "this may be another dialect: Cassandra's format has discount:, values:, states:, \
             actions:, observations:, start:, T:, O: and R:"
        }
    };
    tokens.error(heading.at, format!("no section here begins with {}", heading.quoted())).help(help)
}
