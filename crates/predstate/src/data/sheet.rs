use serde::Serializer;

use super::Alphabet;

/// Cells of text, each distinct text stored once. An empty text is an empty cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts {
    /// The texts.
    pub names: Vec<String>,
    /// For each row, an index into `names`.
    pub codes: Vec<u32>,
}

impl Texts {
    /// The text in a row.
    #[inline]
    pub fn get(&self, row: usize) -> &str {
        &self.names[self.codes[row] as usize]
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let mut names = Alphabet::default();
        let codes = cells.into_iter().map(|cell| names.intern(cell.as_ref())).collect();
        Self { names: names.into_names(), codes }
    }
}

/// The cells of one column.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Text.
    Text(Texts),
    /// Whole numbers.
    Integer(Vec<i64>),
    /// Numbers; NaN is an empty cell.
    Number(Vec<f64>),
    /// True or false.
    Flag(Vec<bool>),
}

impl Column {
    /// The number of cells.
    pub fn rows(&self) -> usize {
        match self {
            Self::Text(cells) => cells.codes.len(),
            Self::Integer(cells) => cells.len(),
            Self::Number(cells) => cells.len(),
            Self::Flag(cells) => cells.len(),
        }
    }

    /// The cells of the given rows.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Text(Texts { names, codes }) => {
                Self::Text(Texts { names: names.clone(), codes: select(codes, rows) })
            }
            Self::Integer(cells) => Self::Integer(select(cells, rows)),
            Self::Number(cells) => Self::Number(select(cells, rows)),
            Self::Flag(cells) => Self::Flag(select(cells, rows)),
        }
    }
}

/// Named columns of one length: a table as it was read, or the rows of an answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    /// Each column with its name.
    pub columns: Vec<(String, Column)>,
}

impl Sheet {
    /// Adds a column on the right.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, column: Column) -> Self {
        self.columns.push((name.into(), column));
        self
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, column)| column.rows())
    }

    /// The first column of that name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find_map(|(known, column)| (known == name).then_some(column))
    }
}

/// Writes a weighted count as a whole number when it is one.
pub fn serialize_count<S: Serializer>(count: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    match *count as u64 {
        whole if whole as f64 == *count => serializer.serialize_u64(whole),
        _ => serializer.serialize_f64(*count),
    }
}

/// The cells at the given places; none if there are no cells.
pub(super) fn select<T: Clone>(cells: &[T], places: &[usize]) -> Vec<T> {
    places.iter().filter_map(|&place| cells.get(place).cloned()).collect()
}
