//! The PSR learners, against processes whose probabilities are known.

mod compare;
mod likelihood;
mod processes;
mod recovery;
mod repair;
mod thin_data;

use crate::Method;

const FROM_COUNTS: [Method; 3] = [Method::SuffixHistory, Method::Tpsr, Method::Sharpen];
const LEARNERS: [Method; 4] = [Method::SuffixHistory, Method::Tpsr, Method::Sharpen, Method::Psr];
