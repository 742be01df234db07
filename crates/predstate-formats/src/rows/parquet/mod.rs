//! Apache Parquet. Only the columns in use are decoded, a batch of rows at a time.

mod values;

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::column::reader::ColumnReader;
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use predstate::{Error, Result, hint};
use serde_json::Value;

use super::{Purpose, Row, Rows};
use crate::cells::{self, quoted};
use crate::limits::{CELLS, check_expansion};
use crate::source::Bytes;
use crate::times::time_zone;
use values::ColumnDecoder;

const BATCH_ROWS: usize = 1024;

pub struct Parquet {
    file: SerializedFileReader<bytes::Bytes>,
    header: Vec<String>,
    decoders: Vec<ColumnDecoder>,
    /// The columns to decode, and a reader of each in the current group of rows.
    selected: Vec<usize>,
    readers: Vec<(usize, ColumnReader)>,
    next_group: usize,
    /// The current batch of each column; empty for one that is not decoded.
    batches: Vec<Row>,
    /// The rows of the batch that are still to give.
    left: std::ops::Range<usize>,
    count: usize,
}

impl Parquet {
    pub fn new(mut bytes: Bytes, purpose: Purpose) -> Result<Self> {
        let mut content = Vec::new();
        bytes.read_to_end(&mut content)?;
        let size = content.len() as u64;
        let file = SerializedFileReader::new(bytes::Bytes::from(content)).map_err(damaged)?;
        let groups = file.metadata().row_groups();
        let chunks = groups.iter().flat_map(|group| group.columns());
        let claimed = chunks.map(|chunk| chunk.uncompressed_size().unsigned_abs());
        check_expansion(size, claimed.fold(0, u64::saturating_add))?;
        let rows = groups.iter().map(|group| group.num_rows().unsigned_abs() as usize);
        CELLS.check(rows.fold(0, usize::saturating_add))?;

        let about = file.metadata().file_metadata();
        let pandas = pandas_metadata(about).unwrap_or_default();
        let (mut header, mut decoders) = (Vec::new(), Vec::new());
        for column in about.schema_descr().columns() {
            // The fields of a struct are `outer.inner`, as in JSON. A list goes by its own name.
            let path = column.path();
            let name =
                if column.max_rep_level() == 0 { path.string() } else { path.parts()[0].clone() };
            let described = pandas["columns"]
                .as_array()
                .into_iter()
                .flatten()
                .find(|own| own["field_name"] == *name);
            let zone = described.and_then(|own| time_zone(own["metadata"]["timezone"].as_str()?));
            header.push(cells::name(&name).into_owned());
            decoders.push(ColumnDecoder::new(column.clone(), zone));
        }
        // Until a log's columns are chosen, a list among them is no obstacle.
        let is_read = |&at: &usize| purpose == Purpose::Table || decoders[at].is_plain();
        let selected: Vec<_> = (0..decoders.len()).filter(is_read).collect();
        let batches = vec![Row::new(); decoders.len()];
        let mut own = Self {
            file,
            header,
            decoders,
            selected: vec![],
            readers: vec![],
            next_group: 0,
            batches,
            left: 0..0,
            count: 0,
        };
        own.choose(selected)?;
        Ok(own)
    }

    fn choose(&mut self, columns: Vec<usize>) -> Result<()> {
        if let Some(&at) = columns.iter().find(|&&at| !self.decoders[at].is_plain()) {
            let message = format!("the column {} holds no plain values", quoted(&self.header[at]));
            return Err(Error::input(message).help("explode or flatten it, to one value a cell"));
        }
        self.readers.retain(|(at, _)| columns.contains(at));
        self.selected = columns;
        Ok(())
    }

    /// Decodes the next batch, and gives its number of rows: 0 at the end.
    fn decode(&mut self) -> Result<usize> {
        loop {
            self.batches.iter_mut().for_each(Row::clear);
            for (at, reader) in &mut self.readers {
                self.decoders[*at]
                    .read(reader, BATCH_ROWS, &mut self.batches[*at])
                    .map_err(damaged)?;
            }
            let mut lengths = self.readers.iter().map(|(at, _)| self.batches[*at].len());
            let rows = lengths.next().unwrap_or(0);
            if lengths.any(|length| length != rows) {
                return Err(damaged("its columns differ in length"));
            }
            if rows > 0 || self.next_group == self.file.num_row_groups() {
                return Ok(rows);
            }
            let group = self.file.get_row_group(self.next_group).map_err(damaged)?;
            let open = |&at: &usize| Ok((at, group.get_column_reader(at).map_err(damaged)?));
            self.readers = self.selected.iter().map(open).collect::<Result<_>>()?;
            self.next_group += 1;
        }
    }
}

impl Rows for Parquet {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn select(&mut self, columns: &[usize]) -> Result<()> {
        self.choose(columns.to_vec())
    }

    fn is_readable(&self, column: usize) -> bool {
        self.decoders[column].is_plain()
    }

    fn read(&mut self, row: &mut Row) -> Result<bool> {
        if self.left.is_empty() {
            // The decoder panics on some damaged pages.
            let decoded = catch_unwind(AssertUnwindSafe(|| self.decode()));
            self.left = 0..decoded.map_err(|_| damaged("a page is broken"))??;
        }
        let Some(at) = self.left.next() else { return Ok(false) };
        self.count += 1;
        row.clear();
        row.extend(self.batches.iter().map(|batch| batch.get(at).unwrap_or_default()));
        Ok(true)
    }

    fn place(&self) -> String {
        format!("row {}", self.count)
    }
}

fn pandas_metadata(about: &FileMetaData) -> Option<Value> {
    let pair = about.key_value_metadata()?.iter().find(|pair| pair.key == "pandas")?;
    serde_json::from_str(pair.value.as_deref()?).ok()
}

/// The columns in which pandas says that it has written its index.
pub fn index_columns(path: &Path) -> Option<Vec<String>> {
    let file = SerializedFileReader::new(File::open(path).ok()?).ok()?;
    let pandas = pandas_metadata(file.metadata().file_metadata())?;
    let names = pandas["index_columns"].as_array()?.iter().filter_map(Value::as_str);
    Some(names.map(|name| cells::name(name).into_owned()).collect())
}

fn damaged(cause: impl Display) -> Error {
    Error::input(format!("this cannot be read as Parquet ({cause})"))
        .help(hint!("write it again, with snappy, gzip, brotli, zstd or lz4, or check {format}"))
}
