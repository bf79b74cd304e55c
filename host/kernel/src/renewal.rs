//! Using one kernel for run after run, where building it would cost more than running it.

use crate::kernel::Kernel;
use crate::router::Router;
use crate::{State, Time};

impl Kernel {
    /// Becomes as just connected, with another seed and the same overseers. If that fails, because a
    /// model is on a node or cannot [`renew`](crate::Model::renew) itself, the kernel is of no more use.
    pub fn renew(&mut self, seed: u64) -> bool {
        if std::mem::replace(&mut self.state, State::Aborted) == State::Aborted {
            return false;
        }
        self.setup.seed = seed;
        for model in 0..self.models.len() {
            self.set_absence(model, None);
            let (slot, description) = (&mut self.models[model], &self.descriptions[model]);
            if !slot.code.as_mut().is_some_and(|code| code.renew(self.setup.random(&[&description.name]))) {
                return false;
            }
            for (handle, info) in (slot.first_field..).zip(&description.fields) {
                if info.access.is_own() {
                    self.fields.reset(self.fields.bound(handle), info.initial.view());
                }
            }
        }
        self.clear_events(Time::ZERO);
        self.raised.forget_instant();
        (self.router, self.events, self.stop) = (Router::default(), 0, None);
        self.state = State::Connected;
        true
    }
}
