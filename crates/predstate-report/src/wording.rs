//! Numbers and names as a reader sees them.

/// A share in whole percent. Only certainty reads as 0% or 100%.
pub fn percent(share: f64) -> String {
    /// Sums of probabilities miss 1 by rounding.
    const CERTAIN: f64 = 1.0 - 1e-9;
    match share {
        _ if share > 0.0 && share < 0.005 => "<1%".into(),
        0.995..CERTAIN => ">99%".into(),
        _ => format!("{:.0}%", 100.0 * share),
    }
}

/// A probability as a percentage, or as "1 in N" when that would say too little.
pub fn chance(probability: f64) -> String {
    match probability {
        0.02.. => percent(probability),
        1e-9.. => format!("1 in {}", grouped(two_digits(probability.recip()))),
        _ if probability > 0.0 => "under 1 in a billion".into(),
        _ => "impossible".into(),
    }
}

fn two_digits(number: f64) -> f64 {
    let unit = 10f64.powf(number.log10().floor() - 1.0);
    (number / unit).round() * unit
}

/// A number to two decimals, or to two significant digits if it is small.
pub fn rounded(number: f64) -> String {
    let decimals = (1.0 - number.abs().log10().floor()).clamp(2.0, 9.0) as usize;
    let text = format!("{number:.decimals$}");
    text.trim_end_matches('0').trim_end_matches('.').replace('-', "−")
}

/// A whole number, with commas between its thousands.
pub fn grouped(number: f64) -> String {
    let mut text = format!("{:.0}", number.abs());
    for place in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(place, ',');
    }
    text
}

/// The same for a count.
pub fn count(count: usize) -> String {
    grouped(count as f64)
}

/// A name on one line of at most `most` characters. A long one loses its middle, since names
/// often differ only at one end.
pub fn clipped(name: &str, most: usize) -> String {
    let letters: Vec<char> = name.chars().flat_map(visible).collect();
    if letters.len() <= most {
        return letters.into_iter().collect();
    }
    let (head, tail) = (most - 1 - most / 3, letters.len() - most / 3);
    letters[..head].iter().chain(&['…']).chain(&letters[tail..]).collect()
}

/// A name for running text, where it may wrap.
pub fn name(name: &str) -> String {
    const LONGEST: usize = 80;
    match name {
        "" => "(empty)".into(),
        _ if name.trim_matches(' ').is_empty() => clipped(&name.replace(' ', "␣"), LONGEST),
        _ => clipped(name, LONGEST),
    }
}

fn visible(letter: char) -> Vec<char> {
    if letter.is_control() { letter.escape_debug().collect() } else { vec![letter] }
}

/// A count to two significant digits.
pub fn about(count: f64) -> String {
    grouped(if count > 0.0 { two_digits(count) } else { 0.0 })
}

/// A count and its noun: `1 case`, `4,580 cases`.
pub fn counted(count: f64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count.round() == 1.0 { "" } else { "s" })
}

/// A name in quotation marks, for a sentence.
pub fn quoted(text: &str) -> String {
    format!("“{}”", name(text))
}

/// A text with its first letter as a capital.
pub fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The day of a time as a log writes it, as in `4 Jul 2011`. A plain number stays as it is.
pub fn day(time: &str) -> String {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let spelled = || {
        let mut parts = time.split_once('T')?.0.rsplitn(3, '-');
        let mut number = || parts.next()?.parse::<usize>().ok();
        let (day, month) = (number()?, MONTHS.get(number()?.checked_sub(1)?)?);
        Some(format!("{day} {month} {}", parts.next()?))
    };
    spelled().unwrap_or_else(|| time.into())
}
