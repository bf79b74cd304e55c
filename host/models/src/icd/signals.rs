//! One message's signals as fields, beside its words as a list.

use std::collections::HashSet;

use flatsat_bench::SettingError;
use flatsat_core::mil1553::{DataWords, MAX_DATA_WORDS};
use flatsat_icd::{Message, Signal};
use flatsat_kernel::{Context, Entry, Fault, Field, Level, Publisher, Value};

use super::{TABLE, as_name};
use crate::mil1553::data::{Data, Written, listed, publish_services};

struct SignalField {
    signal: Signal,
    field: Field<Value>,
}

pub struct Signals {
    name: String,
    most_words: usize,
    initial: Vec<u16>,
    list: Field<[u16]>,
    signals: Vec<SignalField>,
    /// Only if a signal has limits.
    in_limits: Option<Field<bool>>,
}

impl Signals {
    /// Words that the table says nothing of.
    pub fn publish_bare(publisher: &mut Publisher, name: &str) -> Self {
        Self {
            name: name.into(),
            most_words: MAX_DATA_WORDS,
            initial: Vec::new(),
            list: publisher.field(name, "", &[][..]),
            signals: Vec::new(),
            in_limits: None,
        }
    }

    /// A signal's field is `prefix` and its name. If that is `taken`, it goes under the message's `name`.
    pub fn publish(
        publisher: &mut Publisher,
        name: &str,
        message: &Message,
        prefix: &str,
        taken: &mut HashSet<String>,
    ) -> Result<Self, SettingError> {
        let initial = message.initial_words();
        let list = publisher.field(name, "", &initial[..]);
        let signals = message.signals.iter().map(|signal| {
            let short = as_name(&signal.name);
            let path = [format!("{prefix}{short}"), format!("{name}.{short}")]
                .into_iter()
                .find(|path| taken.insert(path.clone()))
                .ok_or_else(|| {
                    let cause = format!("{:?} would be a second field {name}.{short}", signal.name);
                    SettingError::in_model(publisher.name(), TABLE, cause)
                })?;
            let field = publisher.field(&path, &signal.unit, signal.initial().view());
            publisher.states(field, signal.states().iter().map(|(_, state)| state));
            Ok(SignalField { signal: signal.clone(), field })
        });
        let signals = signals.collect::<Result<_, SettingError>>()?;
        let mut fields =
            Self { name: name.into(), most_words: initial.len(), initial, list, signals, in_limits: None };
        if message.signals.iter().any(|signal| signal.min.or(signal.max).is_some()) {
            let is_within = fields.are_within_limits(&fields.initial);
            fields.in_limits = Some(publisher.field(&format!("{name}.in_limits"), "", is_within));
        }
        Ok(fields)
    }

    fn are_within_limits(&self, words: &[u16]) -> bool {
        self.signals.iter().all(|SignalField { signal, .. }| {
            let number = signal.bits(words).and_then(|bits| signal.number(bits));
            number.is_none_or(|number| signal.is_within_limits(number))
        })
    }

    fn show_words(&self, cx: &mut Context, words: &[u16]) {
        cx.set(self.list, words);
        if let Some(field) = self.in_limits {
            cx.set(field, self.are_within_limits(words));
        }
    }

    /// Warns when a signal's bits stop being a number, and not again while they stay so.
    #[cold]
    fn report_malformed(&self, cx: &mut Context, signal: &Signal, words: &[u16]) {
        if let Some(bits) = signal.bits(words)
            && signal.decode(cx.get(self.list)) != Value::Nothing
        {
            let (message, name) = (&self.name, &signal.name);
            cx.log(
                Level::Warning,
                format_args!("{message}: {name} keeps its value: {bits:#X} is not binary-coded decimal"),
            );
        }
    }
}

impl Data for Signals {
    fn initial(&self) -> &[u16] {
        &self.initial
    }

    fn reset(&self, cx: &mut Context) {
        self.show(cx, &self.initial);
    }

    fn title(&self) -> Option<&str> {
        Some(&self.name)
    }

    fn watch(&self, publisher: &mut Publisher) -> [(Entry, Written); 2] {
        publish_services(publisher, &self.name, self.list, self.signals.iter().map(|signal| signal.field))
    }

    fn show(&self, cx: &mut Context, words: &[u16]) {
        for SignalField { signal, field } in &self.signals {
            match signal.decode(words) {
                Value::Nothing => self.report_malformed(cx, signal, words),
                value => cx.set(*field, value.view()),
            }
        }
        self.show_words(cx, words);
    }

    fn collect(&self, cx: &mut Context, written: Written) -> Result<DataWords, Fault> {
        let mut words = listed(&self.name, cx.get(self.list), self.most_words)?;
        while words.len() < self.initial.len() {
            words.extend(&[0]);
        }
        match written {
            Written::List => self.show(cx, &words),
            Written::Named => {
                for SignalField { signal, field } in &self.signals {
                    signal
                        .encode(cx.get(*field), &mut words)
                        .map_err(|misfit| Fault::new(format_args!("{}: {misfit}", self.name)))?;
                }
                self.show_words(cx, &words);
            }
        }
        Ok(words)
    }
}
