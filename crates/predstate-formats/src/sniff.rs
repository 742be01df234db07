//! Settles a file's format: by the flags, by its name, or by how it starts.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, Cursor, Read};
use std::path::Path;

use predstate::{Error, Result, hint};

use crate::cells::quoted;
use crate::columns::roles_named;
use crate::limits::LINE_BYTES;
use crate::rows::{self, Purpose};
use crate::source::{self, Bytes};
use crate::times::is_date;
use crate::{Format, Reader};

/// What people put between the events of a case, other than spaces.
const MARKS: [&str; 8] = ["->", "=>", ">", "→", ",", ";", "|", " - "];

impl Reader {
    /// Opens a file, and settles its format.
    pub(crate) fn open_file(
        &self,
        path: &Path,
        purpose: Purpose,
        notes: &mut Vec<String>,
    ) -> Result<(Format, Bytes)> {
        if path.is_dir() {
            return Err(Error::input("this is a folder")
                .help("name the files in it, as in folder/*.parquet"));
        }
        let mut bytes = source::open(path)?;
        let named = Format::of_name(path);
        let given = self.format.filter(|&format| format != Format::Wide);
        let kept = self.kept_format(named).filter(|_| self.format.is_none());
        // Raw bytes may look like anything, so for them only the name can say gzip.
        let named_gzip = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz"));
        if given.or(kept) != Some(Format::Bytes) || named_gzip {
            bytes = source::unpack(bytes)?;
        }
        if given.or(kept).is_none_or(Format::has_rows) {
            refuse_foreign(path, bytes.fill_buf()?)?;
        }
        if let Some(format) = given.or(named.filter(|&own| own != Format::Lines && kept.is_none()))
        {
            return Ok((format, bytes));
        }
        let signed = Format::of_signature(bytes.fill_buf()?).filter(|_| named.is_none());
        let text = self.decoded(bytes.buffer());
        let lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
        let lines: Vec<_> = lines.take(rows::HEADER_DEPTH).collect();
        let roles = |line: &&str| {
            let cells = line.split(rows::SEPARATORS.map(char::from));
            roles_named(self, cells.map(|cell| cell.trim_matches('"')))
        };
        let first = lines.first().copied().unwrap_or_default();
        let is_other = roles(&first) > 1 || matches!(signed, Some(Format::Parquet | Format::Xlsx));
        if let Some(format) =
            kept.filter(|_| !is_other || named.is_some_and(|own| own != Format::Lines))
        {
            return Ok((format, bytes));
        }
        let is_named_log =
            path.file_name().is_some_and(|name| name.to_string_lossy().contains(".log"));
        let is_split = self.given_or_kept(&self.split, "split").is_some();
        let format = match signed {
            Some(format) => format,
            None if purpose == Purpose::Table || self.names_a_column() => Format::Csv,
            None if lines.iter().any(|line| roles(line) > 1) => Format::Csv,
            None if roles_named(self, first.split(' ').map(|cell| cell.trim_matches('"'))) > 1
                && is_table(&lines) =>
            {
                Format::Csv
            }
            None if named.is_none() && roles(&first) > 0 => Format::Csv,
            None if is_raw_log(&lines) || (is_named_log && are_messages(&lines)) => {
                return Err(raw_log(first));
            }
            None if named.is_none() && !is_split && first.contains([',', ';']) => Format::Csv,
            None => Format::Lines,
        };
        let is_by_words = format == Format::Lines
            && !is_split
            && self.separator.is_none()
            && self.split.is_none();
        if let Some(mark) = MARKS.iter().find(|mark| is_by_words && separates(mark, &lines)) {
            let error = Error::input(format!("{} seems to stand between the events", quoted(mark)));
            return Err(error
                .help(hint!("say {split={}}, or {format=lines} if every word is an event", mark)));
        }
        if named != Some(format) && (format != Format::Csv || named.is_some()) {
            notes.push(self.spell(hint!(
                "read {} as {}; {format} says otherwise",
                source::name(path),
                format
            )));
        }
        Ok((format, bytes))
    }

    fn decoded(&self, head: &[u8]) -> String {
        let mut text = Vec::new();
        // The head may stop inside a character. A real fault is reported when the file is read.
        let _ = (self.text(source::buffered(Cursor::new(head.to_vec())), LINE_BYTES))
            .map(|mut decoded| decoded.read_to_end(&mut text));
        String::from_utf8_lossy(&text).into_owned()
    }
}

