//! A picture as fields, for someone who watches it arrive.

use flatsat_kernel::{Context, Field, Publisher};

use super::protocol::{BLOCK_BYTES, Header};

/// Each showing copies all that has arrived, so a picture has only about this many.
const SHOWINGS: usize = 200;

pub struct Viewfinder {
    pixels: Field<[u8]>,
    width: Field<i64>,
    height: Field<i64>,
}

impl Viewfinder {
    pub fn publish(publisher: &mut Publisher) -> Self {
        Self {
            pixels: publisher.field::<[u8]>("picture", "", &[]),
            width: publisher.field("picture_width", "", 0),
            height: publisher.field("picture_height", "", 0),
        }
    }

    /// Call this after each block.
    pub fn show(&self, header: Header, pixels: &[u8], cx: &mut Context) {
        let blocks = pixels.len() / BLOCK_BYTES;
        if blocks == header.blocks() || blocks.is_multiple_of(header.blocks().div_ceil(SHOWINGS)) {
            cx.set(self.pixels, &pixels[..pixels.len().min(header.bytes())]);
            cx.set(self.width, header.width.into());
            cx.set(self.height, header.height.into());
        }
    }
}
