//! The model file: a fixed header and a MessagePack body, as `docs/model-file.md` describes.
//!
//! Each version has types of its own, which convert to the types that compute.

mod atomic;
mod header;
mod v1;
mod v2;
mod wire;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use atomic::*;
pub use header::Kind;
use header::{damaged, pack, unpack};

use crate::model::Classifier;
use crate::plan::Policy;
use crate::table::TableModel;
use crate::{Model, Result, limits};

/// Something that a model file can hold. A round trip is exact.
pub trait Stored: Sized {
    /// The bytes of its file.
    fn to_bytes(&self) -> Vec<u8>;

    /// Reads and checks the bytes of a file, of this format version or an earlier one.
    fn from_bytes(bytes: &[u8]) -> Result<Self>;

    /// Writes its file. If that fails, any earlier file is left whole.
    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = self.to_bytes();
        limits::MODEL_BYTES.check(bytes.len())?;
        // A model that could not be opened again is found now, while its data is at hand.
        Self::from_bytes(&bytes).map_err(|error| error.at("the model to be saved"))?;
        write_atomically(path.as_ref(), |file| Ok(file.write_all(&bytes)?))
    }

    /// Reads and checks a file.
    fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_bytes(&read(path)?).map_err(|error| error.at(path.display()))
    }
}

/// Lists each kind with the type that computes, and its types in versions 1 and 2.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident($core:ty): $first:ty, $second:ty;)*) => {
        /// What a model file holds, whatever its kind.
        #[derive(Clone, Debug)]
        #[allow(clippy::large_enum_variant, reason = "it is taken apart at once")]
        pub enum AnyModel { $($(#[$doc])* $kind($core),)* }

        impl AnyModel {
            /// Its kind.
            pub fn kind(&self) -> Kind {
                match self { $(Self::$kind(_) => Kind::$kind,)* }
            }
        }

        impl Stored for AnyModel {
            fn to_bytes(&self) -> Vec<u8> {
                match self { $(Self::$kind(model) => model.to_bytes(),)* }
            }

            fn from_bytes(bytes: &[u8]) -> Result<Self> {
                match Kind::of(bytes)? { $(Kind::$kind => <$core>::from_bytes(bytes).map(Self::$kind),)* }
            }
        }

        $(impl TryFrom<AnyModel> for $core {
            type Error = crate::Error;

            fn try_from(any: AnyModel) -> Result<Self> {
                match any {
                    AnyModel::$kind(model) => Ok(model),
                    other => Err(other.kind().is_not(Kind::$kind)),
                }
            }
        }

        impl Stored for $core {
            fn to_bytes(&self) -> Vec<u8> {
                pack::<$second, _>(Kind::$kind, self)
            }

            fn from_bytes(bytes: &[u8]) -> Result<Self> {
                let model: Self = unpack::<$first, $second, _>(Kind::$kind, bytes)?;
                model.validate().map_err(damaged)?;
                Ok(model)
            }
        })*
    };
}

kinds! {
    /// A model of sequences.
    Sequences(Model): v1::Model, v2::Model;
    /// A model of a table's rows.
    Table(TableModel): v1::TableModel, v2::TableModel;
    /// A model of the labels of cases.
    Classifier(Classifier): v1::Classifier, v2::Classifier;
    /// A policy, which version 1 did not have.
    Policy(Policy): v2::Policy, v2::Policy;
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