/// Whether lines are a program's messages: the first, and a fair share, hold a time and words.
/// The rest may be stack traces.
fn is_raw_log(lines: &[&str]) -> bool {
    const LINES_FOR_A_TIME: usize = 4;
    /// A time stands this near the start of its line, even in a web server's log.
    const LEADING_BYTES: usize = 80;
    fn leading(line: &str) -> impl Iterator<Item = &str> {
        line.split_whitespace().take(3).map(|word| word.trim_matches(['[', ']', ',', ':']))
    }
    let has_time = |line: &str| {
        let is_clock = |text: &[u8]| {
            matches!(text, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5'])
        };
        line.as_bytes().windows(6).take(LEADING_BYTES).any(is_clock)
            || leading(line).any(|word| is_date(word) && word.parse::<u64>().is_err())
    };
    // Epoch numbers, packed dates and uptimes are long numbers that rise from line to line.
    let count = |line: &&str| {
        leading(line).filter(|word| word.len() >= 6).filter_map(|word| word.parse().ok()).collect()
    };
    let counts: Vec<Vec<f64>> = lines.iter().map(count).collect();
    let steps = |order| {
        counts.windows(2).filter(|pair| pair[1].partial_cmp(&pair[0]) == Some(order)).count()
    };
    let is_counted = counts.iter().all(|own| !own.is_empty())
        && steps(std::cmp::Ordering::Greater) > 4 * (1 + steps(std::cmp::Ordering::Less));
    let is_message = |line: &&&str| {
        (is_counted || has_time(line))
            && line.contains(char::is_alphabetic)
            && line.contains([' ', '\t'])
    };
    // A header of cells has no time, and as many separators as the rows below it.
    let is_header = |line: &&str| !has_time(line) && line.contains([',', ';']);
    !lines.first().is_none_or(is_header)
        && LINES_FOR_A_TIME * lines.iter().filter(is_message).count() > lines.len()
}

/// Whether most lines are words around a number that no other line has.
fn are_messages(lines: &[&str]) -> bool {
    /// In fewer lines, any event may come only once.
    const FEWEST: usize = 20;
    let mut counts = BTreeMap::new();
    lines
        .iter()
        .flat_map(|line| line.split_whitespace())
        .for_each(|word| *counts.entry(word).or_insert(0) += 1);
    let is_message = |line: &&&str| {
        let mut words = line.split_whitespace();
        words.clone().filter(|word| word.chars().all(char::is_alphabetic)).count() >= 2
            && words.any(|word| counts[word] == 1 && word.contains(|c: char| c.is_ascii_digit()))
    };
    lines.len() >= FEWEST && 2 * lines.iter().filter(is_message).count() > lines.len()
}

/// Whether the words of the first line are names, which no later line has.
fn is_table(lines: &[&str]) -> bool {
    let words = || lines[1..].iter().flat_map(|line| line.split(' '));
    lines.len() > 1 && lines[0].split(' ').all(|name| words().all(|word| word != name))
}

/// Names a kind of file that is not read, which would otherwise be taken for bad text.
fn refuse_foreign(path: &Path, head: &[u8]) -> Result<()> {
    const UNPACK: &str = "unpack it, or pack it with gzip";
    const EXPORT: &str = "save it as .xlsx or .csv";
    let named = |end: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(end));
    let (kind, help) = match head {
        [b'P', b'K', 3, 4, ..] if named("zip") => ("a zip archive", UNPACK),
        [b'P', b'K', 3, 4, ..] if named("ods") || named("xlsb") => {
            ("another kind of workbook", EXPORT)
        }
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => ("packed with bzip2", UNPACK),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => ("packed with xz", UNPACK),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("packed with zstd", UNPACK),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => ("an old workbook, or one with a password", EXPORT),
        _ if head.starts_with(b"SQLite format 3\0") => {
            ("a database", "export a table of it as CSV")
        }
        _ if [&b"<html"[..], b"<!doctype html", b"<table"]
            .iter()
            .any(|tag| head.get(..tag.len()).is_some_and(|own| own.eq_ignore_ascii_case(tag))) =>
        {
            (
                "a web page",
                "if it shows a table, save that as .xlsx or .csv; else download the file again",
            )
        }
        _ => return Ok(()),
    };
    Err(Error::input(format!("this is {kind}")).help(help))
}

fn raw_log(line: &str) -> Error {
    Error::input(format!("this is a raw text log, with lines such as {}", quoted(line))).help(hint!(
        "parse it into CSV with the columns case, event and time, where the event is a message's \
         kind without its ids and numbers; or say {format=lines} if each line is a case"
    ))
}

/// Whether most lines are cut at a mark: it is every second word, or what it parts recurs.
fn separates(mark: &str, lines: &[&str]) -> bool {
    let marked: Vec<_> = lines.iter().filter(|line| line.contains(mark)).collect();
    let alternates =
        |line: &&&str| line.split_whitespace().skip(1).step_by(2).all(|word| word == mark.trim());
    let parts = || marked.iter().flat_map(|line| line.split(mark)).map(str::trim);
    let is_inside = !parts().any(str::is_empty);
    let recurs = 2 * parts().collect::<BTreeSet<_>>().len() <= parts().count();
    2 * marked.len() > lines.len() && is_inside && (recurs || marked.iter().all(alternates))
}
