use crate::print::Printer;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

pub fn run(_: Args, _: &Printer) -> predstate::Result<()> {
    Err(predstate::Error::setting("not built yet"))
}
