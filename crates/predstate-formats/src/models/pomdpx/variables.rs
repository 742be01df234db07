//! The variables of a `.pomdpx` file, and the numbering of their joint values.

use predstate::Result;
use predstate::data::Alphabet;
use predstate::limits::Limit;

use super::xml::Element;

const VALUES: Limit = Limit { of: "states, actions or observations", most: 1_000_000 };
/// Each is visited for every state and action.
const VARIABLES: Limit = Limit { of: "variables in a .pomdpx file", most: 256 };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum VariableRole {
    Action,
    /// A state variable before the step, or after it.
    Before,
    After,
    Observation,
}

impl VariableRole {
    pub const ALL: [Self; 4] = [Self::Action, Self::Before, Self::After, Self::Observation];
}

pub(super) struct DeclaredVariable {
    pub name: String,
    pub role: VariableRole,
    pub values: Alphabet,
    is_fully_observed: bool,
}

pub(super) struct Variables(Vec<DeclaredVariable>);

impl Variables {
    pub fn parse(section: &Element) -> Result<Self> {
        let kinds: [(_, _, &[_]); 3] = [
            ("ActionVar", 'a', &[("vname", VariableRole::Action)]),
            (
                "StateVar",
                's',
                &[("vnamePrev", VariableRole::Before), ("vnameCurr", VariableRole::After)],
            ),
            ("ObsVar", 'o', &[("vname", VariableRole::Observation)]),
        ];
        let mut all = Self(Vec::new());
        for (tag, prefix, names) in kinds {
            for element in section.children(tag) {
                let values = values(element, prefix)?;
                for &(key, role) in names {
                    let name = element.attribute(key).filter(|name| !name.is_empty());
                    let name =
                        name.ok_or_else(|| element.error(format!("<{tag}> has no {key}")))?;
                    if all.find(name).is_some() {
                        return Err(element.error(format!("two variables are named {name:?}")));
                    }
                    let is_fully_observed = role == VariableRole::After
                        && matches!(element.attribute("fullyObs"), Some("true" | "1"));
                    let (name, values) = (name.to_owned(), values.clone());
                    all.0.push(DeclaredVariable { name, role, values, is_fully_observed });
                    VARIABLES.check(all.len()).and(VALUES.check(all.count(&all.of(role))))?;
                }
            }
        }
        section.child("StateVar").and(section.child("ActionVar"))?;
        let shown: Vec<_> =
            all.of(VariableRole::Observation).into_iter().chain(all.fully_observed()).collect();
        VALUES.check(all.count(&shown))?;
        Ok(all)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, place: usize) -> &DeclaredVariable {
        &self.0[place]
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|variable| variable.name == name)
    }

    /// The places of the variables of a role.
    pub fn of(&self, role: VariableRole) -> Vec<usize> {
        (0..self.len()).filter(|&place| self.0[place].role == role).collect()
    }

    pub fn fully_observed(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&place| self.0[place].is_fully_observed)
    }

    /// The number of joint values.
    pub fn count(&self, places: &[usize]) -> usize {
        places.iter().fold(1, |count, &place| self.0[place].values.len().saturating_mul(count))
    }

    /// The number of a joint value. The last variable runs fastest.
    #[inline]
    pub fn index(&self, places: &[usize], values: &[usize]) -> usize {
        places.iter().fold(0, |index, &place| index * self.0[place].values.len() + values[place])
    }

    /// The inverse of [`index`](Self::index).
    #[inline]
    pub fn assign(&self, places: &[usize], mut index: usize, values: &mut [usize]) {
        for &place in places.iter().rev() {
            let size = self.0[place].values.len();
            (values[place], index) =
                if index < size { (index, 0) } else { (index % size, index / size) };
        }
    }

    /// Some variables' values by name, between slashes; `none` if there are no variables.
    pub fn spell(&self, places: &[usize], values: &[usize]) -> String {
        let names = places.iter().map(|&place| self.0[place].values.name(values[place] as u32));
        if places.is_empty() { "none".into() } else { names.collect::<Vec<_>>().join("/") }
    }

    /// The name of each joint value.
    pub fn names(&self, places: &[usize]) -> impl Iterator<Item = String> {
        let mut values = vec![0; self.len()];
        (0..self.count(places)).map(move |index| {
            self.assign(places, index, &mut values);
            self.spell(places, &values)
        })
    }
}

/// The listed names, or for a count `s0`, `s1` and so on.
fn values(variable: &Element, prefix: char) -> Result<Alphabet> {
    if let Some(list) = variable.children("ValueEnum").next() {
        let count = list.text.split_whitespace().count();
        VALUES.check(count)?;
        let names: Alphabet = list.text.split_whitespace().collect();
        let is_sound =
            count > 0 && names.len() == count && names.id("*").or(names.id("-")).is_none();
        let unsound = || list.error("<ValueEnum> needs names that differ, and are not * or -");
        return is_sound.then_some(names).ok_or_else(unsound);
    }
    let element = variable.child("NumValues").map_err(|error| error.help("or give <ValueEnum>"))?;
    let count = element.text.trim().parse::<usize>().ok().filter(|&count| count > 0);
    let count = count.ok_or_else(|| element.error("<NumValues> is not a whole number above 0"))?;
    VALUES.check(count)?;
    Ok((0..count).map(|index| format!("{prefix}{index}")).collect())
}
