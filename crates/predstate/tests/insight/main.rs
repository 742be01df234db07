//! Backtests, drift, clusters and overviews, on made-up processes whose truth is known.

mod backtest;
mod cluster;
mod drift;
mod overview;

use predstate::EventLog;
use predstate::data::{Column, TimeUnit, Times};
use predstate::random::stream;
use rand::RngExt;

const DAY: f64 = 86_400.0;

/// A help desk that opens tickets evenly over 300 days from the start of 1970.
#[derive(Clone, Copy)]
struct Desk {
    tickets: usize,
    /// The chance that a ticket waits again, by the day on which that is decided.
    waiting: fn(f64) -> f64,
    /// The mean days between events, by the day of the earlier one.
    pace: fn(f64) -> f64,
    /// The chance of a rejection in the south. In the north it is 0.1.
    south_rejects: f64,
}

impl Default for Desk {
    fn default() -> Self {
        Self { tickets: 2_000, waiting: |_| 0.2, pace: |_| 0.01, south_rejects: 0.1 }
    }
}

impl Desk {
    fn log(self, seed: u64) -> EventLog {
        let mut random = stream(seed, 0);
        let (mut cases, mut values, mut teams) = (Vec::new(), Vec::new(), Vec::new());
        for ticket in 0..self.tickets {
            let (mut day, mut events) = (300.0 * ticket as f64 / self.tickets as f64, vec!["open"]);
            let (team, rejects) =
                if random.random() { ("south", self.south_rejects) } else { ("north", 0.1) };
            values.push(day * DAY);
            while !matches!(events.last(), Some(&"reject" | &"resolve")) {
                day -= (self.pace)(day) * (1.0 - random.random::<f64>()).ln();
                values.push(day * DAY);
                events.push(match events.last() {
                    Some(&"assign") if random.random_bool((self.waiting)(day)) => "wait",
                    Some(&"assign") if random.random_bool(rejects) => "reject",
                    Some(&"assign") => "resolve",
                    _ => "assign",
                });
            }
            teams.resize(values.len(), team);
            cases.push(events);
        }
        let mut log = EventLog::from_cases(cases);
        log.times =
            Some(Times { values, offsets: Vec::new(), unit: TimeUnit::Dates, ambiguity: None });
        log.attributes.columns.push(("team".into(), Column::Text(teams.into_iter().collect())));
        log
    }
}

/// The cases that begin within some days.
fn begun(log: &EventLog, days: std::ops::Range<f64>) -> EventLog {
    let day = |case: usize| log.times.as_ref().unwrap().values[log.steps_of(case).start] / DAY;
    let cases = (0..log.cases.len()).filter(|&case| days.contains(&day(case)));
    log.prefixes(&cases.map(|case| (case, usize::MAX)).collect::<Vec<_>>())
}
