//! The serial ports. Interrupts move every byte, so none is lost while the main loop is busy with SPI.
//!
//! At 2 Mbaud a byte arrives every 840 cycles. No handler or critical section comes near that.

use core::convert::Infallible;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize};

use cortex_m::peripheral::NVIC;
use stm32f4xx_hal::pac::{self, Interrupt, interrupt, usart1::RegisterBlock};

use crate::clock::CORE_HZ;

pub const APB1_HZ: u32 = CORE_HZ / 4;
pub const APB2_HZ: u32 = CORE_HZ / 2;

pub static HOST: Uart<1, 1024, 512> = Uart::new();
pub static LOG: Uart<2, 1, 128> = Uart::new();
/// It queues little, so that it falls silent soon after the board goes safe.
pub static RS422: Uart<3, 256, 16> = Uart::new();

#[interrupt]
fn USART1() {
    HOST.service();
}

#[interrupt]
fn USART2() {
    LOG.service();
}

#[interrupt]
fn USART3() {
    RS422.service();
}

/// A queue between one writer and one reader. `N` is a power of two, so that the counts may wrap.
struct Ring<const N: usize> {
    bytes: [AtomicU8; N],
    pushed: AtomicUsize,
    popped: AtomicUsize,
}

impl<const N: usize> Ring<N> {
    const fn new() -> Self {
        assert!(N.is_power_of_two());
        Self {
            bytes: [const { AtomicU8::new(0) }; N],
            pushed: AtomicUsize::new(0),
            popped: AtomicUsize::new(0),
        }
    }

    fn len(&self) -> usize {
        self.pushed.load(Acquire).wrapping_sub(self.popped.load(Acquire))
    }

    fn push(&self, byte: u8) -> bool {
        let has_room = self.len() < N;
        if has_room {
            let place = self.pushed.load(Relaxed);
            self.bytes[place % N].store(byte, Relaxed);
            self.pushed.store(place.wrapping_add(1), Release);
        }
        has_room
    }

    fn pop(&self) -> Option<u8> {
        (self.len() > 0).then(|| {
            let place = self.popped.load(Relaxed);
            let byte = self.bytes[place % N].load(Relaxed);
            self.popped.store(place.wrapping_add(1), Release);
            byte
        })
    }
}

/// USART `NUMBER`, with 8 data bits, no parity, one stop bit, and queues of `RX` and `TX` bytes.
pub struct Uart<const NUMBER: u8, const RX: usize, const TX: usize> {
    received: Ring<RX>,
    to_send: Ring<TX>,
    overruns: AtomicU32,
}

impl<const NUMBER: u8, const RX: usize, const TX: usize> Uart<NUMBER, RX, TX> {
    const HARDWARE: (*const RegisterBlock, Interrupt, u32) = match NUMBER {
        1 => (pac::USART1::PTR, Interrupt::USART1, APB2_HZ),
        2 => (pac::USART2::PTR, Interrupt::USART2, APB1_HZ),
        3 => (pac::USART3::PTR, Interrupt::USART3, APB1_HZ),
        _ => panic!("no such USART"),
    };

    const fn new() -> Self {
        Self { received: Ring::new(), to_send: Ring::new(), overruns: AtomicU32::new(0) }
    }

    #[allow(unsafe_code)]
    fn registers() -> &'static RegisterBlock {
        // SAFETY: the address is the PAC's. After `start` only `service` uses it, and never re-entrantly.
        unsafe { &*Self::HARDWARE.0 }
    }

    /// The USART must have its clock.
    #[allow(unsafe_code)]
    pub fn start(&self, baud: u32) {
        let (_, interrupt, bus_hz) = Self::HARDWARE;
        let sixteenths = ((bus_hz + baud / 2) / baud) as u16;
        let registers = Self::registers();
        registers
            .brr()
            .write(|w| w.div_mantissa().set(sixteenths >> 4).div_fraction().set(sixteenths as u8 & 15));
        registers.cr1().write(|w| w.ue().set_bit().te().set_bit().re().bit(RX > 1).rxneie().bit(RX > 1));
        // SAFETY: no critical section here relies on masking a single interrupt.
        unsafe { NVIC::unmask(interrupt) };
    }

    fn service(&self) {
        let registers = Self::registers();
        let status = registers.sr().read();
        if status.rxne().bit() || status.ore().bit() {
            // Reading the data after the status also clears an overrun.
            let is_kept = self.received.push(registers.dr().read().dr().bits() as u8);
            if !is_kept || status.ore().bit() {
                self.overruns.fetch_add(1, Relaxed);
            }
        }
        while self.to_send.len() > 0
            && registers.sr().read().txe().bit()
            && let Some(byte) = self.to_send.pop()
        {
            registers.dr().write(|w| w.dr().set(byte.into()));
        }
        registers.cr1().modify(|_, w| w.txeie().bit(self.to_send.len() > 0));
    }

    /// Takes the bytes that have arrived, and returns how many.
    pub fn receive(&self, buffer: &mut [u8]) -> usize {
        buffer.iter_mut().map_while(|place| self.received.pop().map(|byte| *place = byte)).count()
    }

    /// Queues the bytes that there is room for, and returns how many.
    pub fn send(&self, bytes: &[u8]) -> usize {
        let count = bytes.iter().take_while(|&&byte| self.to_send.push(byte)).count();
        NVIC::pend(Self::HARDWARE.1);
        count
    }

    /// Waits for room where it must, even with interrupts off.
    pub fn send_all(&self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            bytes = &bytes[self.send(bytes)..];
            cortex_m::interrupt::free(|_| self.service());
        }
    }

    /// Waits until the last bit has left, even with interrupts off.
    pub fn drain(&self) {
        while self.to_send.len() > 0 || !Self::registers().sr().read().tc().bit() {
            cortex_m::interrupt::free(|_| self.service());
        }
    }

    pub fn has_input(&self) -> bool {
        self.received.len() > 0
    }

    pub fn backlog(&self) -> usize {
        self.to_send.len()
    }

    /// How often received bytes were lost.
    pub fn overruns(&self) -> u32 {
        self.overruns.load(Relaxed)
    }
}

impl<const NUMBER: u8, const RX: usize, const TX: usize> embedded_io::ErrorType for &Uart<NUMBER, RX, TX> {
    type Error = Infallible;
}

impl<const NUMBER: u8, const RX: usize, const TX: usize> embedded_io::ReadReady for &Uart<NUMBER, RX, TX> {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        Ok(self.has_input())
    }
}

impl<const NUMBER: u8, const RX: usize, const TX: usize> embedded_io::Read for &Uart<NUMBER, RX, TX> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        while !buffer.is_empty() && !self.has_input() {}
        Ok(self.receive(buffer))
    }
}

impl<const NUMBER: u8, const RX: usize, const TX: usize> embedded_io::WriteReady for &Uart<NUMBER, RX, TX> {
    fn write_ready(&mut self) -> Result<bool, Infallible> {
        Ok(self.backlog() < TX)
    }
}

impl<const NUMBER: u8, const RX: usize, const TX: usize> embedded_io::Write for &Uart<NUMBER, RX, TX> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        while !bytes.is_empty() && self.backlog() == TX {}
        Ok(self.send(bytes))
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        self.drain();
        Ok(())
    }
}
