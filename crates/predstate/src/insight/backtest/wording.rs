//! A backtest as text and as rows.

use std::fmt;

use super::{Backtest, Judged, Judgement};
use crate::data::{Column, Sheet};
use crate::wording::counted;

/// One figure of the model, beside the baseline's.
struct Figure {
    /// As in the JSON, with `.` between levels.
    key: String,
    caption: String,
    notation: Phrasing,
    predictions: f64,
    model: f64,
    baseline: f64,
}

#[derive(Clone, Copy)]
enum Phrasing {
    Share,
    Loss,
    Duration,
}

impl<Score> Judged<Score> {
    fn figure(
        &self,
        key: &str,
        caption: &str,
        notation: Phrasing,
        value: fn(&Score) -> f64,
    ) -> Figure {
        let (model, baseline) = (value(&self.model), value(&self.baseline));
        let (key, caption) = (key.into(), caption.into());
        Figure { key, caption, notation, predictions: self.predictions, model, baseline }
    }
}

impl Judgement {
    fn figures(&self) -> Vec<Figure> {
        let next = &self.next_event;
        let mut figures = vec![
            next.figure("accuracy", "Next event: first guess right", Phrasing::Share, |own| {
                own.accuracy
            }),
            next.figure("top_3", "  among the first three", Phrasing::Share, |own| own.top_3),
            next.figure("log_loss", "  log loss, in nats", Phrasing::Loss, |own| own.log_loss),
        ];
        for (key, caption, judged) in [
            ("time_to_next", "Time to the next event", &self.time_to_next),
            ("time_left", "Time left", &self.time_left),
        ] {
            let Some(judged) = judged else { continue };
            let error = (format!("{key}.mean_absolute_error"), format!("{caption}: mean error"));
            let coverage = (format!("{key}.coverage"), "  within its 80% interval");
            figures.extend([
                judged
                    .figure(&error.0, &error.1, Phrasing::Duration, |own| own.mean_absolute_error),
                judged.figure(&coverage.0, coverage.1, Phrasing::Share, |own| own.coverage),
            ]);
        }
        figures.extend(self.reach.iter().map(|judged| {
            let caption = "Chance of reaching: Brier score";
            judged.figure("reach.brier_score", caption, Phrasing::Loss, |own| own.brier_score)
        }));
        figures
    }
}

impl Backtest {
    /// A row for each figure, of `all` the later time and then of each period: `period`,
    /// `measure`, `predictions`, `model` and `baseline`.
    pub fn sheet(&self) -> Sheet {
        let periods = self.periods.iter().map(|own| (own.period.as_str(), &own.scores));
        let rows: Vec<_> = [("all", &self.total)]
            .into_iter()
            .chain(periods)
            .flat_map(|(period, scores)| scores.figures().into_iter().map(move |own| (period, own)))
            .collect();
        let numbers = |cell: fn(&Figure) -> f64| {
            Column::Number(rows.iter().map(|row| cell(&row.1)).collect())
        };
        Sheet::default()
            .with("period", Column::Text(rows.iter().map(|row| row.0).collect()))
            .with("measure", Column::Text(rows.iter().map(|row| &row.1.key).collect()))
            .with(
                "predictions",
                Column::Integer(rows.iter().map(|row| row.1.predictions.round() as i64).collect()),
            )
            .with("model", numbers(|own| own.model))
            .with("baseline", numbers(|own| own.baseline))
    }

    fn spell(&self, notation: Phrasing, value: f64) -> String {
        match notation {
            Phrasing::Share => format!("{:.1}%", 100.0 * value),
            Phrasing::Loss => format!("{value:.3}"),
            Phrasing::Duration => self.unit.spell_duration(value),
        }
    }

    /// The main figures of each period, with the baseline's in parentheses.
    fn by_period(&self) -> Vec<Vec<String>> {
        let mut columns = vec![
            ("accuracy", "first guess"),
            ("log_loss", "log loss"),
            ("time_left.mean_absolute_error", "error of time left"),
            ("reach.brier_score", "Brier score"),
        ];
        let total = self.total.figures();
        columns.retain(|column| total.iter().any(|own| own.key == column.0));
        let header = ["By period", "events"].into_iter().chain(columns.iter().map(|own| own.1));
        let mut rows = vec![header.map(String::from).collect()];
        for own in &self.periods {
            let figures = own.scores.figures();
            let cell = |column: &(&str, &str)| {
                let Figure { notation, model, baseline, .. } =
                    figures.iter().find(|own| own.key == column.0)?;
                Some(format!(
                    "{} ({})",
                    self.spell(*notation, *model),
                    self.spell(*notation, *baseline)
                ))
            };
            let first = [format!("  {}", own.period), format!("{:.0}", own.scores.events)];
            rows.push(
                first
                    .into_iter()
                    .chain(columns.iter().map(|own| cell(own).unwrap_or_default()))
                    .collect(),
            );
        }
        rows
    }
}

impl fmt::Display for Backtest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cases = counted(self.training_cases.round(), "case");
        let events = counted(self.total.events.round(), "later event");
        writeln!(f, "Fitted to {cases} as they stood at {}, and judged on {events}.", self.as_of)?;
        writeln!(
            f,
            "The baseline knows only a case's last event; by period it is in parentheses."
        )?;
        let row = |own: Figure| {
            vec![
                own.caption,
                self.spell(own.notation, own.model),
                self.spell(own.notation, own.baseline),
            ]
        };
        let header = ["", "model", "baseline"].map(String::from).to_vec();
        table(
            f,
            &[header]
                .into_iter()
                .chain(self.total.figures().into_iter().map(row))
                .collect::<Vec<_>>(),
        )?;
        if let Some(set) = self.reach.as_ref().filter(|_| !self.calibration.is_empty()) {
            let mut rows = vec![vec![
                format!("Chance of reaching {set}"),
                "baseline".into(),
                "came true".into(),
                "predictions".into(),
            ]];
            rows.extend(self.calibration.iter().map(|own| {
                let [said, plain, seen] =
                    [own.model.predicted, own.baseline.predicted, own.model.observed]
                        .map(|own| self.spell(Phrasing::Share, own));
                vec![format!("  about {said}"), plain, seen, format!("{:.0}", own.predictions)]
            }));
            table(f, &rows)?;
        }
        table(f, &self.by_period())
    }
}

/// Rows after an empty line, with the first column to the left and the others to the right.
fn table(f: &mut fmt::Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    writeln!(f)?;
    for row in rows {
        let cell = |(column, text): (usize, &String)| match column {
            0 => format!("{text:0$}", width(0)),
            _ => format!("{text:>0$}", width(column) + 2),
        };
        writeln!(f, "{}", row.iter().enumerate().map(cell).collect::<String>().trim_end())?;
    }
    Ok(())
}
