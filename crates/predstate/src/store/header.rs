//! The header of a model file, and the choice of types by its version.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::wire::{Open, Pack};
use crate::{Error, Result};

const MAGIC: &[u8; 10] = b"predstate\n";
/// The version that is written. Every earlier one is read.
const VERSION: u8 = 2;
/// The magic, the version, the kind, and the body's CRC-32.
const HEADER: usize = MAGIC.len() + 6;
/// Real models nest a dozen levels; a deeper file would only exhaust the stack.
const DEEPEST_NESTING: usize = 64;

/// What a model file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Kind {
    /// A model of sequences.
    Sequences = 1,
    /// A model of a table's rows.
    Table = 2,
    /// A model of the labels of cases.
    Classifier = 3,
    /// A policy.
    Policy = 4,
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
        if version > VERSION {
            let error = Error::input(format!(
                "its format is version {version}, and this program reads up to {VERSION}"
            ));
            return Err(error.help("upgrade predstate"));
        }
        Self::from_repr(kind).ok_or_else(|| damaged("its kind is unknown"))
    }

    /// The error for a file of this kind where another is `wanted`.
    pub fn is_not(self, wanted: Self) -> Error {
        let is_unplanned = (self, wanted) == (Self::Sequences, Self::Policy);
        let ((found, help), (wanted, _)) = (self.description(), wanted.description());
        let help = if is_unplanned { "make one from it with `predstate plan`" } else { help };
        Error::input(format!("it holds {found}, not {wanted}")).help(help)
    }

    fn description(self) -> (&'static str, &'static str) {
        match self {
            Self::Sequences => {
                ("a model of sequences", "use it with `predstate score` or `predict`")
            }
            Self::Policy => ("a policy", "use it with `predstate act`"),
            Self::Table => ("a model of a table", "use it with the `predstate table` commands"),
            Self::Classifier => ("a model of labels", "use it with `predstate predict` or `score`"),
        }
    }
}

/// The file of a model, in the current version.
pub(super) fn pack<Wire: Pack<Core> + Serialize, Core>(kind: Kind, model: &Core) -> Vec<u8> {
    let mut bytes = [&MAGIC[..], &[VERSION, kind as u8], &[0; 4]].concat();
    rmp_serde::encode::write_named(&mut bytes, &Wire::pack(model))
        .expect("a model serializes to memory");
    let (header, body) = bytes.split_at_mut(HEADER);
    header[HEADER - 4..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    bytes
}

/// The model in a file, read with the type of its version. It is not yet checked.
pub(super) fn unpack<First, Second, Core>(wanted: Kind, bytes: &[u8]) -> Result<Core>
where
    First: Open<Core> + DeserializeOwned,
    Second: Open<Core> + DeserializeOwned,
{
    let kind = Kind::of(bytes)?;
    if kind != wanted {
        return Err(kind.is_not(wanted));
    }
    let (header, body) = bytes.split_at(HEADER);
    if !header.ends_with(&crc32fast::hash(body).to_le_bytes()) {
        return Err(damaged("its checksum is wrong, so it was cut short or changed"));
    }
    let mut reader = rmp_serde::Deserializer::from_read_ref(body);
    reader.set_max_depth(DEEPEST_NESTING);
    match header[MAGIC.len()] {
        1 => First::deserialize(&mut reader).map_err(damaged)?.open().map_err(damaged),
        2 => Second::deserialize(&mut reader).map_err(damaged)?.open().map_err(damaged),
        _ => Err(damaged("its version is unknown")),
    }
}

pub(super) fn damaged(reason: impl std::fmt::Display) -> Error {
    Error::input(format!("the model file is damaged: {reason}"))
        .help("restore it from a copy, or fit it again")
}
