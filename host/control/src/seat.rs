//! Where a debugger sits: at a session of its own, or at one that it shares with clients.

use std::ops::DerefMut;

use flatsat_kernel::Ending;

use crate::Session;

pub trait Seat<'k>: DerefMut<Target = Session<'k>> {
    /// Lets the others have their turn. The error is how one of them has ended the run.
    fn give_turn(&mut self, _is_halted: bool) -> Result<(), Ending> {
        Ok(())
    }
}

impl<'k> Seat<'k> for &mut Session<'k> {}

/// Decides when a run goes on, until it is over.
pub type Debugger<'a> = Box<dyn for<'k> FnOnce(&mut dyn Seat<'k>) -> Ending + 'a>;
