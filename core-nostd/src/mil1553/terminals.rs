//! The terminals of one bus, and which of them a burst can affect.

use serde::{Deserialize, Serialize};

use super::burst::Burst;
use super::observer::{Errand, Observer, Standing};
use super::subsystem::{Handled, Subsystem};
use super::terminal::{Response, Terminal};
use super::word::BROADCAST;
use crate::storage::{Full, List, Storage};
use crate::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AttachError {
    #[error("terminal address {0} is not from 0 to 30")]
    OutOfRange(u8),
    #[error("terminal address {0} is taken")]
    Taken(u8),
    #[error("no room for another terminal: {0}")]
    Storage(#[from] Full),
}

/// Up to 31 terminals. Sets of them are masks with a bit for each address.
#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "S::List<Terminal<B>>: Serialize",
    deserialize = "S::List<Terminal<B>>: Deserialize<'de>"
))]
pub struct Terminals<S: Storage, B> {
    list: S::List<Terminal<B>>,
    /// Places in `list`, by address.
    index: [u8; 32],
    present: u32,
    in_message: u32,
    /// By address, for the distant terminals that are in a message.
    distant_deadlines: [Time; 31],
}

impl<S: Storage, B> Default for Terminals<S, B> {
    fn default() -> Self {
        Self {
            list: Default::default(),
            index: [u8::MAX; 32],
            present: 0,
            in_message: 0,
            distant_deadlines: [Time::ZERO; 31],
        }
    }
}

/// The addresses in a mask, lowest first.
#[inline]
pub(super) fn each_address(mut mask: u32) -> impl Iterator<Item = u8> {
    core::iter::from_fn(move || {
        let address = (mask != 0).then(|| mask.trailing_zeros() as u8)?;
        mask &= mask - 1;
        Some(address)
    })
}

impl<S: Storage, B: Subsystem> Terminals<S, B> {
    pub fn attach(&mut self, terminal: Terminal<B>) -> Result<(), AttachError> {
        let address = terminal.config().address;
        self.check_free(address)?;
        self.list.try_push(terminal)?;
        self.index[usize::from(address)] = self.list.len() as u8 - 1;
        self.present |= 1 << address;
        Ok(())
    }

    /// Adds a terminal whose engine a [`Bus`](super::Bus) reaches through [`Observer::distant_terminal`].
    pub fn attach_distant(&mut self, address: u8) -> Result<(), AttachError> {
        self.check_free(address)?;
        self.present |= 1 << address;
        Ok(())
    }

    fn check_free(&self, address: u8) -> Result<(), AttachError> {
        match address {
            BROADCAST.. => Err(AttachError::OutOfRange(address)),
            _ if self.present & 1 << address != 0 => Err(AttachError::Taken(address)),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn get(&self, address: u8) -> Option<&Terminal<B>> {
        self.list.get(usize::from(*self.index.get(usize::from(address))?))
    }

    #[inline]
    pub fn subsystem(&mut self, address: u8) -> Option<&mut B> {
        Some(&mut self.get_mut(address)?.subsystem)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, address: u8) -> Option<&mut Terminal<B>> {
        self.list.get_mut(usize::from(*self.index.get(usize::from(address))?))
    }

    /// The terminals that commands with these addresses are for.
    #[inline]
    pub(super) fn addressed(&self, addresses: u32) -> u32 {
        if addresses & 1 << BROADCAST != 0 { self.present } else { self.present & addresses }
    }

    #[inline]
    pub(super) fn in_message(&self) -> u32 {
        self.in_message
    }

    /// The only terminals that `burst` can affect: those it addresses, and those in a message.
    pub fn audience(&self, burst: &Burst) -> u32 {
        self.addressed(burst.addresses().0) | self.in_message
    }

    /// [`Terminal::hear`] for the terminal at `address`, if there is one.
    #[inline]
    pub fn hear(
        &mut self,
        address: u8,
        burst: &Burst,
        reply: &mut Burst,
        notify: &mut impl FnMut(u8, &mut B, &Handled<'_>),
    ) -> Response {
        self.with(address, |terminal| {
            terminal.hear(burst, reply, &mut |subsystem, handled| notify(address, subsystem, handled))
        })
    }

    /// [`Terminal::advance`] for all.
    #[inline]
    pub fn advance(&mut self, now: Time, notify: &mut impl FnMut(u8, &mut B, &Handled<'_>)) {
        for address in each_address(self.in_message) {
            self.with(address, |terminal| {
                terminal.advance(now, &mut |subsystem, handled| notify(address, subsystem, handled));
            });
        }
    }

    /// The earliest [`Terminal::deadline`].
    #[inline]
    pub fn deadline(&self) -> Option<Time> {
        let deadline = |address| match self.get(address) {
            Some(terminal) => terminal.deadline(),
            None => Some(self.distant_deadlines[usize::from(address)]),
        };
        each_address(self.in_message).filter_map(deadline).min()
    }

    /// Has the terminal at `address` do an errand, wherever its engine is. Returns whether it replies.
    #[inline(always)]
    pub(super) fn run(&mut self, address: u8, errand: Errand<'_>, observer: &mut impl Observer<B>) -> bool {
        let Standing { replies, deadline } = match self.get_mut(address) {
            Some(terminal) => {
                if let Errand::Hear { is_addressed: true, .. } = errand {
                    observer.before_command(address, &mut terminal.subsystem);
                }
                terminal.run(errand, &mut |subsystem, handled| {
                    observer.terminal_finished(address, subsystem, handled)
                })
            }
            None => self.run_distant(address, errand, observer),
        };
        self.in_message = self.in_message & !(1 << address) | u32::from(deadline.is_some()) << address;
        replies
    }

    #[cold]
    fn run_distant(&mut self, address: u8, errand: Errand<'_>, observer: &mut impl Observer<B>) -> Standing {
        let known = &mut self.distant_deadlines[usize::from(address)];
        if matches!(errand, Errand::Advance(now) if now < *known) {
            return Standing { replies: false, deadline: Some(*known) };
        }
        let standing = observer.distant_terminal(address, errand);
        *known = standing.deadline.unwrap_or_default();
        standing
    }

    #[inline]
    fn with<R: Default>(&mut self, address: u8, act: impl FnOnce(&mut Terminal<B>) -> R) -> R {
        let Some(terminal) = self.get_mut(address) else { return R::default() };
        let result = act(terminal);
        let in_message = u32::from(terminal.deadline().is_some());
        self.in_message = self.in_message & !(1 << address) | in_message << address;
        result
    }
}
