//! The camera payload and its fetcher.

use std::path::Path;

use flatsat_kernel::{Ending, ValueRef};
use image::{DynamicImage, GrayImage, Rgb, RgbImage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use crate::run::{Run, build, run_in};

const BENCH: &str = r#"
[models.fetcher]
kind = "camera.fetcher"
patience = "1s"

[models.payload]
kind = "camera.payload"
images = { earth = "earth.png", moon = "moon.png", mars = "mars.jpg" }
"#;

fn speckled(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        let [_, red, green, blue] = (x * 7_919 + y * 104_729 + 1).wrapping_mul(2_654_435_761).to_le_bytes();
        Rgb([red, green, blue])
    })
}

/// An RGB picture of this size, a grey one of one pixel, and a JPEG.
fn folder(width: u32, height: u32) -> TempDir {
    let folder = TempDir::new().unwrap();
    speckled(width, height).save(folder.path().join("earth.png")).unwrap();
    GrayImage::from_pixel(1, 1, [77].into()).save(folder.path().join("moon.png")).unwrap();
    speckled(33, 17).save(folder.path().join("mars.jpg")).unwrap();
    folder
}

fn assert_all_arrived(run: &Run, folder: &Path) {
    assert!(matches!(run.ending, Ending::Stopped(_)), "{:?}", run.ending);
    for (name, extension) in [("earth", "png"), ("moon", "png"), ("mars", "jpg")] {
        let sent = image::open(folder.join(name).with_extension(extension)).unwrap().into_rgb8();
        let saved = image::load_from_memory(&run.outputs.files[&format!("images/{name}.png")]).unwrap();
        assert!(saved == DynamicImage::ImageRgb8(sent), "{name} differs");
        assert_eq!(run.logged(&format!("fetcher.{name}_saved")), 1);
    }
}

fn run_with_faults(folder: &TempDir, faults: &str) -> Run {
    run_in(&format!("{BENCH}\n[buses.main]\nfaults = [{faults}]"), folder.path())
}

#[test]
fn pictures_arrive_pixel_for_pixel_on_a_nearly_full_bus() {
    // Over 65,536 blocks, so that their numbers need both words.
    let folder = folder(4096, 321);
    let run = run_in(BENCH, folder.path());
    assert_all_arrived(&run, folder.path());
    assert_eq!(["bus.errors", "bus.overruns", "bus.underruns"].map(|path| run.int(path)), [0; 3]);
    assert_eq!(run.kernel.read("fetcher.progress"), Some(ValueRef::Float(1.0)));
    let seconds = run.kernel.now().as_secs_f64();
    let words: usize = run.outputs.traffic.iter().map(|message| message.words.len()).sum();
    assert!(words as f64 * 20e-6 / seconds > 0.95);
    assert!(run.int("payload.requests") as f64 <= seconds * 100.0);
}

#[test]
fn the_words_on_the_bus_are_as_documented() {
    let folder = folder(1, 1);
    RgbImage::from_raw(3, 1, b"123456789".to_vec()).unwrap().save(folder.path().join("earth.png")).unwrap();
    let traffic = run_in(BENCH, folder.path()).outputs.traffic;
    // 0xCBF43926 is CRC-32's published check value for these nine bytes.
    assert_eq!(traffic[0].words[..7], [0x0C2D, 0x0800, 1, 3, 1, 0xCBF4, 0x3926]);
    assert_eq!(traffic[1].words, [0x0823, 0x0100, 0, 1, 0x0800]);
    assert_eq!(
        traffic[2].words[..10],
        [0x0C40, 0x0800, 0x0100, 0, 0x3132, 0x3334, 0x3536, 0x3738, 0x3900, 0]
    );
}

#[test]
fn silent_corruption_is_caught_by_the_checksum() {
    let folder = folder(40, 30);
    let fault = r#"kind = "corrupt", subaddress = 2, word = 9, mask = 1"#;
    let once = run_with_faults(&folder, &format!("{{ {fault}, times = 1 }}"));
    assert_all_arrived(&once, folder.path());
    assert_eq!(once.logged("earth arrived with a wrong checksum"), 1);
    let always = run_with_faults(&folder, &format!("{{ {fault} }}"));
    assert_eq!(always.failure(), "model fetcher: earth arrived with a wrong checksum 3 times");
    assert!(always.outputs.files.is_empty());
}

#[test]
fn a_dead_bus_is_left_and_a_dead_payload_ends_the_run() {
    let folder = folder(100, 100);
    let run = run_with_faults(&folder, r#"{ kind = "dead_bus", channel = "A", from = "55ms" }"#);
    assert_all_arrived(&run, folder.path());
    assert_eq!(run.int("main.switch_overs"), 1);
    let run = run_with_faults(&folder, r#"{ kind = "no_response", from = "55ms" }"#);
    assert_eq!(run.failure(), "model fetcher: terminal 1 has sent nothing of earth for 1s");
}

#[test]
fn unusable_pictures_are_refused_by_key() {
    let folder = folder(40, 30);
    let earth = folder.path().join("earth.png");
    let refusal = || build(BENCH, folder.path()).err().expect("the bench is refused").to_string();
    let whole = std::fs::read(&earth).unwrap();
    std::fs::write(&earth, &whole[..whole.len() / 2]).unwrap();
    assert!(refusal().contains("models.payload.images.earth: cannot use earth.png"));
    // Without most of its pixels, so only the header can tell its size.
    speckled(4097, 2).save(&earth).unwrap();
    std::fs::write(&earth, &std::fs::read(&earth).unwrap()[..200]).unwrap();
    assert!(refusal().ends_with("it is 4097 x 2 pixels, and the limit is 4096 x 4096"));
    std::fs::write(&earth, "GIF89a").unwrap();
    assert!(refusal().ends_with("it is neither a PNG nor a JPEG"));
    let jpeg = std::fs::read(folder.path().join("mars.jpg")).unwrap();
    std::fs::write(&earth, &jpeg[..jpeg.len() - 200]).unwrap();
    assert!(refusal().ends_with("the file ends before the picture does"));
    std::fs::remove_file(&earth).unwrap();
    assert!(refusal().contains("models.payload.images.earth: cannot read"));
}

fn fault() -> impl Strategy<Value = String> {
    let kind = prop_oneof![
        (0..34u8).prop_map(|word| format!(r#"kind = "parity", word = {word}"#)),
        (0..34u8).prop_map(|word| format!(r#"kind = "sync", word = {word}"#)),
        (1..4u8).prop_map(|by| format!(r#"kind = "word_count", by = -{by}"#)),
        Just(r#"kind = "late_response", delay = "30us""#.into()),
        Just(r#"kind = "no_response""#.into()),
        Just(r#"kind = "babble""#.into()),
        Just(r#"kind = "dead_bus""#.into()),
    ];
    (kind, 1..30u8, 1..20u8, 0..50u8).prop_map(|(kind, every, times, from)| {
        format!(r#"{{ {kind}, every = {every}, times = {times}, from = "{from}ms" }}"#)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1553),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn lost_and_repeated_messages_never_spoil_a_picture(
        width in 1..70u32,
        height in 1..70u32,
        faults in proptest::collection::vec(fault(), 1..4),
    ) {
        let folder = folder(width, height);
        let run = run_with_faults(&folder, &faults.join(", "));
        assert_all_arrived(&run, folder.path());
        prop_assert_eq!(run.logged("wrong checksum"), 0);
    }
}
