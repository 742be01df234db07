//! The flags that a model keeps of how its log was read, and where they apply to a later file.

use std::collections::BTreeMap;

use crate::cells::EmptyTexts;
use crate::columns::{Header, key, names_a_case, roles_named};
use crate::rows::Preview;
use crate::{Format, Reader};

/// A list as one flag's value. Its items may hold commas.
pub fn packed(list: &[impl AsRef<str>]) -> String {
    serde_json::Value::from_iter(list.iter().map(AsRef::as_ref)).to_string()
}

impl Reader {
    pub(crate) fn kept(&self, flag: &str) -> Option<&str> {
        self.kept.get(flag).map(String::as_str)
    }

    pub(crate) fn kept_list(&self, flag: &str) -> Vec<String> {
        self.kept(flag).and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default()
    }

    /// A flag as it was given, or else kept. `none` turns it off.
    pub(crate) fn given_or_kept<'a>(
        &'a self,
        given: &'a Option<String>,
        flag: &str,
    ) -> Option<&'a str> {
        given.as_deref().or(self.kept(flag)).filter(|value| *value != "none")
    }

    pub(crate) fn empty_texts(&self) -> EmptyTexts {
        EmptyTexts::new(&if self.missing.is_empty() {
            self.kept_list("missing")
        } else {
            self.missing.clone()
        })
    }

    /// The flags for a model to keep. `open` and `as_of` describe one file, so they are not here.
    pub(crate) fn flags_to_keep(&self) -> BTreeMap<String, String> {
        let list = |list: &[String]| (!list.is_empty()).then(|| packed(list));
        let given = [
            ("format", self.format.map(|format| format.to_string())),
            ("encoding", self.encoding.clone()),
            ("separator", self.separator.clone()),
            ("sheet", self.sheet.clone()),
            ("case", self.case.clone()),
            ("event", self.event.clone()),
            ("time", self.time.clone()),
            ("action", self.action.clone()),
            ("reward", self.reward.clone()),
            ("weight", self.weight.clone()),
            ("label", self.label.clone()),
            ("columns", list(&self.columns)),
            ("dates", self.dates.map(|order| order.to_string())),
            ("zone", self.zone.clone()),
            ("elapsed", self.elapsed.then(|| "true".into())),
            ("gap", self.gap.clone()),
            ("split", self.split.clone()),
            ("missing", list(&self.missing)),
            ("finished", self.finished.clone()),
            ("end_events", list(&self.end_events)),
        ];
        let given = given.into_iter().filter_map(|(flag, value)| Some((flag.to_owned(), value?)));
        self.kept.clone().into_iter().chain(given).collect()
    }

    /// This reader with each kept flag that is not given, and whose columns a file has.
    pub(crate) fn for_columns(&self, header: &Header, preview: &Preview) -> Self {
        let mut own = self.clone();
        let has = |names: &&str| *names == "none" || header.joined("", names).is_ok();
        for (flag, field) in [
            ("case", &mut own.case),
            ("event", &mut own.event),
            ("time", &mut own.time),
            ("action", &mut own.action),
            ("reward", &mut own.reward),
            ("weight", &mut own.weight),
            ("label", &mut own.label),
        ] {
            *field = field.take().or(self.kept(flag).filter(has).map(str::to_owned));
        }
        // There `none` only answered a doubt, and says nothing of a file that names its cases.
        if self.case.is_none() && self.kept("lacked_case").is_some() && names_a_case(header) {
            own.case = None;
        }
        if own.finished.is_none() && own.end_events.is_empty() {
            let applies = |test: &&str| has(&test.split_once('=').map_or(*test, |(name, _)| name));
            own.finished = self.kept("finished").filter(applies).map(str::to_owned);
        }
        if own.attributes.is_empty() {
            own.attributes = self.kept_list("attributes");
            own.attributes.retain(|name| header.named("", name).is_ok());
        }
        // A file with an event a row, as `sample` writes it, is not wide and needs no splitting.
        let is_long = roles_named(&Self::default(), header.names.iter().map(String::as_str)) > 1;
        if own.split.is_none() {
            let has_own_column = own.event.as_deref().is_some_and(|name| key(name) != "event");
            let is_used = |mark: &&str| preview.rows().any(|row| row.as_slice().contains(mark));
            let applies = |mark: &&str| !is_long || has_own_column || is_used(mark);
            own.split = self.kept("split").filter(applies).map(str::to_owned);
        }
        own.split.take_if(|mark| mark == "none");
        if !self.is_wide() && self.event.is_none() && !is_long {
            let steps = self.kept_list("columns");
            let was_wide = !steps.is_empty() || self.kept("format") == Some("wide");
            if steps.iter().flat_map(|range| range.split("..")).all(|name| has(&name)) {
                own.columns = steps;
            }
            own.format = was_wide.then_some(Format::Wide).or(own.format);
        }
        own
    }

    /// The kept format, unless a file's name says something else than the training file's did.
    pub(crate) fn kept_format(&self, named: Option<Format>) -> Option<Format> {
        let format = self.kept("format")?.parse().ok().filter(|&format| format != Format::Wide)?;
        let was_named = self.kept("named_format").and_then(|name| name.parse().ok());
        (named == was_named || matches!(named, None | Some(Format::Lines))).then_some(format)
    }

    /// The given encoding; or else the kept one, unless the first bytes are plainly not in it.
    pub(crate) fn encoding_of(&self, head: &[u8]) -> Option<&str> {
        let is_utf8 = str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
        let fits = |name: &&str| match name.contains("16") {
            true => head.contains(&0),
            false => head.is_ascii() || !is_utf8,
        };
        self.encoding.as_deref().or(self.kept("encoding").filter(fits))
    }
}
