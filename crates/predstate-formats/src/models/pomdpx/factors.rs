//! The tables of a `.pomdpx` file, and the distributions that are their products.

use predstate::kernel::Sparse;
use predstate::limits::Limit;
use predstate::model::pomdp::ROW_SUM_TOLERANCE;
use predstate::{Error, Result};

use super::variables::{VariableRole, Variables};
use super::xml::Element;

/// The cells of all tables, each counted again whenever it is written.
const CELLS: Limit = Limit { of: "table cells in a .pomdpx file", most: 1 << 26 };

/// A `<CondProb>`, or with no variables of its own a `<Func>`.
pub(super) struct Factor<'a> {
    variables: &'a Variables,
    element: &'a Element,
    pub parents: Vec<usize>,
    own: Vec<usize>,
    /// A row for each joint value of the parents.
    rows: Sparse,
}

impl Factor<'_> {
    #[inline]
    fn row(
        &self,
        values: &[usize],
    ) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + use<'_> {
        self.rows.row(self.variables.index(&self.parents, values))
    }

    /// A `<Func>`'s value.
    pub fn value(&self, values: &[usize]) -> f64 {
        self.row(values).next().map_or(0.0, |(_, value)| value)
    }
}

/// Reads tables, within one limit for them all.
pub(super) struct FactorReader<'a> {
    variables: &'a Variables,
    cells: usize,
}

impl<'a> FactorReader<'a> {
    pub fn new(variables: &'a Variables) -> Self {
        Self { variables, cells: 0 }
    }

    pub fn read(&mut self, section: &'a Element, tag: &'a str) -> Result<Vec<Factor<'a>>> {
        /// Each is looked up for every state and action.
        const TABLES: Limit = Limit { of: "tables in a section", most: 256 };
        TABLES.check(section.children(tag).count())?;
        section.children(tag).map(|element| self.table(element)).collect()
    }

    fn count(&mut self, cells: usize) -> Result<()> {
        self.cells = self.cells.saturating_add(cells);
        CELLS.check(self.cells)
    }

    fn table(&mut self, element: &'a Element) -> Result<Factor<'a>> {
        let variables = self.variables;
        let places = |list: &Element| -> Result<Vec<usize>> {
            let unknown = |name| list.error(format!("no variable is named {name:?}"));
            let names = list.text.split_whitespace().filter(|&name| name != "null");
            names.map(|name| variables.find(name).ok_or_else(|| unknown(name))).collect()
        };
        let is_reward = element.name == "Func";
        let parents = places(element.child("Parent")?)?;
        let own = if is_reward { Vec::new() } else { places(element.child("Var")?)? };
        let all = [&parents[..], &own].concat();
        if (1..all.len()).any(|k| all[..k].contains(&all[k])) || own.is_empty() != is_reward {
            return Err(element.error("<Var> needs a variable, and none may be named twice"));
        }
        let parameter = element.child("Parameter")?;
        if let Some(kind) = parameter.attribute("type").filter(|&kind| kind != "TBL") {
            let error = parameter.error(format!("parameters of type {kind:?} are not read"));
            return Err(
                error.help("write each decision diagram (DD) as a table, with type=\"TBL\"")
            );
        }
        self.count(variables.count(&all))?;
        let (mut cells, width) = (vec![0.0; variables.count(&all)], variables.count(&own));
        for entry in parameter.children("Entry") {
            let numbers = entry.child(if is_reward { "ValueTable" } else { "ProbTable" })?;
            self.write(entry.child("Instance")?, numbers, (&all, width), &mut cells)?;
        }
        let rows =
            cells.chunks(width).map(|row| row.iter().copied().enumerate().filter(|e| e.1 != 0.0));
        Ok(Factor { variables, element, parents, own, rows: Sparse::from_rows(width, rows) })
    }

    /// Writes an entry: `*` gives every value the same number, and each `-` runs through them.
    fn write(
        &mut self,
        instance: &Element,
        numbers: &Element,
        (all, width): (&[usize], usize),
        cells: &mut [f64],
    ) -> Result<()> {
        let words: Vec<_> = instance.text.split_whitespace().collect();
        if words.len() != all.len() {
            let (found, wanted) = (words.len(), all.len());
            let error = instance.error(format!("<Instance> has {found} values, not {wanted}"));
            return Err(error.help("give one for each parent, and then one for the variable"));
        }
        // Each free variable's size, and its strides among the cells and among the numbers.
        let (mut free, mut first, mut stride, mut listed) = (Vec::new(), 0, 1, 1);
        for (&word, &place) in words.iter().zip(all).rev() {
            let variable = self.variables.get(place);
            let size = variable.values.len();
            match (word, variable.values.id(word)) {
                ("*", _) => free.push((size, stride, 0)),
                ("-", _) => {
                    free.push((size, stride, listed));
                    listed *= size;
                }
                (_, Some(value)) => first += stride * value as usize,
                _ => return Err(instance.error(format!("{} has no value {word:?}", variable.name))),
            }
            stride *= size;
        }
        let count: usize = free.iter().map(|own| own.0).product();
        self.count(count)?;
        let list = list(numbers, listed, width)?;
        for mut index in 0..count {
            let (mut cell, mut number) = (first, 0);
            for &(size, among_cells, among_numbers) in &free {
                cell += index % size * among_cells;
                number += index % size * among_numbers;
                index /= size;
            }
            cells[cell] = list[number];
        }
        Ok(())
    }
}

