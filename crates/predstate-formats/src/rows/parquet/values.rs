//! The values of a Parquet column as text.

use std::fmt::Write;

use jiff::tz::TimeZone;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::errors::Result;
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use crate::cells;
use crate::rows::Row;
use crate::times::{DAY, Ticks};

const SECOND: i64 = 1_000_000_000;

/// What a column's stored numbers or bytes stand for.
enum Annotation {
    Plain,
    Unsigned,
    /// A whole number of this many decimal places.
    Decimal(usize),
    Date,
    Clock(Ticks),
    Timestamp(Ticks),
    Uuid,
    Half,
}

pub struct ColumnDecoder {
    column: ColumnDescPtr,
    annotation: Annotation,
}

impl ColumnDecoder {
    /// `zone` is the one that the column's times were shown in, if the file says.
    pub fn new(column: ColumnDescPtr, zone: Option<TimeZone>) -> Self {
        use ConvertedType as Old;
        let local = |nanoseconds| Ticks { nanoseconds, zone: None };
        let zoned = |nanoseconds| Ticks { nanoseconds, zone: zone.or(Some(TimeZone::UTC)) };
        let length = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        let annotation = match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(own)), _) if own.is_adjusted_to_u_t_c => {
                Annotation::Timestamp(zoned(length(&own.unit)))
            }
            (Some(LogicalType::Timestamp(own)), _) => {
                Annotation::Timestamp(local(length(&own.unit)))
            }
            (Some(LogicalType::Time(own)), _) => Annotation::Clock(local(length(&own.unit))),
            (Some(LogicalType::Uuid), _) => Annotation::Uuid,
            (Some(LogicalType::Float16), _) => Annotation::Half,
            (_, Old::TIMESTAMP_MILLIS) => Annotation::Timestamp(zoned(1_000_000)),
            (_, Old::TIMESTAMP_MICROS) => Annotation::Timestamp(zoned(1_000)),
            (_, Old::TIME_MILLIS) => Annotation::Clock(local(1_000_000)),
            (_, Old::TIME_MICROS) => Annotation::Clock(local(1_000)),
            (_, Old::DATE) => Annotation::Date,
            (_, Old::DECIMAL) => Annotation::Decimal(column.type_scale().clamp(0, 100) as usize),
            (_, Old::UINT_32 | Old::UINT_64) => Annotation::Unsigned,
            _ if column.physical_type() == Type::INT96 => Annotation::Timestamp(local(1)),
            _ => Annotation::Plain,
        };
        Self { column, annotation }
    }

    /// Whether it has one value a row, of a kind that text can hold.
    pub fn is_plain(&self) -> bool {
        self.column.max_rep_level() == 0 && self.column.converted_type() != ConvertedType::INTERVAL
    }

    /// Replaces `cells` with the column's next ones, at most `count`.
    pub fn read(&self, reader: &mut ColumnReader, count: usize, cells: &mut Row) -> Result<()> {
        let unsigned = matches!(self.annotation, Annotation::Unsigned);
        let float = |is_nan: bool, value: &dyn std::fmt::Display, out: &mut String| {
            let _ = if is_nan { Ok(()) } else { write!(out, "{value}") };
        };
        match reader {
            ColumnReader::BoolColumnReader(own) => self.batch(own, count, cells, |&flag, out| {
                out.push_str(if flag { "true" } else { "false" })
            }),
            ColumnReader::Int32ColumnReader(own) => self.batch(own, count, cells, |&value, out| {
                self.whole(if unsigned { value.cast_unsigned().into() } else { value.into() }, out);
            }),
            ColumnReader::Int64ColumnReader(own) => self.batch(own, count, cells, |&value, out| {
                self.whole(if unsigned { value.cast_unsigned().into() } else { value.into() }, out);
            }),
            ColumnReader::Int96ColumnReader(own) => {
                self.batch(own, count, cells, |value, out| self.whole(nanoseconds(value), out))
            }
            ColumnReader::FloatColumnReader(own) => {
                self.batch(own, count, cells, |value, out| float(value.is_nan(), value, out))
            }
            ColumnReader::DoubleColumnReader(own) => {
                self.batch(own, count, cells, |value, out| float(value.is_nan(), value, out))
            }
            ColumnReader::ByteArrayColumnReader(own) => {
                self.batch(own, count, cells, |value, out| self.bytes(value, out))
            }
            ColumnReader::FixedLenByteArrayColumnReader(own) => {
                self.batch(own, count, cells, |value, out| self.bytes(value, out))
            }
        }
    }

    fn batch<T: DataType>(
        &self,
        reader: &mut ColumnReaderImpl<T>,
        count: usize,
        cells: &mut Row,
        spell: impl Fn(&T::T, &mut String),
    ) -> Result<()> {
        let (mut levels, mut values, mut text) = (Vec::new(), Vec::new(), String::new());
        let (rows, ..) = reader.read_records(count, Some(&mut levels), None, &mut values)?;
        let mut values = values.iter();
        cells.clear();
        for row in 0..rows {
            text.clear();
            if levels.get(row).is_none_or(|&level| level == self.column.max_def_level()) {
                values.next().into_iter().for_each(|value| spell(value, &mut text));
            }
            cells.push_field(&text);
        }
        Ok(())
    }

    fn whole(&self, value: i128, out: &mut String) {
        match &self.annotation {
            Annotation::Timestamp(ticks) => ticks.spell(value, out),
            Annotation::Date => {
                Ticks { nanoseconds: DAY * SECOND, zone: None }.spell(value, out);
                out.truncate(out.find('T').unwrap_or(out.len()));
            }
            Annotation::Clock(ticks) => {
                ticks.spell(value, out);
                out.drain(..out.find('T').map_or(0, |at| at + 1));
            }
            &Annotation::Decimal(places @ 1..) => {
                let sign = if value < 0 { "-" } else { "" };
                let mut digits = format!("{sign}{:01$}", value.unsigned_abs(), places + 1);
                digits.insert(digits.len() - places, '.');
                out.push_str(&cells::plain(&digits));
            }
            _ => out.push_str(itoa::Buffer::new().format(value)),
        }
    }

    /// Bytes that are no text are written in hexadecimal, so that binary ids stay apart.
    fn bytes(&self, value: &ByteArray, out: &mut String) {
        let bytes = value.data();
        match (&self.annotation, str::from_utf8(bytes)) {
            (Annotation::Plain, Ok(text)) => return out.push_str(text),
            (Annotation::Decimal(_), _) => {
                let sign = -i128::from(bytes.first().is_some_and(|&byte| byte >= 0x80));
                let append = |sum: i128, &byte: &u8| Some(sum.checked_mul(256)? | i128::from(byte));
                if let Some(whole) = bytes.iter().try_fold(sign, append) {
                    return self.whole(whole, out);
                }
            }
            (Annotation::Half, _) => {
                if let Ok(Field::Float16(half)) =
                    Field::convert_byte_array(&self.column, value.clone())
                {
                    return out.extend((!half.is_nan()).then(|| half.to_string()));
                }
            }
            _ => {}
        }
        for (at, byte) in bytes.iter().enumerate() {
            let starts_group = matches!((&self.annotation, at), (Annotation::Uuid, 4 | 6 | 8 | 10));
            let _ = write!(out, "{}{byte:02x}", if starts_group { "-" } else { "" });
        }
    }
}

/// INT96 holds the nanoseconds of a day, and then its Julian number.
fn nanoseconds(time: &Int96) -> i128 {
    const JULIAN_1970: i128 = 2_440_588;
    let [low, high, day] = [0, 1, 2].map(|at| i128::from(time.data()[at]));
    (day - JULIAN_1970) * i128::from(DAY * SECOND) + (high << 32 | low)
}
