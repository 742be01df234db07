/// Placeholder: not built yet
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &crate::print::Printer) -> predstate::Result<()> {
    Err(predstate::Error::setting("not built yet"))
}
