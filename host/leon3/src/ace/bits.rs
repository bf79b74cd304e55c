//! The chip's registers and words, bit by bit.

pub fn has(word: u16, bits: u16) -> bool {
    word & bits != 0
}

pub fn when(condition: bool, bits: u16) -> u16 {
    if condition { bits } else { 0 }
}

pub mod register {
    pub const INTERRUPT_MASK: usize = 0x00;
    pub const CONFIG_1: usize = 0x01;
    pub const CONFIG_2: usize = 0x02;
    /// Written, it is start/reset.
    pub const STACK_POINTER: usize = 0x03;
    pub const CONTROL_WORD: usize = 0x04;
    pub const TIME_TAG: usize = 0x05;
    pub const INTERRUPT_STATUS: usize = 0x06;
    pub const CONFIG_3: usize = 0x07;
    pub const CONFIG_4: usize = 0x08;
    pub const CONFIG_5: usize = 0x09;
    pub const FRAME_TIME_LEFT: usize = 0x0B;
    pub const MESSAGE_TIME_LEFT: usize = 0x0C;
    pub const FRAME_TIME: usize = 0x0D;
    pub const COUNT: usize = 0x20;
}

pub mod start_reset {
    pub const RESET: u16 = 1 << 0;
    pub const START: u16 = 1 << 1;
    pub const CLEAR_INTERRUPTS: u16 = 1 << 2;
    pub const CLEAR_TIME_TAG: u16 = 1 << 3;
    pub const TEST_CLOCK: u16 = 1 << 4;
    pub const STOP_AFTER_FRAME: u16 = 1 << 5;
    pub const STOP_AFTER_MESSAGE: u16 = 1 << 6;
    pub const KNOWN: u16 = 0x007F;
}

pub mod config_1 {
    pub const TERMINAL_MODE: u16 = 1 << 15;
    pub const MONITOR_MODE: u16 = 1 << 14;
    pub const AREA_B: u16 = 1 << 13;
    pub const ERROR_STOPS_MESSAGES: u16 = 1 << 12;
    pub const ERROR_STOPS_FRAMES: u16 = 1 << 11;
    pub const STATUS_STOPS_MESSAGES: u16 = 1 << 10;
    pub const STATUS_STOPS_FRAMES: u16 = 1 << 9;
    pub const AUTO_REPEAT: u16 = 1 << 8;
    pub const EXTERNAL_TRIGGER: u16 = 1 << 7;
    pub const INTERNAL_TRIGGER: u16 = 1 << 6;
    pub const GAP_TIMER: u16 = 1 << 5;
    pub const RETRY: u16 = 1 << 4;
    pub const TWO_RETRIES: u16 = 1 << 3;
    pub const ENABLED: u16 = 1 << 2;
    pub const FRAME_RUNNING: u16 = 1 << 1;
    pub const MESSAGE_RUNNING: u16 = 1 << 0;
}

pub mod config_2 {
    pub const ENHANCED_INTERRUPTS: u16 = 1 << 15;
    pub const NO_BOUNDARIES: u16 = 1 << 10;
    pub const TIME_TAG_STEP_SHIFT: u16 = 7;
    pub const CLEAR_ON_READ: u16 = 1 << 4;
    pub const LEVEL_INTERRUPT: u16 = 1 << 3;
    pub const KNOWN: u16 = 0x8798;
}

pub mod config_3 {
    pub const STACK_SIZE_SHIFT: u16 = 13;
    pub const KNOWN: u16 = 0xE000;
}

pub mod config_4 {
    pub const BROADCAST_BIT_IS_MASK: u16 = 1 << 11;
    pub const RETRY_ON_STATUS: u16 = 1 << 9;
    pub const FIRST_RETRY_ON_OTHER_BUS: u16 = 1 << 8;
    pub const SECOND_RETRY_ON_OTHER_BUS: u16 = 1 << 7;
    pub const MESSAGE_ERROR_NEEDS_NO_DATA: u16 = 1 << 6;
    pub const BUSY_NEEDS_NO_DATA: u16 = 1 << 5;
    pub const KNOWN: u16 = 0x1FE0;
}

pub mod config_5 {
    pub const TIMEOUT_SHIFT: u16 = 9;
    pub const KNOWN: u16 = 0x8F3E;
}

pub mod interrupt {
    pub const ANY: u16 = 1 << 15;
    pub const STACK_ROLLOVER: u16 = 1 << 12;
    pub const RETRY: u16 = 1 << 8;
    pub const TIME_TAG_ROLLOVER: u16 = 1 << 6;
    pub const SELECTED_MESSAGE: u16 = 1 << 4;
    pub const END_OF_FRAME: u16 = 1 << 3;
    pub const FORMAT_ERROR: u16 = 1 << 2;
    pub const STATUS_SET: u16 = 1 << 1;
    pub const END_OF_MESSAGE: u16 = 1 << 0;
}

pub mod control {
    pub const MASK_MESSAGE_ERROR: u16 = 1 << 14;
    pub const MASK_SERVICE_REQUEST: u16 = 1 << 13;
    pub const MASK_BUSY: u16 = 1 << 12;
    pub const MASK_SUBSYSTEM_FLAG: u16 = 1 << 11;
    pub const MASK_TERMINAL_FLAG: u16 = 1 << 10;
    pub const MASK_RESERVED: u16 = 1 << 9;
    pub const ALLOW_RETRY: u16 = 1 << 8;
    pub const BUS_A: u16 = 1 << 7;
    pub const SELF_TEST: u16 = 1 << 6;
    pub const BROADCAST_RECEIVED: u16 = 1 << 5;
    pub const INTERRUPT: u16 = 1 << 4;
    pub const RULES_OF_1553A: u16 = 1 << 3;
    pub const MODE_CODE: u16 = 1 << 2;
    pub const BROADCAST: u16 = 1 << 1;
    pub const RT_TO_RT: u16 = 1 << 0;
}

pub mod block_status {
    pub const ENDED: u16 = 1 << 15;
    pub const STARTED: u16 = 1 << 14;
    pub const BUS_B: u16 = 1 << 13;
    pub const ERROR: u16 = 1 << 12;
    pub const STATUS_SET: u16 = 1 << 11;
    pub const FORMAT_ERROR: u16 = 1 << 10;
    pub const NO_RESPONSE: u16 = 1 << 9;
    pub const LOOP_FAILED: u16 = 1 << 8;
    /// A status bit that the control word does not mask.
    pub const MASKED_STATUS_SET: u16 = 1 << 7;
    pub const TWO_RETRIES: u16 = 1 << 6;
    pub const ONE_RETRY: u16 = 1 << 5;
    pub const GOOD_DATA: u16 = 1 << 4;
    pub const ADDRESS_OR_GAP: u16 = 1 << 3;
    pub const WORD_COUNT: u16 = 1 << 2;
    pub const WRONG_SYNC: u16 = 1 << 1;
    pub const INVALID_WORD: u16 = 1 << 0;
}
