//! Biological sequences: a line `>name description`, then lines of letters.

use predstate::{Error, Result, hint};

use crate::log::LogBuilder;
use crate::source::Lines;

/// Lower case only marks repeats, so letters are read as capitals.
pub fn read(mut lines: Lines, log: &mut LogBuilder) -> Result<()> {
    let mut case = None;
    while lines.advance()? {
        let line = lines.line().trim();
        if let Some(title) = line.strip_prefix('>') {
            case = Some(log.new_case(title.split_whitespace().next().unwrap_or_default()));
        } else if !line.starts_with(';') {
            let case = case.ok_or_else(|| {
                let error = Error::input("letters come before any line that starts with >");
                error.at(lines.place()).help(hint!("for bare sequences, give {format=chars}"))
            })?;
            for letter in line.chars().filter(|letter| !letter.is_whitespace()) {
                let symbol = log.symbol(letter.to_ascii_uppercase().encode_utf8(&mut [0; 4]))?;
                log.push(case, symbol)?;
            }
        }
    }
    Ok(())
}
