//! Where a paced run's wall time goes, so that an overrun can be laid at someone's door.

use std::time::{Duration, Instant};

use crate::kernel::{Kernel, ModelId};

/// An index into [`Stopwatch::spent`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Account(usize);

impl Account {
    /// Between instants: the operating system's delay in waking the run.
    pub const HOST: Self = Self(0);
    pub const RECORDER: Self = Self(1);

    pub fn of(model: ModelId) -> Self {
        Self(2 + model)
    }
}

pub(crate) struct Stopwatch {
    running: Account,
    since: Instant,
    spent: Vec<Duration>,
    charged: Vec<Account>,
}

impl Stopwatch {
    pub fn new(models: usize) -> Self {
        let spent = vec![Duration::ZERO; Account::of(models).0];
        Self { running: Account::HOST, since: Instant::now(), spent, charged: Vec::new() }
    }

    fn switch(&mut self, account: Account) -> Account {
        let now = Instant::now();
        let (spent, lap) = (&mut self.spent[self.running.0], now.saturating_duration_since(self.since));
        if spent.is_zero() && !lap.is_zero() {
            self.charged.push(self.running);
        }
        (*spent, self.since) = (*spent + lap, now);
        std::mem::replace(&mut self.running, account)
    }

    /// Forgets all time spent, and counts from `from`, which may lie ahead.
    pub fn restart(&mut self, from: Instant) {
        self.charged.drain(..).for_each(|account| self.spent[account.0] = Duration::ZERO);
        self.since = from;
    }
}

impl Kernel {
    /// Charges the time that `work` takes to `account`, if the run is paced.
    #[inline(always)]
    pub(crate) fn charging(&mut self, account: Account, work: impl FnOnce(&mut Self)) {
        let outer = self.stopwatch.as_mut().map(|stopwatch| stopwatch.switch(account));
        work(self);
        if let Some((stopwatch, outer)) = self.stopwatch.as_mut().zip(outer) {
            stopwatch.switch(outer);
        }
    }

    /// Who has taken the most time since the stopwatch was restarted.
    pub(crate) fn slowest(&mut self) -> String {
        let most = self.stopwatch.as_mut().and_then(|stopwatch| {
            stopwatch.switch(Account::HOST);
            stopwatch.charged.iter().copied().max_by_key(|account| stopwatch.spent[account.0])
        });
        match most.unwrap_or(Account::HOST) {
            Account::HOST => "the operating system".into(),
            Account::RECORDER => "the recorder".into(),
            Account(index) => {
                let model = index - Account::of(0).0;
                let node = self.models[model]
                    .proxy
                    .as_ref()
                    .map(|proxy| format!(" on {}", self.links.name(proxy.node)));
                format!("model {}{}", self.descriptions[model].name, node.unwrap_or_default())
            }
        }
    }
}
