//! A terminal's set-up and its model's orders, as requests to a board.

use flatsat_core::mil1553::{BufferError, DataWords};
use flatsat_kernel::{Context, Fault};
use flatsat_simfe_hal::messages::{Packed, Request};
use flatsat_simfe_hal::port::TerminalState;

use crate::orders::{Order, not_understood};
use crate::port::Link;
use crate::terminal::{BUILT_IN_TEST, CONDITIONS, DISCARD, POWER, SILENCE, VECTOR, WRITE};
use crate::{SubaddressSpec, TerminalSpec};

pub(super) struct Feed {
    address: u8,
    pub state: TerminalState,
}

impl Feed {
    /// Adds the requests that put the terminal on its board.
    pub fn new(spec: &TerminalSpec, stand_in: bool, requests: &mut Vec<Request>) -> Self {
        let address = spec.config.address;
        let state = TerminalState { illegal_mode_codes: spec.illegal_mode_codes, ..Default::default() };
        let declare = |&SubaddressSpec { number, direction, buffering, legality, .. }: &SubaddressSpec| {
            Request::Declare { address, subaddress: number, direction, buffering, legality }
        };
        requests.push(Request::Attach { config: spec.config, stand_in });
        requests.extend(spec.subaddresses.iter().map(declare));
        requests.push(Request::SetState { address, state });
        Self { address, state }
    }

    /// Adds a request for each order that the model has given.
    pub fn take_orders(
        &mut self,
        link: &Link,
        cx: &mut Context,
        requests: &mut Vec<Request>,
    ) -> Result<(), Fault> {
        let (address, state_before) = (self.address, self.state);
        link.obey(cx, &mut Vec::new(), |Order { code, target, words }| {
            match code {
                WRITE => {
                    let data = Packed(DataWords::from_slice(words).ok_or(BufferError::TooLong(words.len()))?);
                    requests.push(Request::Write { address, subaddress: target.try_into()?, data });
                }
                DISCARD => requests.push(Request::Discard { address, subaddress: target.try_into()? }),
                CONDITIONS => self.state.conditions = target,
                VECTOR => self.state.vector_word = target,
                BUILT_IN_TEST => self.state.built_in_test_word = target,
                POWER if target == 0 => {
                    return Err(Fault::new("a terminal on a board cannot be powered off or reset"));
                }
                SILENCE if target != 0 => return Err(Fault::new("a terminal on a board cannot be silenced")),
                POWER | SILENCE => {}
                _ => return Err(not_understood()),
            }
            Ok(())
        })?;
        if self.state != state_before {
            requests.push(Request::SetState { address, state: self.state });
        }
        Ok(())
    }
}
