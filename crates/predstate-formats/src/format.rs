//! The formats, and how a file shows which it is in.

use std::path::Path;

/// How a file is laid out.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    /// A header, then an event a row.
    #[default]
    Csv,
    /// A sequence a line, events between spaces.
    Lines,
    /// A sequence a line, an event a character.
    Chars,
    /// A sequence a file, an event a byte.
    Bytes,
    /// The counts of sequences and symbols, then each sequence after its length.
    Pautomac,
    /// The XML event logs of process mining.
    Xes,
    /// Biological sequences, each after a `>` line.
    Fasta,
    /// A header, then a sequence a row.
    Wide,
    /// A JSON object or list a line, or one list of those.
    Jsonl,
    /// Apache Parquet.
    Parquet,
    /// An Excel workbook.
    Xlsx,
}

impl Format {
    /// The format that a file's name implies, in any letter case and before any `.gz`.
    pub fn of_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let name = name.strip_suffix(".gz").unwrap_or(&name);
        Some(match name.rsplit_once('.')?.1 {
            "csv" | "tsv" | "tab" | "psv" => Self::Csv,
            "txt" => Self::Lines,
            "xes" => Self::Xes,
            "fa" | "fasta" | "fna" | "faa" | "fas" => Self::Fasta,
            "jsonl" | "ndjson" | "json" => Self::Jsonl,
            "parquet" | "pq" => Self::Parquet,
            "xlsx" | "xlsm" => Self::Xlsx,
            _ if name.contains(".pautomac") => Self::Pautomac,
            _ => return None,
        })
    }

    /// The format that a file's first bytes announce.
    pub(crate) fn of_signature(head: &[u8]) -> Option<Self> {
        let head = head.strip_prefix(crate::source::UTF8_MARK).unwrap_or(head).trim_ascii_start();
        let signatures: [(&[u8], _); 11] = [
            (b"PAR1", Self::Parquet),
            (b"PK\x03\x04", Self::Xlsx),
            (b"<?xml", Self::Xes),
            (b"<log", Self::Xes),
            (b"{", Self::Jsonl),
            (b"[\"", Self::Jsonl),
            (b"[{", Self::Jsonl),
            (b"[[", Self::Jsonl),
            (b"[\n", Self::Jsonl),
            (b"[\r", Self::Jsonl),
            (b">", Self::Fasta),
        ];
        signatures.into_iter().find_map(|(start, format)| head.starts_with(start).then_some(format))
    }

    /// Whether it has a header and rows.
    pub(crate) fn has_rows(self) -> bool {
        !matches!(self, Self::Lines | Self::Chars | Self::Bytes | Self::Pautomac | Self::Fasta)
    }
}
