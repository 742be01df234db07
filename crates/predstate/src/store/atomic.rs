//! Writing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::{Error, Result};

const DRAFT_PREFIX: &str = ".predstate-";
/// The drafts that have a name, and what to call before one gets it.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static BEFORE_DRAFT: OnceLock<fn()> = OnceLock::new();

enum Destination {
    StandardOutput,
    /// A device, a pipe or an open descriptor, which renaming would replace.
    Stream,
    File(PathBuf),
}

/// Writes a draft beside `path` and then renames it, so that `path` is always whole.
///
/// An earlier file's permissions are kept, and a link is followed. `-` is standard output. That, a
/// device, a pipe or an open descriptor is added to, and never emptied.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let written = destination(path).and_then(|destination| match destination {
        Destination::StandardOutput if io::stdout().is_terminal() => show(write),
        Destination::StandardOutput => buffered(io::stdout().lock(), write),
        Destination::Stream => buffered(File::options().append(true).open(path)?, write),
        Destination::File(target) => replace(&target, write),
    });
    written.map_err(|error| error.at(path.display()))
}

/// Fails if [`write_atomically`] could not write there. Call it before the work.
pub fn check_writable(path: &Path) -> Result<()> {
    let checked = destination(path).and_then(|destination| match destination {
        Destination::File(target) => Ok(tempfile::tempfile_in(folder(&target)).map(drop)?),
        _ => Ok(()),
    });
    checked.map_err(|error| error.at(path.display()))
}

/// Whether a path is a name of standard output.
#[doc(hidden)]
pub fn is_standard_output(path: &Path) -> bool {
    matches!(destination(path), Ok(Destination::StandardOutput))
}

/// Lets a program prepare for an interrupt, once there is a draft that one would leave behind.
#[doc(hidden)]
pub fn before_named_draft(prepare: fn()) {
    BEFORE_DRAFT.get_or_init(|| prepare);
}

/// Removes the drafts that are being written, and ends the process.
#[doc(hidden)]
pub fn exit_without_drafts(status: i32) -> ! {
    let drafts = drafts();
    drafts.iter().for_each(|draft| _ = fs::remove_file(draft));
    std::process::exit(status)
}

fn destination(path: &Path) -> Result<Destination> {
    /// As many as Linux follows.
    const LINKS: usize = 40;
    let mut target = std::path::absolute(path)?;
    for _ in 0..LINKS {
        let is_descriptor = ["/dev/fd", "/proc/self/fd"].iter().any(|own| folder(&target) == *own);
        if path == "-"
            || target == Path::new("/dev/stdout")
            || (is_descriptor && target.ends_with("1"))
        {
            return Ok(Destination::StandardOutput);
        } else if is_descriptor {
            return Ok(Destination::Stream);
        }
        let Ok(link) = fs::read_link(&target) else { break };
        target = folder(&target).join(link);
    }
    let refused = |kind, message: String| Error::new(crate::ErrorKind::Io(kind), message);
    if target.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
        Err(refused(io::ErrorKind::IsADirectory, "this is a folder".into())
            .help("name a file in it"))
    } else if !folder(&target).is_dir() {
        let message = format!("there is no folder {}", folder(&target).display());
        Err(refused(io::ErrorKind::NotFound, message).help("make it first"))
    } else if target.exists() && !target.is_file() {
        Ok(Destination::Stream)
    } else {
        Ok(Destination::File(target))
    }
}

fn folder(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn replace(target: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill = |file: &File| {
        if let Ok(earlier) = fs::metadata(target) {
            file.set_permissions(earlier.permissions())?;
        }
        buffered(file, write)?;
        Ok::<_, Error>(file.sync_all()?)
    };
    let mut names = tempfile::Builder::new();
    names.prefix(DRAFT_PREFIX);
    // A draft without a name vanishes with its process, however that ends.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        if Path::new("/proc/self/fd").is_dir()
            && let Ok(file) = open(folder(target), flags, Mode::from(0o666)).map(File::from)
        {
            fill(&file)?;
            let own = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
            let link = |name: &Path| Ok(linkat(CWD, &own, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
            let draft = names.make_in(folder(target), link)?;
            return Ok(draft.persist(target).map_err(|failure| failure.error)?);
        }
    }
    BEFORE_DRAFT.get().into_iter().for_each(|prepare| prepare());
    let mut known = drafts();
    let draft = names.make_in(folder(target), |name| File::create_new(name))?;
    let name = draft.path().to_owned();
    known.push(name.clone());
    drop(known);
    let written = fill(draft.as_file())
        .and_then(|()| Ok(draft.persist(target).map(drop).map_err(|failure| failure.error)?));
    drafts().retain(|other| *other != name);
    written
}

/// Writes to a terminal, which would obey control characters.
fn show(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    let is_control = |c: char| c.is_control() && !c.is_ascii_whitespace();
    if !str::from_utf8(&bytes).is_ok_and(|text| !text.contains(is_control)) {
        return Err(
            Error::setting("this is not text for a terminal").help("send it to a file or a pipe")
        );
    }
    buffered(io::stdout().lock(), |out| Ok(out.write_all(&bytes)?))
}

fn buffered(out: impl Write, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, out);
    write(&mut writer)?;
    Ok(writer.flush()?)
}
