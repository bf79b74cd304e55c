//! What the overview reads beside fields: pictures and tasks. It looks as a debugger does, so nothing
//! is logged as a command and no result changes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flatsat_control::{Client, Session};
use flatsat_kernel::{FieldType, ValueRef};
use flatsat_leon3::Leon3;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::layout::{Layout, Picture};

const MAX_SIDE: i64 = 8192;
const MAX_BYTES_IN_ANSWER: usize = 1 << 20;

/// The page has the first `has` bytes of a picture, and was given `check` with them.
#[derive(Deserialize)]
pub struct PictureRequest {
    number: usize,
    has: usize,
    check: u32,
}

pub fn picture(control: &Client, layout: &Layout, request: PictureRequest) -> Result<Json, String> {
    let picture = layout.pictures.get(request.number).ok_or("there is no such picture")?.clone();
    control.inspect(move |session| look_at(&picture, &request, session))?
}

pub fn tasks(control: &Client, request: Json) -> Result<Json, String> {
    control.inspect(move |session| {
        let place = session.kernel().shop().iter().position(|model| request["model"] == *model.name);
        with_processor(session, place.ok_or("there is no such model")?, Leon3::task_report)
    })?
}

fn with_processor<R>(
    session: &mut Session,
    place: usize,
    look: impl FnOnce(&Leon3) -> R,
) -> Result<R, String> {
    let seen = session.with_model(place, |processor: &mut Leon3, _| look(processor));
    seen.map_err(|failure| failure.to_string())?.ok_or_else(|| {
        format!(
            "{} is absent or on a node, so its memory cannot be seen",
            session.kernel().shop()[place].name
        )
    })
}

fn read<'s>(session: &'s mut Session, path: &str) -> Result<ValueRef<'s>, String> {
    session.get(session.field(path)?).map_err(|failure| failure.to_string())
}

fn look_at(picture: &Picture, request: &PictureRequest, session: &mut Session) -> Result<Json, String> {
    let variable = picture.variable(session.kernel());
    if variable.is_some() {
        // The fields must be of the same instant as the memory.
        session.kernel_mut().position().map_err(|failure| failure.to_string())?;
    }
    let mut number = |path: &str| read(session, path).map(i64::of);
    let (width, height) = (number(&picture.width)?, number(&picture.height)?);
    if ![width, height].iter().all(|side| (0..=MAX_SIDE).contains(side)) {
        return Err(format!("a picture has at most {MAX_SIDE} x {MAX_SIDE} pixels, not {width} x {height}"));
    }
    let blocks = picture.received.as_deref().map_or(Ok(i64::MAX), number)?;
    let block_bytes = picture.block_bytes.map_or(1, |bytes| bytes.get().into());
    let arrived = blocks.saturating_mul(block_bytes).clamp(0, 3 * width * height) as usize;
    let mut news = match variable {
        Some((place, name)) => with_processor(session, place, |processor| {
            processor.memory(&format!("{name},{arrived}")).map(|pixels| news(pixels, request))
        })??,
        None => {
            let pixels = <[u8]>::of(read(session, &picture.pixels)?);
            news(&pixels[..arrived.min(pixels.len())], request)
        }
    };
    (news["width"], news["height"]) = (width.into(), height.into());
    Ok(news)
}

/// What the page lacks. That is everything if the part that it has is no longer the same.
fn news(pixels: &[u8], &PictureRequest { has, check, .. }: &PictureRequest) -> Json {
    let is_kept = pixels.get(..has).is_some_and(|known| crc32fast::hash(known) == check);
    let (from, check) = if is_kept { (has, check) } else { (0, 0) };
    let bytes = &pixels[from..pixels.len().min(from + MAX_BYTES_IN_ANSWER)];
    let mut hasher = crc32fast::Hasher::new_with_initial(check);
    hasher.update(bytes);
    json!({"from": from, "bytes": BASE64_STANDARD.encode(bytes), "check": hasher.finalize()})
}