/// The `count` numbers of an entry, in a table whose rows have `width` cells.
fn list(element: &Element, count: usize, width: usize) -> Result<Vec<f64>> {
    let is_probability = element.name == "ProbTable";
    match element.text.trim() {
        "uniform" if is_probability => return Ok(vec![1.0 / width as f64; count]),
        "identity" if is_probability && Some(count) == width.checked_mul(width) => {
            return Ok((0..count).map(|k| f64::from(k / width == k % width)).collect());
        }
        "identity" => {
            return Err(
                element.error("identity needs a - for the variable, and one for its parent")
            );
        }
        _ => {}
    }
    let number = |word: &str| match word.parse::<f64>() {
        Ok(number) if is_probability && number < 0.0 => {
            Err(element.error("a probability is negative"))
        }
        Ok(number) if number.is_finite() => Ok(number),
        _ => Err(element.error(format!("expected a number, found {word:.40?}"))),
    };
    let list = element.text.split_whitespace().map(number).collect::<Result<Vec<_>>>()?;
    match list.len() {
        found if found == count => Ok(list),
        found => Err(element
            .error(format!("the table has {found} numbers, and its <Instance> needs {count}"))),
    }
}

/// The joint distribution of the variables of one role: tables in which parents come first.
pub(super) struct Product<'a> {
    variables: &'a Variables,
    tables: Vec<Factor<'a>>,
}

impl<'a> Product<'a> {
    pub fn new(
        mut left: Vec<Factor<'a>>,
        variables: &'a Variables,
        role: VariableRole,
        given: &[VariableRole],
    ) -> Result<Self> {
        let mut is_known: Vec<_> =
            (0..variables.len()).map(|at| given.contains(&variables.get(at).role)).collect();
        let mut tables = Vec::new();
        while !left.is_empty() {
            let Some(next) = left.iter().position(|own| own.parents.iter().all(|&at| is_known[at]))
            else {
                return Err(left[0]
                    .element
                    .error("a parent is not known here, or depends on its child"));
            };
            let table = left.remove(next);
            for &at in &table.own {
                if variables.get(at).role != role || std::mem::replace(&mut is_known[at], true) {
                    let name = &variables.get(at).name;
                    return Err(table
                        .element
                        .error(format!("{name} belongs elsewhere, or has two tables")));
                }
            }
            tables.push(table);
        }
        match variables.of(role).into_iter().find(|&at| !is_known[at]) {
            Some(at) => Err(Error::input(format!("{} has no <CondProb>", variables.get(at).name))),
            None => Ok(Self { variables, tables }),
        }
    }

    /// The probability of each joint value of `columns`, given the parents among `values`.
    pub fn row(&self, values: &mut [usize], columns: &[usize]) -> Result<Vec<(usize, f64)>> {
        let mut row = Vec::new();
        self.expand(0, 1.0, values, columns, &mut row)?;
        row.sort_unstable_by_key(|entry| entry.0);
        // Each table may be off by the tolerance, and their product by more.
        let total: f64 = row.iter().map(|entry| entry.1).sum();
        if (total - 1.0).abs() > ROW_SUM_TOLERANCE {
            row.iter_mut().for_each(|entry| entry.1 /= total);
        }
        Ok(row)
    }

    fn expand(
        &self,
        depth: usize,
        probability: f64,
        values: &mut [usize],
        columns: &[usize],
        row: &mut Vec<(usize, f64)>,
    ) -> Result<()> {
        let Some(table) = self.tables.get(depth) else {
            row.extend(
                (probability > 0.0).then(|| (self.variables.index(columns, values), probability)),
            );
            return Ok(());
        };
        let entries = table.row(values);
        let total = entries.clone().fold(0.0, |total, entry| total + entry.1);
        if (total - 1.0).abs() > ROW_SUM_TOLERANCE {
            let parents = self.variables.spell(&table.parents, values);
            return Err(table
                .element
                .error(format!("the row for {parents} sums to {total:.6}, not 1")));
        }
        for (index, p) in entries {
            self.variables.assign(&table.own, index, values);
            self.expand(depth + 1, decimal_product(probability, p), values, columns, row)?;
        }
        Ok(())
    }
}

/// A product to 15 digits, so that one of short decimals is the decimal that exact ranks need.
fn decimal_product(a: f64, b: f64) -> f64 {
    let product = a * b;
    // Past 10²², a power of ten is itself rounded.
    if a == 1.0 || b == 1.0 || product < 1e-8 {
        return product;
    }
    let scale = 10f64.powi(14 - product.log10().floor() as i32);
    (product * scale).round() / scale
}
