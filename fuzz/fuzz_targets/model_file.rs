#![no_main]

use predstate::data::Step;
use predstate::plan::{Agent, Policy};
use predstate::{Model, Stored};

/// The header ends with the checksum of the body.
const HEADER: usize = 16;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((header, body)) = bytes.split_at_checked(HEADER) else { return };
    // Without the right checksum, no changed body would ever be read.
    let file = [&header[..HEADER - 4], &crc32fast::hash(body).to_le_bytes(), body].concat();
    if let Ok(model) = Model::from_bytes(&file) {
        predstate_fuzz::use_model(model);
    }
    if let Ok(mut agent) = Policy::from_bytes(&file).and_then(Agent::new) {
        for symbol in 0..8 {
            agent.advance(Step { action: agent.decide().action, symbol: symbol % 3 });
        }
    }
});
