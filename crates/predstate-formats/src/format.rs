//! The formats, and how a file shows which it is in.

use std::path::Path;

predstate::named_choices! {
    /// How a file is laid out.
    Format {
        /// A header, then an event a row.
        #[default]
        Csv = "csv",
        /// A sequence a line, events between spaces.
        Lines = "lines",
        /// A sequence a line, an event a character.
        Chars = "chars",
        /// A sequence a file, an event a byte.
        Bytes = "bytes",
        /// The counts of sequences and symbols, then each sequence after its length.
        Pautomac = "pautomac",
        /// The XML event logs of process mining.
        Xes = "xes",
        /// Biological sequences, each after a `>` line.
        Fasta = "fasta",
        /// A header, then a sequence a row.
        Wide = "wide",
        /// A JSON object or list a line.
        Jsonl = "jsonl",
        /// Apache Parquet.
        Parquet = "parquet",
        /// An Excel workbook.
        Xlsx = "xlsx",
    }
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
            "jsonl" | "ndjson" => Self::Jsonl,
            "parquet" | "pq" => Self::Parquet,
            "xlsx" | "xlsm" => Self::Xlsx,
            _ if name.contains(".pautomac") => Self::Pautomac,
            _ => return None,
        })
    }

    /// The format that a file's first bytes announce.
    pub(crate) fn of_signature(head: &[u8]) -> Option<Self> {
        let head = head.strip_prefix(crate::source::UTF8_MARK).unwrap_or(head).trim_ascii_start();
        let signatures: [(&[u8], _); 7] = [
            (b"PAR1", Self::Parquet),
            (b"PK\x03\x04", Self::Xlsx),
            (b"<?xml", Self::Xes),
            (b"<log", Self::Xes),
            (b"{", Self::Jsonl),
            (b"[\"", Self::Jsonl),
            (b">", Self::Fasta),
        ];
        signatures.into_iter().find_map(|(start, format)| head.starts_with(start).then_some(format))
    }

    /// Whether it has a header and rows.
    pub(crate) fn has_rows(self) -> bool {
        !matches!(self, Self::Lines | Self::Chars | Self::Bytes | Self::Pautomac | Self::Fasta)
    }
}
