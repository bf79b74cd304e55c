//! The image for a real board. docs/firmware.md has its wiring, and `fault.rs` relies on PB12 and port C.

#![no_std]
#![no_main]

use core::cell::RefCell;
use core::convert::Infallible;

use embedded_hal::digital::{ErrorType, OutputPin};
use embedded_hal::spi::MODE_0;
use embedded_hal_bus::spi::RefCellDevice;
use flatsat_simfe_hal::hi6138::Hi6138;
use flatsat_simfe_hal::node::Hardware;
use flatsat_simfe_hal::port::{AnalogInputs, Peripherals, PortError};
use flatsat_stm32f405::clock::{CORE_HZ, Delay};
use flatsat_stm32f405::{Board, CHIPS, Watchdog, log, uart};
use stm32f4xx_hal::adc::Adc;
use stm32f4xx_hal::adc::config::{AdcConfig, Clock, SampleTime};
use stm32f4xx_hal::gpio::alt::{usart1, usart2, usart3};
use stm32f4xx_hal::gpio::{Analog, DynamicPin, Output, PB12, PC0, PC1, PC2, PC3, PinState, PushPull, Speed};
use stm32f4xx_hal::prelude::*;
use stm32f4xx_hal::{pac, rcc};

// SAFETY: nothing else has this name, by which the host finds it.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
static FLATSAT_IDENTITY: log::Identity = log::identity("stm32f405");

const CRYSTAL_HZ: u32 = 8_000_000;
/// A quarter of its bus's clock. Half would pass the chips' limit of 40 MHz.
const SPI_HZ: u32 = uart::APB2_HZ / 4;
const RS422_BAUD: u32 = 115_200;

struct Real {
    inhibit: PB12<Output>,
}

impl Board for Real {
    /// The driver inhibits through SPI; this pin does so even if that fails.
    fn set_armed(&mut self, armed: bool) {
        self.inhibit.set_state((!armed).into());
    }

    /// It never sleeps: messages must start on time, and a probe cannot attach to a sleeping chip.
    fn idle(&mut self) {}
}

/// A pin that floats, at the level of its resistor, until a bench gives it one.
struct Discrete<'a>(&'a mut dyn FnMut(PinState));

fn driver<const N: u8>(mut pin: DynamicPin<'C', N>) -> impl FnMut(PinState) {
    move |level| pin.make_push_pull_output_in_state(level)
}

impl ErrorType for Discrete<'_> {
    type Error = Infallible;
}

impl OutputPin for Discrete<'_> {
    fn set_low(&mut self) -> Result<(), Infallible> {
        self.0(PinState::Low);
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        self.0(PinState::High);
        Ok(())
    }
}

struct Converter {
    adc: Adc<pac::ADC1>,
    pins: (PC0<Analog>, PC1<Analog>, PC2<Analog>, PC3<Analog>),
}

impl AnalogInputs for Converter {
    fn channels(&self) -> u8 {
        4
    }

    fn full_scale(&self) -> u16 {
        4095
    }

    fn sample(&mut self, channel: u8) -> Result<u16, PortError> {
        let time = SampleTime::Cycles_56;
        match channel {
            0 => Ok(self.adc.convert(&self.pins.0, time)),
            1 => Ok(self.adc.convert(&self.pins.1, time)),
            2 => Ok(self.adc.convert(&self.pins.2, time)),
            3 => Ok(self.adc.convert(&self.pins.3, time)),
            _ => Err(PortError::NoChannel(channel)),
        }
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let (core, chip) = (cortex_m::Peripherals::take().unwrap(), pac::Peripherals::take().unwrap());
    let watchdog = Watchdog::start(chip.IWDG);
    let mut rcc = chip.RCC.constrain();
    let (a, b, c) = (chip.GPIOA.split(&mut rcc), chip.GPIOB.split(&mut rcc), chip.GPIOC.split(&mut rcc));
    let inhibit = b.pb12.into_push_pull_output_in_state(PinState::High);
    let chips_reset = c.pc6.into_push_pull_output_in_state(PinState::Low);

    let clocks = rcc::Config::hse(CRYSTAL_HZ.Hz()).sysclk(CORE_HZ.Hz());
    let mut rcc = rcc.freeze(clocks.pclk1(uart::APB1_HZ.Hz()).pclk2(uart::APB2_HZ.Hz()));
    // A crystal that stops raises the NMI.
    rcc.cr().modify(|_, w| w.csson().set_bit());

    // Each conversion sets the pin's alternate function, and compiles only if the pin has it.
    let _: (usart1::Tx<PushPull>, usart1::Rx<PushPull>) =
        (a.pa9.into(), a.pa10.internal_pull_up(true).into());
    let _: usart2::Tx<PushPull> = a.pa2.into();
    let _: (usart3::Tx<PushPull>, usart3::Rx<PushPull>) =
        (b.pb10.into(), b.pb11.internal_pull_up(true).into());
    rcc.apb1enr().modify(|_, w| w.usart3en().set_bit());
    flatsat_stm32f405::start(core.SYST, &rcc, &FLATSAT_IDENTITY);
    uart::RS422.start(RS422_BAUD);

    let spi_pins = (
        Some(a.pa5.into_alternate::<5>().speed(Speed::High)),
        Some(a.pa6.internal_pull_down(true)),
        Some(a.pa7.into_alternate::<5>().speed(Speed::High)),
    );
    let spi = RefCell::new(chip.SPI1.spi(spi_pins, MODE_0, SPI_HZ.Hz(), &mut rcc));
    let selects: [_; CHIPS] = [
        b.pb6.into_push_pull_output_in_state(PinState::High).speed(Speed::High).erase(),
        b.pb7.into_push_pull_output_in_state(PinState::High).speed(Speed::High).erase(),
    ];
    let devices = selects.map(|select| {
        let Ok(device) = RefCellDevice::new(&spi, select, Delay);
        device
    });

    let mut io = Peripherals {
        inputs: &mut [
            a.pa0.into_pull_down_input().erase(),
            a.pa1.into_pull_down_input().erase(),
            a.pa3.into_pull_down_input().erase(),
            a.pa4.into_pull_down_input().erase(),
        ],
        outputs: &mut [
            Discrete(&mut driver(c.pc4.into_dynamic())),
            Discrete(&mut driver(c.pc5.into_dynamic())),
            Discrete(&mut driver(c.pc7.into_dynamic())),
            Discrete(&mut driver(c.pc8.into_dynamic())),
        ],
        converter: Converter {
            // The default, half of its bus's clock, would pass the converter's limit of 36 MHz.
            adc: Adc::new(chip.ADC1, true, AdcConfig::default().clock(Clock::Pclk2_div_4), &mut rcc),
            pins: (c.pc0.into_analog(), c.pc1.into_analog(), c.pc2.into_analog(), c.pc3.into_analog()),
        },
        serial: &mut [&uart::RS422],
    };
    let mut port = Hi6138::new(devices, chips_reset, Delay);
    flatsat_stm32f405::run(Hardware { port: &mut port, io: &mut io }, Real { inhibit }, watchdog)
}
