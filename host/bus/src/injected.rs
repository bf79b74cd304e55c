//! Keeps the engines' fault rules in step with what has been injected and withdrawn.

use flatsat_core::mil1553::{BusCounts, Controller, ControllerConfig, FaultRule, Monitor};
use flatsat_kernel::{Random, Time};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::faults::MAX_FAULTS;
use crate::injection::Injection;
use crate::stations::Engines;

#[derive(Serialize, Deserialize)]
struct Live {
    injection: Injection,
    /// Where its rule is among the engines' rules, while it is there. That copy counts the strikes.
    place: Option<usize>,
    is_wanted: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Injected {
    live: Vec<Live>,
    random: Random,
    /// How many of the engines' rules come from the bench file. They stay, and come first.
    lasting: usize,
    timeout: Time,
    /// What engines that have been replaced had counted.
    earlier: BusCounts,
    /// Whether the engines have a rule that has been withdrawn.
    has_stale_rule: bool,
}

impl Injected {
    pub fn new(random: Random, lasting: usize, timeout: Time) -> Self {
        let earlier = BusCounts::default();
        Self { live: Vec::new(), random, lasting, timeout, earlier, has_stale_rule: false }
    }

    /// As before anything was injected.
    pub fn afresh(&self, random: Random) -> Self {
        Self::new(random, self.lasting, self.timeout)
    }

    pub fn add(&mut self, injection: Injection) -> Result<(), String> {
        self.withdraw(&injection.id);
        if self.live.len() == MAX_FAULTS {
            return Err(format!("a bus holds at most {MAX_FAULTS} injected faults"));
        }
        self.live.push(Live { injection, place: None, is_wanted: false });
        Ok(())
    }

    pub fn withdraw(&mut self, id: &str) {
        if let Some(index) = self.live.iter().position(|live| live.injection.id == id) {
            self.has_stale_rule |= self.live.remove(index).place.is_some();
        }
    }

    #[inline]
    pub fn counts(&self, engines: &Engines) -> BusCounts {
        let (earlier, since) = (&self.earlier, engines.counts());
        BusCounts {
            messages: earlier.messages + since.messages,
            errors: earlier.errors + since.errors,
            faults: earlier.faults + since.faults,
        }
    }

    /// Call before each step of the engines. If that may start a message, this chooses the rules for it.
    #[inline]
    pub fn prepare(&mut self, engines: &mut Engines, now: Time, cue_due: Time) {
        let has_work = self.has_stale_rule || !self.live.is_empty();
        if has_work && engines.is_quiet() && engines.controller.due().min(cue_due) <= now {
            self.choose(engines, now);
        }
    }

    fn choose(&mut self, engines: &mut Engines, now: Time) {
        let mut has_changed = std::mem::take(&mut self.has_stale_rule);
        self.live.retain_mut(|Live { injection: Injection { rule, probability, .. }, place, is_wanted }| {
            if let Some(counted) = place.and_then(|place| engines.faults().get(place)) {
                *rule = *counted;
            }
            let is_left = rule.struck() < rule.times && now < rule.until;
            *is_wanted = is_left && probability.is_none_or(|chance| self.random.random::<f64>() < chance);
            has_changed |= *is_wanted != place.is_some();
            is_left
        });
        if has_changed {
            self.replace_rules(engines);
        }
    }

    /// The engines only ever gain rules. But between messages nothing is on the wire or in the monitor, so
    /// the controller and the terminals can move to new engines.
    fn replace_rules(&mut self, engines: &mut Engines) {
        self.earlier = self.counts(engines);
        let mut rules: Vec<FaultRule> = engines.faults().iter().take(self.lasting).copied().collect();
        for live in &mut self.live {
            live.place = live.is_wanted.then_some(rules.len());
            rules.extend(live.is_wanted.then_some(live.injection.rule));
        }
        let controller =
            std::mem::replace(&mut engines.controller, Controller::new(ControllerConfig::default()));
        let old = std::mem::replace(engines, Engines::new(controller, Monitor::new(self.timeout)));
        (engines.terminals, engines.cut, engines.elsewhere) = (old.terminals, old.cut, old.elsewhere);
        rules.into_iter().for_each(|rule| engines.add_fault(rule).expect("its lists grow"));
    }
}

#[cfg(test)]
mod tests {
    use flatsat_kernel::{Publisher, Setup};

    use super::*;
    use crate::injection::parse;

    #[test]
    fn spent_and_withdrawn_rules_leave_the_engines() {
        let mut engines = Engines::new(Controller::new(ControllerConfig::default()), Monitor::default());
        let random = Publisher::new("bus", "bus", &Setup::default()).random();
        let mut injected = Injected::new(random, 0, Time::from_micros(14));
        for (id, until) in [("a", "1s"), ("b", "2s"), ("c", "3s"), ("c", "4s")] {
            let order = format!("id = '{id}'\nkind = 'babble'\nuntil = '{until}'");
            injected.add(parse(&order).unwrap().1).unwrap();
        }
        let mut rules_at = |injected: &mut Injected, seconds| {
            injected.choose(&mut engines, Time::from_secs(seconds));
            (injected.live.len(), engines.faults().len())
        };
        assert_eq!([0, 1].map(|seconds| rules_at(&mut injected, seconds)), [(3, 3), (2, 2)]);
        injected.withdraw("b");
        assert_eq!([1, 3, 4].map(|seconds| rules_at(&mut injected, seconds)), [(1, 1), (1, 1), (0, 0)]);
    }
}
