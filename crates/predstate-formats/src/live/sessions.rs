//! `gap` on a live stream: a longer silence starts a new case, named as in a log.

use foldhash::HashMap;
use predstate::Result;
use predstate::infer::Arrival;

/// Past this many ids, those whose sessions are over are forgotten.
const REMEMBERED: usize = 1 << 18;

pub struct Sessions {
    gap: String,
    /// Each id's last time, and the number of its session.
    last: HashMap<String, (f64, usize)>,
    /// The highest number of any that was forgotten. Later ones go on from it, so no name repeats.
    forgotten: usize,
    room: usize,
}

impl Sessions {
    pub fn new(gap: &str) -> Self {
        Self { gap: gap.into(), last: HashMap::default(), forgotten: 0, room: REMEMBERED }
    }

    /// Adds the number of its session to an event's case.
    pub fn number(&mut self, arrival: &mut Arrival) -> Result<()> {
        let (time, gap) = match &arrival.time {
            Some(time) => (time.values[0], time.unit.duration(&self.gap)?),
            None => (f64::NAN, f64::INFINITY),
        };
        if self.last.len() >= self.room {
            let over = self.last.extract_if(|_, own| time - own.0 > gap);
            self.forgotten = over.fold(self.forgotten, |most, (_, own)| most.max(own.1));
            self.room = REMEMBERED.max(2 * self.last.len());
        }
        let (last, session) =
            self.last.entry(arrival.case.clone()).or_insert((time, self.forgotten + 1));
        *session += usize::from(time - *last > gap);
        *last = last.max(time);
        arrival.case = format!("{}#{session}", arrival.case);
        Ok(())
    }
}
