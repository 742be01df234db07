use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::Result;

/// Writes a file beside `path` and then renames it, so that `path` is always whole.
///
/// An earlier file's permissions are kept, and a link is followed. A device or a pipe is written
/// in place, since renaming would replace it.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let replace = || -> Result<()> {
        let earlier = fs::metadata(path).ok();
        if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
            return buffered(&fs::File::create(path)?, write);
        }
        let target =
            if earlier.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
        let folder = target.parent().unwrap_or(&target);
        let draft = tempfile::Builder::new()
            .prefix(".predstate-")
            .make_in(folder, |name| fs::File::create_new(name))?;
        if let Some(earlier) = earlier {
            draft.as_file().set_permissions(earlier.permissions())?;
        }
        buffered(draft.as_file(), write)?;
        draft.as_file().sync_all()?;
        draft.persist(&target).map_err(|failure| failure.error)?;
        Ok(())
    };
    replace().map_err(|error| error.at(path.display()))
}

fn buffered(file: &fs::File, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    write(&mut writer)?;
    Ok(writer.flush()?)
}
