//! A mixer's contexts, in a user's words.

use crate::data::Vocabulary;
use crate::model::mixer::{Context, ContextSet, Digest};

pub(super) fn contexts(set: &ContextSet, vocabulary: &Vocabulary) -> String {
    let (backoff, others) = set.contexts.split_at(set.backoff);
    let mut parts = vec![match backoff[set.backoff - 1].lags.len() {
        0 => "no recent step".to_owned(),
        1 => "the last step".to_owned(),
        order => format!("up to the last {order} steps"),
    }];
    let commonest = vocabulary.events.names().nth(set.symbols[0] as usize).unwrap_or_default();
    for part in others.iter().map(|context| describe(context, commonest)) {
        if !parts.contains(&part) {
            parts.push(part);
        }
    }
    if set.has_cache {
        parts.push("repeats within the sequence".to_owned());
    }
    format!("a mix of contexts: {}", parts.join(", "))
}

fn describe(Context { digest, lags }: &Context, commonest: &str) -> String {
    match digest {
        Digest::Nothing => format!("the step {} back", lags[lags.len() - 1]),
        Digest::Seen => "which events have occurred".to_owned(),
        Digest::Counts(_) => "how often each event has occurred".to_owned(),
        Digest::Latest(_) => "the order in which events last occurred".to_owned(),
        Digest::Position => "the position".to_owned(),
        Digest::Run => "how long the last event has repeated".to_owned(),
        Digest::Phrase | Digest::TwoPhrases => format!("the events since {commonest:?}"),
    }
}
