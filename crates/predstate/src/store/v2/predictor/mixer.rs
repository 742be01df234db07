//! A mixer, with its networks' weights as bytes.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::kernel::lanes::{LANES, Lanes};
use crate::model::mixer;
use crate::store::v1::mixer::{ContextSet, Table};
use crate::store::wire::{Open, Pack, wire};
use crate::{Error, Result};

wire! {
    struct Mixer = mixer::Mixer {
        #[serde(rename = "layout")]
        set: ContextSet,
        table: Table,
        networks: Vec<Network>,
        ..trainers, learned
    }
}

wire! {
    struct Network = mixer::Network {
        inputs: Weights,
        sources: Weights,
        units: Weights,
        symbols: Weights,
    }
}

/// Sixteen weights at a time, each group after a byte that says its form: [`ZEROS`], [`FLOATS`],
/// or else the biased exponent of the `f32` by which sixteen signed bytes are multiplied.
#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Weights(ByteBuf);

/// Nothing follows.
const ZEROS: u8 = 0;
/// Sixteen `f32` follow, least significant byte first.
const FLOATS: u8 = u8::MAX;

impl<Row: bytemuck::Pod> Pack<Vec<Row>> for Weights {
    fn pack(rows: &Vec<Row>) -> Self {
        let mut bytes = Vec::new();
        for lanes in bytemuck::cast_slice::<Row, Lanes>(rows) {
            let (exponent, multiples) = lanes.quantized();
            if lanes.0 == [0.0; LANES] {
                bytes.push(ZEROS);
            } else if Lanes::from_quantized(exponent, multiples).0 == lanes.0 {
                bytes.push(exponent);
                bytes.extend(multiples.map(i8::cast_unsigned));
            } else {
                bytes.push(FLOATS);
                bytes.extend(lanes.0.iter().flat_map(|weight| weight.to_le_bytes()));
            }
        }
        Self(ByteBuf::from(bytes))
    }
}

impl<Row: bytemuck::Pod> Open<Vec<Row>> for Weights {
    fn open(self) -> Result<Vec<Row>> {
        let cut_short = || Error::input("a mixer's weights are cut short");
        let (mut bytes, mut groups) = (&self.0[..], Vec::new());
        while let Some(&form) = bytes.split_off_first() {
            let mut take = |count| bytes.split_off(..count).ok_or_else(cut_short);
            groups.push(match form {
                ZEROS => Lanes::default(),
                FLOATS => {
                    let floats = take(size_of::<Lanes>())?.as_chunks().0;
                    Lanes(std::array::from_fn(|lane| f32::from_le_bytes(floats[lane])))
                }
                exponent => {
                    Lanes::from_quantized(exponent, bytemuck::pod_read_unaligned(take(LANES)?))
                }
            });
            // A byte of the file can stand for 64 in memory.
            crate::limits::PARAMETERS.check(LANES * groups.len())?;
        }
        Ok(bytemuck::try_cast_slice(&groups).map_err(|_| cut_short())?.to_vec())
    }
}
