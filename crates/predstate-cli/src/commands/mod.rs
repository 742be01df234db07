//! One command a module: parse, call, print.

use clap::Subcommand;
use predstate::Result;

use crate::print::Printer;

/// How a command ended. Only `check` and `equal` say no.
pub enum Answer {
    Yes,
    No,
}

impl From<()> for Answer {
    fn from((): ()) -> Self {
        Self::Yes
    }
}

impl From<bool> for Answer {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

/// Each module has `Args`, whose doc comment is its help, and `run`.
macro_rules! commands {
    ($($name:ident $module:ident,)*) => {
        #[derive(Subcommand)]
        pub enum Command {
            $($name($module::Args),)*
        }

        impl Command {
            pub fn run(self, printer: &Printer) -> Result<Answer> {
                match self {
                    $(Self::$name(args) => $module::run(args, printer).map(Answer::from),)*
                }
            }
        }
    };
}

mod act;
mod anomalies;
mod backtest;
mod check;
mod cluster;
mod compare;
mod completions;
mod convert;
mod decode;
mod drift;
mod equal;
mod fit;
mod minimize;
mod plan;
mod predict;
mod query;
mod report;
mod sample;
mod score;
mod table;

commands! {
    Fit fit,
    Predict predict,
    Score score,
    Sample sample,
    Decode decode,
    Query query,
    Anomalies anomalies,
    Backtest backtest,
    Drift drift,
    Cluster cluster,
    Compare compare,
    Report report,
    Plan plan,
    Act act,
    Minimize minimize,
    Check check,
    Equal equal,
    Convert convert,
    Table table,
    Completions completions,
}
