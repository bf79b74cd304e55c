//! The board's state. Of memory it holds only the pages that differ from the loaded program.

use flatsat_kernel::{Fault, Time};
use flatsat_sparc::{State, StoredState};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::amba::StoredAmba;
use crate::model::{Activity, Leon3};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredBoard {
    processor: StoredState,
    activity: Activity,
    yielded_at: Option<Time>,
    amba: StoredAmba,
    shown: Vec<Vec<u8>>,
    page_numbers: Vec<u32>,
    pages: ByteBuf,
}

impl Leon3 {
    pub(crate) fn to_stored(&self) -> Result<StoredBoard, Fault> {
        let (amba, (page_numbers, pages)) = (self.amba.to_stored()?, self.cpu.memory.changes());
        Ok(StoredBoard {
            processor: self.cpu.state.to_stored(),
            activity: self.activity,
            yielded_at: self.yielded_at,
            amba,
            shown: self.variables.shown(),
            page_numbers,
            pages: pages.into(),
        })
    }

    pub(crate) fn take_stored(&mut self, stored: StoredBoard) -> Result<(), Fault> {
        self.cpu.state = State::from_stored(&stored.processor)
            .map_err(|cause| Fault::new(format_args!("the processor's stored state is damaged: {cause}")))?;
        (self.activity, self.yielded_at) = (stored.activity, stored.yielded_at);
        self.forget_tasks();
        self.amba.take_stored(stored.amba)?;
        self.variables.set_shown(stored.shown)?;
        Ok(self.cpu.memory.set_changes(&stored.page_numbers, &stored.pages)?)
    }
}
