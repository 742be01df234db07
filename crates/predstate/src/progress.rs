use std::fmt;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use crate::{Error, ErrorKind, Result};

type Listener = dyn Fn(&str, f64) -> ControlFlow<()> + Send + Sync;

/// Tells a listener how far long work has come, and lets it stop the work. The default is silent.
#[derive(Clone)]
pub struct Progress {
    listener: Option<Arc<Listener>>,
    span: Range<f64>,
}

impl Progress {
    /// Calls `listener` with the stage and the share done, from any thread.
    pub fn new(listener: impl Fn(&str, f64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..Self::default() }
    }

    /// The progress of a job that is the given stretch of this one.
    #[must_use]
    pub fn part(&self, stretch: Range<f64>) -> Self {
        let span = self.overall(stretch.start)..self.overall(stretch.end);
        Self { listener: self.listener.clone(), span }
    }

    /// Reports the share done, from 0 to 1. Fails if the listener wants to stop.
    pub fn report(&self, stage: &str, done: f64) -> Result<()> {
        match &self.listener {
            Some(listener) if listener(stage, self.overall(done)).is_break() => {
                Err(Error::new(ErrorKind::Interrupted, "interrupted"))
            }
            _ => Ok(()),
        }
    }

    fn overall(&self, done: f64) -> f64 {
        self.span.start + done.clamp(0.0, 1.0) * (self.span.end - self.span.start)
    }
}

impl Default for Progress {
    fn default() -> Self {
        Self { listener: None, span: 0.0..1.0 }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}
