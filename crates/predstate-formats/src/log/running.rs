//! Which cases of a log are still running, and which events are not yet known.

use predstate::data::Texts;
use predstate::{Error, EventLog, Result, hint};

use crate::Reader;
use crate::cells::{self, listed, quoted};

impl Reader {
    /// Applies `open` and `end_events` to a log. One that this reader read has had that done.
    pub fn mark_running(&self, log: &mut EventLog) -> Result<()> {
        if self.open {
            log.leave_open();
        }
        let mut names: Vec<_> =
            self.end_events.iter().map(|name| cells::name(name).into_owned()).collect();
        let kept = self.kept_list("end_events");
        if !kept.is_empty() && names == ["none"] {
            return Ok(());
        }
        if !kept.is_empty() && names.is_empty() && self.finished.is_none() {
            // A later file may well hold none of them.
            names = kept.iter().map(|name| cells::name(name).into_owned()).collect();
            names.retain(|name| log.events.id(name).is_some());
            if names.is_empty() {
                log.leave_open();
            }
        }
        if names.is_empty() { Ok(()) } else { log.end_only_at(&names) }
    }

    /// Takes a case as running unless the last status that it gives passes the test.
    pub(super) fn mark_unfinished(
        &self,
        log: &mut EventLog,
        test: &str,
        statuses: &Texts,
    ) -> Result<()> {
        let passed: Vec<_> =
            statuses.names.iter().map(|status| is_finished(status, test)).collect();
        if !passed.contains(&true) && self.finished.is_some() && self.kept.is_empty() {
            let message = format!(
                "no row has {}; its values are {}",
                quoted(test),
                listed(&statuses.names[1..])
            );
            return Err(Error::input(message)
                .help(hint!("check {finished}, or say {open} if no case has ended")));
        }
        for case in 0..log.cases.len() {
            let own = &statuses.codes[log.steps_of(case)];
            let last = own.iter().rfind(|&&code| code != 0).or(own.last());
            log.running[case] |= last.is_some_and(|&code| !passed[code as usize]);
        }
        Ok(())
    }

    /// Applies `as_of`. A case that a silence would end is running until that silence has passed.
    pub(super) fn cut_at_as_of(&self, log: EventLog, gap: Option<f64>) -> Result<EventLog> {
        let Some(text) = &self.as_of else { return Ok(log) };
        let time = self.time(text, &log)?;
        let mut known = log.as_of(time)?;
        if known.cases.is_empty() {
            let error = Error::input(format!("no event is as early as {}", quoted(text)));
            return Err(error.at(&log.source).help(hint!("give a later {as_of}")));
        }
        if let Some((gap, times)) = gap.zip(known.times.as_ref()) {
            let is_recent =
                |case| times.values[known.steps_of(case)].iter().any(|own| time - own <= gap);
            known.running =
                (0..known.cases.len()).map(|case| known.running[case] || is_recent(case)).collect();
        }
        Ok(known)
    }
}

/// Whether a status passes a test: `status=a,b`, or `status` alone for any value but a no.
fn is_finished(status: &str, test: &str) -> bool {
    let spelled = |text: &str| cells::plain(&cells::name(text)).to_lowercase();
    match (spelled(status), test.split_once('=')) {
        (status, Some((_, values))) => {
            values.split(',').chain([values]).any(|own| spelled(own) == status)
        }
        (status, None) => {
            !cells::is_null(&status) && !["", "0", "false", "no"].contains(&status.as_str())
        }
    }
}
