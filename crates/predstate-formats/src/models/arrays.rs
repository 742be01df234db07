//! A linear model as plain JSON arrays, to write by hand or to hand to a planner.

use std::io::Write;

use predstate::algebra::{self, Form};
use predstate::data::{Alphabet, Vocabulary};
use predstate::kernel::Operator;
use predstate::limits::Limit;
use predstate::model::{Psr, Rewards};
use predstate::{Error, Matrix, Model, Progress, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Every zero is written out, so a large sparse model belongs in a model file.
const NUMBERS: Limit = Limit { of: "numbers in JSON arrays", most: 1 << 23 };
/// A float takes up to 24 characters, and a parsed one far more room than that.
const BYTES: Limit = Limit { of: "bytes of JSON arrays", most: 32 * NUMBERS.most };

/// What the arrays mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArrayForm {
    /// `P = startᵀ·M₁⋯Mₙ·normalizer`.
    #[default]
    Psr,
    /// `P = 1ᵀ·τₙ⋯τ₁·start`: each matrix is transposed.
    Oom,
    /// A multiplicity automaton, which weighs whole strings: `startᵀ·μ₁⋯μₙ·final`. It is only read.
    Automaton,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arrays {
    #[serde(default)]
    form: ArrayForm,
    #[serde(default)]
    actions: Vec<String>,
    events: Vec<String>,
    #[serde(default)]
    ends: bool,
    #[serde(default)]
    unseen: f64,
    #[serde(default)]
    labels: Vec<String>,
    start: Vec<f64>,
    /// By action if there are actions, then by event, row and column.
    operators: Value,
    normalizer: Option<Vec<f64>>,
    #[serde(rename = "final")]
    terminal: Option<Vec<f64>>,
    rewards: Option<Value>,
    discount: Option<f64>,
}

/// Reads JSON arrays. They need not be a valid process: `check` tells.
pub fn read(bytes: &[u8]) -> Result<Model> {
    BYTES.check(bytes.len())?;
    let arrays: Arrays = serde_json::from_slice(bytes).map_err(Error::input)?;
    let (events, actions) =
        (alphabet("events", &arrays.events)?, alphabet("actions", &arrays.actions)?);
    let vocabulary = Vocabulary { events, actions, ends: arrays.ends };
    let (shape, size) = (vocabulary.shape(), arrays.start.len());
    if size == 0 || shape.symbols == 0 {
        return Err(Error::input("`start` and `events` cannot be empty"));
    }
    let sizes = [shape.actions, shape.symbols, size, size];
    let numbers = flattened(
        "operators",
        &arrays.operators,
        &sizes[usize::from(arrays.actions.is_empty())..],
    )?;
    let matrices =
        numbers.chunks(size * size).map(|values| Matrix::new(size, size, values.to_vec()));
    let matrices = matrices.map(|m| if arrays.form == ArrayForm::Oom { m.transposed() } else { m });

    let model = match (arrays.form, arrays.terminal) {
        (ArrayForm::Automaton, Some(terminal)) => {
            let plain = arrays.normalizer.is_none()
                && arrays.rewards.is_none()
                && arrays.discount.is_none();
            if !plain
                || arrays.ends
                || arrays.unseen != 0.0
                || !arrays.actions.is_empty()
                || !arrays.labels.is_empty()
            {
                return Err(Error::input(
                    "an automaton has only `events`, `start`, `operators` and `final`",
                ));
            }
            algebra::from_automaton(vocabulary.events, arrays.start, matrices.collect(), &terminal)?
        }
        (ArrayForm::Psr | ArrayForm::Oom, None) => {
            let normalizer = arrays.normalizer.unwrap_or(vec![1.0; size]);
            if normalizer.len() != size || ![0, size].contains(&arrays.labels.len()) {
                return Err(Error::input(format!(
                    "`normalizer` and `labels` need {size} entries, as `start` has"
                )));
            }
            let mut psr =
                Psr::new(shape, arrays.start, matrices.map(Operator::Dense).collect(), normalizer);
            psr.labels = arrays.labels;
            psr.rewards = rewards(arrays.rewards, arrays.discount, [shape.actions, size])?;
            Model::new(vocabulary, psr, arrays.unseen)
        }
        _ => {
            return Err(Error::input(
                "`final` goes with \"form\": \"automaton\", and the other way round",
            ));
        }
    };
    model.validate()?;
    Ok(model)
}

fn alphabet(field: &str, names: &[String]) -> Result<Alphabet> {
    let alphabet: Alphabet = names.iter().collect();
    if alphabet.len() < names.len() || alphabet.id("").is_some() {
        return Err(Error::input(format!("`{field}` has a name that is empty or repeated")));
    }
    Ok(alphabet)
}

fn rewards(
    rewards: Option<Value>,
    discount: Option<f64>,
    sizes: [usize; 2],
) -> Result<Option<Rewards>> {
    if discount.is_some_and(|discount| rewards.is_none() || !(0.0..=1.0).contains(&discount)) {
        return Err(Error::input("`discount` is a number from 0 to 1, beside `rewards`"));
    }
    let values = rewards.map(|rewards| flattened("rewards", &rewards, &sizes)).transpose()?;
    Ok(values
        .map(|values| Rewards { by_action: Matrix::new(sizes[0], sizes[1], values), discount }))
}

/// The numbers of nested arrays with these sizes. `place` names them in an error.
fn flattened(place: &str, value: &Value, sizes: &[usize]) -> Result<Vec<f64>> {
    let wanted = |what| Error::input(format!("`{place}` should be {what}"));
    let items = value.as_array().filter(|items| items.len() == sizes[0]);
    let items = items.ok_or_else(|| wanted(format!("an array of sizes {sizes:?}")))?;
    if sizes.len() == 1 {
        return items
            .iter()
            .map(Value::as_f64)
            .collect::<Option<_>>()
            .ok_or_else(|| wanted("numbers".into()));
    }
    let parts = items
        .iter()
        .enumerate()
        .map(|(k, item)| flattened(&format!("{place}[{k}]"), item, &sizes[1..]));
    Ok(parts.collect::<Result<Vec<_>>>()?.concat())
}

/// Writes a model's linear part, with a row of a matrix on each line.
pub fn write(model: &Model, layout: ArrayForm, file: &mut dyn Write) -> Result<()> {
    if layout == ArrayForm::Automaton {
        return Err(Error::setting("a model is written as a PSR or an OOM"));
    }
    let linear = algebra::convert(model, Form::Linear, &Progress::default())?.model;
    let (psr, names) = (linear.predictor().to_psr().expect("it is linear")?, model.vocabulary());
    let (shape, size) = (names.shape(), psr.dimension());
    NUMBERS
        .check_product(&[shape.pairs(), size, size])
        .map_err(|error| error.help("write a .psr file"))?;
    let rows = |m: &Matrix| json!(m.values().chunks(size).collect::<Vec<_>>());
    let matrix = |m: &Operator| {
        rows(&if layout == ArrayForm::Oom { m.to_dense().transposed() } else { m.to_dense() })
    };
    let matrices: Vec<Value> = psr.operators().iter().map(matrix).collect();
    let by_action = !names.actions.is_empty();
    let mut arrays = json!({
        "form": layout,
        "actions": by_action.then_some(&names.actions),
        "events": names.events,
        "ends": names.ends.then_some(true),
        "unseen": (model.unseen() > 0.0).then_some(model.unseen()),
        "labels": psr.labels,
        "start": psr.start_vector(),
        "normalizer": psr.normalizer(),
        "rewards": psr.rewards.as_ref().map(|rewards| rows(&rewards.by_action)),
        "discount": psr.rewards.as_ref().and_then(|rewards| rewards.discount),
    });
    arrays["operators"] =
        if by_action { matrices.chunks(shape.symbols).collect() } else { Value::Array(matrices) };
    let fields = arrays.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let lines: Vec<_> =
        fields.map(|(name, value)| format!("  \"{name}\": {}", indented(value, 1))).collect();
    Ok(writeln!(file, "{{\n{}\n}}", lines.join(",\n"))?)
}

fn indented(value: &Value, depth: usize) -> String {
    let Some(items) = value.as_array() else { return value.to_string() };
    let texts: Vec<_> = items.iter().map(|item| indented(item, depth + 1)).collect();
    if !items.iter().any(Value::is_array) {
        return format!("[{}]", texts.join(", "));
    }
    let margin = "  ".repeat(depth);
    format!("[\n{margin}  {}\n{margin}]", texts.join(&format!(",\n{margin}  ")))
}
