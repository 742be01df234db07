//! Apache Parquet. Only the columns in use are decoded.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use jiff::{SignedDuration, civil};
use parquet::basic::ConvertedType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::{Type, TypePtr};
use predstate::{Error, Result, hint};

use super::{Purpose, Row, Rows};
use crate::cells::quoted;
use crate::limits::{CELLS, check_expansion};
use crate::source::{Bytes, undecodable};

pub struct Parquet {
    content: bytes::Bytes,
    schema: TypePtr,
    header: Vec<String>,
    selected: Vec<usize>,
    /// Started at the first row, once the columns are known.
    rows: Option<RowIter<'static>>,
    count: usize,
}

impl Parquet {
    pub fn new(mut bytes: Bytes, purpose: Purpose) -> Result<Self> {
        let mut content = Vec::new();
        bytes.read_to_end(&mut content)?;
        let content = bytes::Bytes::from(content);
        let file = SerializedFileReader::new(content.clone()).map_err(damaged)?;
        let groups = file.metadata().row_groups();
        let chunks = groups.iter().flat_map(|group| group.columns());
        let claimed = chunks.map(|chunk| chunk.uncompressed_size().unsigned_abs());
        check_expansion(content.len() as u64, claimed.fold(0, u64::saturating_add))?;
        let rows = groups.iter().map(|group| group.num_rows().unsigned_abs() as usize);
        CELLS.check(rows.fold(0, usize::saturating_add))?;

        let schema = file.metadata().file_metadata().schema_descr().root_schema_ptr();
        let names = schema.get_fields().iter().map(|field| crate::cells::name(field.name()));
        let header: Vec<String> = names.map(Into::into).collect();
        // Until a log's columns are chosen, a nested one is no obstacle.
        let is_read = |&at: &usize| purpose == Purpose::Table || is_plain(&schema.get_fields()[at]);
        let selected = (0..header.len()).filter(is_read).collect();
        Ok(Self { content, schema, header, selected, rows: None, count: 0 })
    }

    fn start(&self) -> Result<RowIter<'static>> {
        let fields = self.selected.iter().map(|&at| Arc::clone(&self.schema.get_fields()[at]));
        let fields: Vec<_> = fields.collect();
        if let Some(field) = fields.iter().find(|field| !is_plain(field)) {
            let message = format!("the column {} holds no plain values", quoted(field.name()));
            return Err(Error::input(message).help("explode or flatten it, to one value a cell"));
        }
        let projection = Type::group_type_builder(self.schema.name()).with_fields(fields).build();
        let file = SerializedFileReader::new(self.content.clone()).map_err(damaged)?;
        let rows = RowIter::from_file_into(Box::new(file));
        rows.project(Some(projection.map_err(damaged)?)).map_err(damaged)
    }
}

impl Rows for Parquet {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn select(&mut self, columns: &[usize]) -> Result<()> {
        self.selected = columns.to_vec();
        self.rows = Some(self.start()?);
        (0..std::mem::take(&mut self.count)).try_for_each(|_| self.read(&mut Row::new()).map(drop))
    }

    fn read(&mut self, row: &mut Row) -> Result<bool> {
        if self.rows.is_none() {
            self.rows = Some(self.start()?);
        }
        // The decoder panics on some damaged pages.
        let next = std::panic::AssertUnwindSafe(|| self.rows.as_mut().and_then(Iterator::next));
        let next = std::panic::catch_unwind(next).map_err(|_| damaged("a page is broken"))?;
        let Some(fields) = next.transpose().map_err(damaged)? else { return Ok(false) };
        self.count += 1;
        row.clear();
        for (&at, (_, field)) in self.selected.iter().zip(fields.into_columns()) {
            (row.len()..at).for_each(|_| row.push_field(""));
            row.push_field(&text(field).map_err(|error| error.at(self.place()))?);
        }
        (row.len()..self.header.len()).for_each(|_| row.push_field(""));
        Ok(true)
    }

    fn place(&self) -> String {
        format!("row {}", self.count)
    }
}

/// The columns in which pandas says that it has written its index.
pub fn index_columns(path: &Path) -> Option<Vec<String>> {
    let file = SerializedFileReader::new(File::open(path).ok()?).ok()?;
    let pairs = file.metadata().file_metadata().key_value_metadata()?;
    let about = pairs.iter().find(|pair| pair.key == "pandas")?.value.as_deref()?;
    let about: serde_json::Value = serde_json::from_str(about).ok()?;
    let names = about["index_columns"].as_array()?.iter().filter_map(|name| name.as_str());
    Some(names.map(|name| crate::cells::name(name).into_owned()).collect())
}

fn is_plain(field: &TypePtr) -> bool {
    !field.is_group() && field.get_basic_info().converted_type() != ConvertedType::INTERVAL
}

fn text(field: Field) -> Result<String> {
    let since_1970 =
        |time| civil::date(1970, 1, 1).at(0, 0, 0, 0).checked_add(time).map_err(damaged);
    Ok(match field {
        Field::Null => String::new(),
        Field::Str(text) => text,
        Field::Bytes(bytes) => bytes.as_utf8().map_err(|_| undecodable())?.to_owned(),
        Field::Float(number) if number.is_nan() => String::new(),
        Field::Double(number) if number.is_nan() => String::new(),
        Field::Float(number) => number.to_string(),
        Field::Double(number) => number.to_string(),
        Field::Date(days) => {
            since_1970(SignedDuration::from_hours(24 * i64::from(days)))?.date().to_string()
        }
        Field::TimestampMillis(time) => since_1970(SignedDuration::from_millis(time))?.to_string(),
        Field::TimestampMicros(time) => since_1970(SignedDuration::from_micros(time))?.to_string(),
        other => other.to_string(),
    })
}

fn damaged(cause: impl Display) -> Error {
    Error::input(format!("this cannot be read as Parquet ({cause})"))
        .help(hint!("write it again, with snappy, gzip, zstd or lz4, or check {format}"))
}
