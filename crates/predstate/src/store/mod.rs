//! The model file: a fixed header and a MessagePack body, as `docs/model-file.md` describes.

mod atomic;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use atomic::write_atomically;

use crate::model::Classifier;
use crate::table::TableModel;
use crate::{Error, Model, Result, limits};

const MAGIC: &[u8; 10] = b"predstate\n";
const VERSION: u8 = 1;
/// The magic, the version, the kind, and the body's CRC-32.
const HEADER: usize = MAGIC.len() + 6;
/// Real models nest a dozen levels; a deeper file would only exhaust the stack.
const DEEPEST_NESTING: usize = 64;

/// What a model file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A model of sequences.
    Sequences = 1,
    /// A model of a table's rows.
    Table = 2,
    /// A model of sequences for each label.
    Classifier = 3,
}

impl Kind {
    /// The kind of model in a file's bytes, from its header.
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let Some(&[version, kind, ..]) =
            bytes.strip_prefix(MAGIC).filter(|_| bytes.len() >= HEADER)
        else {
            return Err(Error::input("this is not a model file")
                .help("make one with `predstate fit DATA -o MODEL`"));
        };
        if version != VERSION {
            let error = Error::input(format!(
                "its format is version {version}, and this program reads {VERSION}"
            ));
            return Err(error.help("upgrade predstate"));
        }
        let known = [Self::Sequences, Self::Table, Self::Classifier];
        known
            .into_iter()
            .find(|&known| known as u8 == kind)
            .ok_or_else(|| damaged("its kind is unknown"))
    }

    fn description(self) -> (&'static str, &'static str) {
        match self {
            Self::Sequences => {
                ("a model of sequences", "use it with `predstate score` or `predict`")
            }
            Self::Table => ("a model of a table", "use it with the `predstate table` commands"),
            Self::Classifier => ("a model for each label", "use it with `predstate predict`"),
        }
    }
}

/// Something that a model file can hold. A round trip is exact.
pub trait Stored: Serialize + DeserializeOwned {
    /// How the header names it.
    const KIND: Kind;

    /// Checks what was read, so that using it can neither panic nor give NaN.
    fn check_loaded(&self) -> Result<()>;

    /// The bytes of its file.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [&MAGIC[..], &[VERSION, Self::KIND as u8], &[0; 4]].concat();
        rmp_serde::encode::write_named(&mut bytes, self).expect("a model serializes to memory");
        let (header, body) = bytes.split_at_mut(HEADER);
        header[HEADER - 4..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
        bytes
    }

    /// Reads and checks the bytes of a file.
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let kind = Kind::of(bytes)?;
        if kind != Self::KIND {
            let ((found, help), (wanted, _)) = (kind.description(), Self::KIND.description());
            return Err(Error::input(format!("it holds {found}, not {wanted}")).help(help));
        }
        let (header, body) = bytes.split_at(HEADER);
        if !header.ends_with(&crc32fast::hash(body).to_le_bytes()) {
            return Err(damaged("its checksum is wrong, so it was cut short or changed"));
        }
        let mut reader = rmp_serde::Deserializer::from_read_ref(body);
        reader.set_max_depth(DEEPEST_NESTING);
        let model = Self::deserialize(&mut reader).map_err(damaged)?;
        model.check_loaded().map_err(damaged)?;
        Ok(model)
    }

    /// Writes its file. If that fails, any earlier file is left whole.
    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = self.to_bytes();
        limits::MODEL_BYTES.check(bytes.len())?;
        write_atomically(path.as_ref(), |file| Ok(file.write_all(&bytes)?))
    }

    /// Reads and checks a file.
    fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_bytes(&read(path)?).map_err(|error| error.at(path.display()))
    }
}

impl Stored for Model {
    const KIND: Kind = Kind::Sequences;

    fn check_loaded(&self) -> Result<()> {
        self.validate()
    }
}

impl Stored for TableModel {
    const KIND: Kind = Kind::Table;

    fn check_loaded(&self) -> Result<()> {
        self.validate()
    }
}

impl Stored for Classifier {
    const KIND: Kind = Kind::Classifier;

    fn check_loaded(&self) -> Result<()> {
        self.validate()
    }
}

/// The bytes of a model file of any kind, unless it is past the limit.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let whole = || -> Result<_> {
        let file = File::open(path)?;
        let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        limits::MODEL_BYTES.check(size)?;
        let mut bytes = Vec::with_capacity(size);
        file.take(limits::MODEL_BYTES.most as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    whole().map_err(|error| error.at(path.display()))
}

fn damaged(reason: impl std::fmt::Display) -> Error {
    Error::input(format!("the model file is damaged: {reason}"))
        .help("restore it from a copy, or fit it again")
}
