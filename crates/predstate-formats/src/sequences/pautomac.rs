//! The counts of sequences and of symbols, then a line for each sequence: its length and symbols.

use predstate::limits::ALPHABET;
use predstate::{Error, Result, hint};

use crate::cells::quoted;
use crate::log::LogBuilder;
use crate::source::Lines;

pub fn read(mut lines: Lines, log: &mut LogBuilder) -> Result<()> {
    if !lines.advance()? {
        return Ok(());
    }
    let (promised, size) = counts(lines.line()).map_err(|error| error.at(lines.place()))?;
    let symbols = log.declare((0..size).map(|symbol| symbol.to_string()))?;
    let mut found = 0;
    while lines.advance()? {
        sequence(lines.line(), &symbols, log).map_err(|error| error.at(lines.place()))?;
        found += 1;
    }
    if found != promised {
        let message = format!("the first line promises {promised} sequences, but {found} follow");
        return Err(Error::input(message).help("correct the count, if the file is whole"));
    }
    Ok(())
}

fn counts(line: &str) -> Result<(usize, usize)> {
    let numbers = numbers(line).take(3).collect::<Result<Vec<_>>>()?;
    let [sequences, symbols @ (1..)] = numbers[..] else {
        let error = Error::input("expected the number of sequences and the number of symbols");
        return Err(error.help(hint!("check {format}")));
    };
    ALPHABET.check(symbols)?;
    Ok((sequences, symbols))
}

fn sequence(line: &str, symbols: &[u32], log: &mut LogBuilder) -> Result<()> {
    let mut numbers = numbers(line);
    let promised = numbers.next().unwrap_or(Ok(0))?;
    let (case, mut found) = (log.new_case(""), 0);
    for number in numbers {
        let number = number?;
        let symbol = symbols.get(number).ok_or_else(|| {
            Error::input(format!("the symbol {number} is not below {}", symbols.len()))
                .help("correct the number of symbols on the first line")
        })?;
        log.push(case, *symbol)?;
        found += 1;
    }
    if found != promised {
        let error = Error::input(format!("the length is {promised}, but {found} symbols follow"));
        return Err(error.help("a line is a length, and then that many symbols"));
    }
    Ok(())
}

fn numbers(line: &str) -> impl Iterator<Item = Result<usize>> {
    line.split_whitespace().map(|word| {
        let error = || Error::input(format!("{} is not a whole number", quoted(word)));
        word.parse().map_err(|_| error().help(hint!("check {format}")))
    })
}
