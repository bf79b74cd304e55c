//! The bus's routines that inject and withdraw a fault.

use flatsat_kernel::{Context, Level, Time};

use super::BusModel;
use crate::injection;

impl BusModel {
    #[cold]
    pub(super) fn inject(&mut self, order: &str, now: Time) -> Result<(), String> {
        let (kind, mut injection) = injection::parse(order).map_err(|error| error.to_string())?;
        let (rule, may_be_real) = (&mut injection.rule, self.real_faults.contains(&kind));
        let on_wire = self.reach.as_ref().map_or(Ok(false), |reach| reach.place_fault(rule, may_be_real))?;
        if let Some(wire) = self.stations.wire.as_mut().filter(|_| on_wire) {
            if injection.probability.is_some() || (rule.times, rule.until) == (u64::MAX, Time::MAX) {
                return Err(format!(
                    "the board {} can neither withdraw a fault nor draw lots; give `times` or `until`, and no `probability`",
                    wire.name
                ));
            }
            // The wire is behind the bench.
            rule.from = rule.from.max(now);
            wire.add_fault(*rule);
            self.injected_on_wire.push(injection.id.clone());
        }
        self.has_been_injected = true;
        self.injected.add(injection)
    }

    #[cold]
    pub(super) fn withdraw(&mut self, id: &str, cx: &mut Context) {
        self.injected.withdraw(id);
        if self.injected_on_wire.iter().any(|other| other == id) {
            cx.log(
                Level::Warning,
                format_args!("the fault {id} stays on the board's wire until it is spent"),
            );
        }
    }
}
