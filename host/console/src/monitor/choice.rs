//! The page's filter: that of `bus dump`, with the side of the bus and retries.

use flatsat_core::mil1553::BusId;
use flatsat_record::chapter10::Message;
use flatsat_record::filter::Filter;
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Keys")]
pub struct Choice {
    filter: Filter,
    bus: Option<BusId>,
    show: Show,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Show {
    #[default]
    All,
    Errors,
    ErrorsAndRetries,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    channels: Vec<u16>,
    terminals: Vec<u8>,
    subaddresses: Vec<u8>,
    bus: Option<BusId>,
    show: Show,
}

impl From<Keys> for Choice {
    fn from(Keys { channels, terminals, subaddresses, bus, show }: Keys) -> Self {
        let errors_only = show == Show::Errors;
        Self {
            filter: Filter { channels, terminals, subaddresses, errors_only, ..Filter::default() },
            bus,
            show,
        }
    }
}

impl Choice {
    #[inline]
    pub fn accepts(&self, message: &Message<'_>, is_retry: bool) -> bool {
        let record = message.record_without_words();
        self.bus.is_none_or(|bus| bus == record.bus)
            && (self.show != Show::ErrorsAndRetries || is_retry || record.errors.any())
            && self.filter.accepts(message)
    }

    #[inline]
    pub fn has_channel(&self, channel: u16) -> bool {
        self.filter.channels.is_empty() || self.filter.channels.contains(&channel)
    }

    pub fn wants_only_errors(&self) -> bool {
        self.show == Show::Errors
    }
}
