//! The progress bar, which quick work never shows.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use predstate::Progress;

const DELAY: Duration = Duration::from_millis(400);
const STEPS: u64 = 1000;
const TEMPLATE: &str = "{spinner} {msg:28} [{bar:30}] {percent:>3}% {elapsed}";

#[derive(Default)]
pub struct DelayedBar(Mutex<Option<ProgressBar>>);

impl DelayedBar {
    pub fn progress(self: &Arc<Self>) -> Progress {
        if !io::stderr().is_terminal() {
            return Progress::default();
        }
        let (bar, start) = (Arc::clone(self), Instant::now());
        Progress::new(move |stage, done| {
            if start.elapsed() > DELAY {
                bar.show(stage, done, start);
            }
            ControlFlow::Continue(())
        })
    }

    fn show(&self, stage: &str, done: f64, start: Instant) {
        let mut shown = self.shown();
        let bar = shown.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
            ProgressBar::new(STEPS)
                .with_style(style.progress_chars("=> "))
                .with_elapsed(start.elapsed())
        });
        // Threads report out of order, and the bar should not step back.
        bar.set_position(bar.position().max((done * STEPS as f64) as u64));
        bar.set_message(super::harmless(stage).into_owned());
    }

    pub fn clear(&self) {
        if let Some(bar) = self.shown().take() {
            bar.finish_and_clear();
        }
    }

    fn shown(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
