//! What must hold of anything that a parser accepts.

use predstate::Model;
use predstate::data::{Column, Sheet, Step};
use predstate_formats::{Format, Reader};

/// Larger models are valid too, but would slow the search.
const MOST_OUTCOMES: usize = 1000;

/// Runs a model for a few steps, hidden and unseen ones among them. Each must give probabilities.
pub fn use_model(mut model: Model) {
    let shape = model.vocabulary().shape();
    if model.outcomes() > MOST_OUTCOMES {
        return;
    }
    let (mut state, mut next) = (model.start(), vec![0.0; model.outcomes()]);
    for turn in 0..8 {
        let action = (turn % shape.actions) as u32;
        model.distribution(&mut state, action, &mut next);
        assert!(next.iter().all(|p| (0.0..=1.0 + 1e-6).contains(p)), "{next:?}");
        let step = Step { action, symbol: (turn % (shape.symbols + 1)) as u32 };
        let learns = turn >= 5;
        let p =
            if learns { model.learn(&mut state, step) } else { model.advance(&mut state, step) };
        assert!(p.is_finite() && p >= 0.0, "{p}");
    }
}

/// Reads bytes as a log and as a table. A log may hold only symbols that it names.
pub fn read_data(bytes: &[u8], format: Format) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let reader = Reader { format: Some(format), ..Reader::default() };
    if let Ok(log) = reader.log(&[&file]) {
        let is_named = |&s: &u32| (s as usize) < log.events.len() || s == predstate::data::MISSING;
        assert!(log.sequences.symbols().iter().all(is_named));
        assert_eq!(log.cases.len(), log.sequences.len());
    }
    if let Ok((sheet, _)) = reader.table(&[&file]) {
        assert!(sheet.columns.iter().all(|(_, column)| column.rows() == sheet.rows()));
    }
}

/// Reads lines of `date|time|zone|year` as one case's times, joined and apart. They must come out in order.
pub fn read_times(text: &str) {
    let cells = |at: usize| text.lines().map(move |line| line.split('|').nth(at).unwrap_or(""));
    let mut sheet = Sheet::default().with("event", Column::Text(cells(0).map(|_| "a").collect()));
    for (at, name) in ["date", "time", "tz", "year"].into_iter().enumerate() {
        sheet = sheet.with(name, Column::Text(cells(at).collect()));
    }
    for time in [None, Some("date"), Some("date+time"), Some("time+date")] {
        let (time, attributes) = (time.map(str::to_owned), vec!["all".into()]);
        let reader = Reader { time, attributes, ..Reader::default() };
        let Ok(log) = reader.log_from_sheet(&sheet) else { continue };
        let times = log.times.iter().flat_map(|times| &times.values);
        assert!(times.filter(|time| !time.is_nan()).is_sorted());
        let _ = reader.time(cells(0).next().unwrap_or_default(), &log);
    }
}
