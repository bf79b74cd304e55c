//! What both images share: everything but the board's set-up.

#![no_std]

pub mod clock;
mod fault;
pub mod log;
mod memory;
pub mod uart;
mod watchdog;

use cortex_m::peripheral::SYST;
use flatsat_core::time::Time;
use flatsat_simfe_hal::link::{BAUD, MAX_FRAME};
use flatsat_simfe_hal::node::{Hardware, Node};
use stm32f4xx_hal::pac::RCC;

use crate::uart::HOST;
pub use crate::watchdog::Watchdog;

/// How many HI-6138 chips a board has.
pub const CHIPS: usize = 2;

/// The next frame is made when so few bytes wait, which keeps the line busy and its frames full.
const NEARLY_SENT: usize = 128;
const HEALTH_PERIOD: Time = Time::from_millis(100);

/// What the main loop asks of a board, besides its ports.
pub trait Board {
    /// Told after every turn.
    fn set_armed(&mut self, armed: bool);

    /// Nothing is due. It must return by the next interrupt.
    fn idle(&mut self);
}

/// Starts the clock, the host link and the log. The core and its buses must be at their full speeds.
pub fn start(systick: SYST, rcc: &RCC, identity: &log::Identity) {
    rcc.apb2enr().modify(|_, w| w.usart1en().set_bit());
    rcc.apb1enr().modify(|_, w| w.usart2en().set_bit());
    // A peripheral ignores writes for two cycles of its bus after it gets its clock.
    cortex_m::asm::dsb();
    clock::start(systick);
    log::start(identity);
    HOST.start(BAUD);
    if rcc.csr().read().wdgrstf().bit() {
        defmt::error!("the watchdog has reset the board");
    }
    rcc.csr().modify(|_, w| w.rmvf().set_bit());
}

/// The node is built in place on the stack; a static would take a copy. This is not inlined, so that its
/// temporaries leave again.
#[inline(never)]
fn new_node(hardware: &Hardware) -> Node {
    Node::new(memory::count_boot(), hardware)
}

pub fn run(mut hardware: Hardware, mut board: impl Board, watchdog: Watchdog) -> ! {
    let mut node = new_node(&hardware);
    let (mut now, mut health, mut bytes) = (Time::ZERO, Health::default(), [0; MAX_FRAME]);
    defmt::info!("ready, with outputs safe");
    loop {
        watchdog.feed();
        now = now.max(clock::now());
        let length = HOST.receive(&mut bytes);
        node.receive(now, &bytes[..length], &mut hardware);
        node.poll(now, &mut hardware);
        board.set_armed(node.is_armed());
        while HOST.backlog() <= NEARLY_SENT
            && let length @ 1.. = node.next_frame(now, &mut bytes)
        {
            HOST.send_all(&bytes[..length]);
        }
        if node.due() > now {
            health.report(now);
            board.idle();
        }
    }
}

/// The worst that has been logged.
#[derive(Default)]
struct Health {
    due: Time,
    stack: usize,
    overruns: [u32; 2],
}

impl Health {
    fn report(&mut self, now: Time) {
        if now < self.due {
            return;
        }
        let (stack, overruns) = (memory::stack_used(), [HOST.overruns(), uart::RS422.overruns()]);
        if stack != self.stack {
            defmt::info!("stack: {=usize} of {=usize} bytes used", stack, memory::stack_size());
        }
        if overruns != self.overruns {
            defmt::warn!("bytes lost: {=u32} from the host, {=u32} from RS-422", overruns[0], overruns[1]);
        }
        *self = Self { due: now + HEALTH_PERIOD, stack, overruns };
    }
}
