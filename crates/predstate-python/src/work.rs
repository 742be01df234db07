//! Running the library from Python: settings in, the GIL released, errors and summaries out.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use predstate::{Error, ErrorKind, Progress};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use rayon::ThreadPool;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pyo3::import_exception!(predstate._errors, InputError);
pyo3::import_exception!(predstate._errors, LimitError);
pyo3::import_exception!(predstate._errors, SettingError);

/// How often the calling thread looks for Ctrl-C and shows progress.
const HEARTBEAT: Duration = Duration::from_millis(100);

/// A dict of keyword arguments.
pub type Keywords<'py> = Bound<'py, PyAny>;

/// What the command prints with `--json`, which Python gets as dicts and lists.
pub struct Fields(Value);

impl<'py> IntoPyObject<'py> for Fields {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, python: Python<'py>) -> PyResult<Self::Output> {
        Ok(pythonize(python, &self.0)?)
    }
}

pub fn fields(value: &impl Serialize) -> Fields {
    Fields(serde_json::to_value(value).expect("summaries have only text for keys"))
}

/// A summary as fields, and as prose.
pub type Told = (Fields, String);

pub fn tell(summary: &(impl Serialize + Display)) -> Told {
    (fields(summary), summary.to_string())
}

/// Keyword arguments as the settings of those names.
pub fn settings<T: DeserializeOwned>(given: &Keywords) -> PyResult<T> {
    // Read straight into `T`, any object would pass for a flag, and a text for a list of letters.
    let value: Value =
        depythonize(given).map_err(|error| SettingError::new_err(error.to_string()))?;
    serde_path_to_error::deserialize(value)
        .map_err(|error| SettingError::new_err(error.to_string()))
}

/// The exception for an error. Its help names keywords where the command line has flags.
pub fn raise(error: Error) -> PyErr {
    let message = error.spell(predstate::Spelling::Keywords);
    match error.kind() {
        ErrorKind::Input | ErrorKind::Interrupted => InputError::new_err(message),
        ErrorKind::Setting => SettingError::new_err(message),
        ErrorKind::Limit => LimitError::new_err(message),
        ErrorKind::Io(kind) => std::io::Error::new(kind, message).into(),
    }
}

/// Runs a job on the library's threads, while this one hears Ctrl-C and shows progress.
pub fn run<T: Send>(
    python: Python,
    job: impl FnOnce(Progress) -> predstate::Result<T> + Send,
) -> PyResult<T> {
    let (stop, latest) =
        (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new((String::new(), 0.0))));
    let (stopped, heard) = (stop.clone(), latest.clone());
    let progress = Progress::new(move |stage, done| {
        if let Ok(mut heard) = heard.try_lock() {
            stage.clone_into(&mut heard.0);
            heard.1 = done;
        }
        if stopped.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    let (pool, mut bar) = (pool()?, None::<Py<PyAny>>);
    let mut beat = |python: Python| -> PyResult<()> {
        python.check_signals()?;
        let shown = match &bar {
            Some(bar) => bar,
            None => bar.insert(python.import("predstate._progress")?.call_method0("Bar")?.unbind()),
        };
        let now = latest.lock().unwrap_or_else(PoisonError::into_inner).clone();
        shown.call_method1(python, "show", now).map(drop)
    };
    let (sender, receiver) = mpsc::channel();
    let result = python.detach(|| {
        pool.in_place_scope(move |scope| {
            scope.spawn(move |_| drop(sender.send(job(progress))));
            loop {
                match receiver.recv_timeout(HEARTBEAT) {
                    Ok(result) => return result.map_err(raise),
                    // The job panicked, and the scope passes that on.
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(InputError::new_err("the job failed"));
                    }
                    Err(RecvTimeoutError::Timeout) => Python::attach(&mut beat)
                        .inspect_err(|_| stop.store(true, Ordering::Relaxed))?,
                }
            }
        })
    });
    bar.map(|bar| bar.call_method0(python, "close")).transpose()?;
    result
}

/// As [`run`], for a pass of the kernel. With one thread it runs on the caller's, which spares a
/// short pass the cost of moving its data to another core.
pub fn run_pass<T: Send>(
    python: Python,
    job: impl FnOnce(Progress) -> predstate::Result<T> + Send,
) -> PyResult<T> {
    if pool()?.current_num_threads() > 1 || rayon::current_num_threads() > 1 {
        return run(python, job);
    }
    let signal = Arc::new(OnceLock::new());
    let heard = signal.clone();
    let progress =
        Progress::new(move |_, _| match Python::attach(|python| python.check_signals()) {
            Ok(()) => ControlFlow::Continue(()),
            Err(signal) => {
                heard.get_or_init(|| signal);
                ControlFlow::Break(())
            }
        });
    let result = python.detach(|| job(progress));
    result.map_err(|error| {
        signal.get().map_or_else(|| raise(error), |signal| signal.clone_ref(python))
    })
}

/// This process's threads. A child of `fork` has none of its parent's, so it makes its own.
fn pool() -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let (mut pool, process) =
        (POOL.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    if let Some((_, pool)) = pool.filter(|&(owner, _)| owner == process) {
        return Ok(pool);
    }
    let made = rayon::ThreadPoolBuilder::new()
        .build()
        .map_err(|error| PyOSError::new_err(error.to_string()))?;
    Ok(pool.insert((process, Box::leak(Box::new(made)))).1)
}
