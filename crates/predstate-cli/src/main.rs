//! The `predstate` command.

fn main() -> std::process::ExitCode {
    predstate_cli::run(std::env::args_os()).into()
}
