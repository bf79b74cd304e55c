//! The fields that say how a board and its link are doing.

use flatsat_kernel::{Context, Field, Level, Publisher};
use flatsat_simfe_hal::link::LinkCounts;
use flatsat_simfe_hal::messages::Counts;

/// Each with the warning that its first count brings.
const COUNTERS: [(&str, Option<&str>); 5] = [
    ("link.frames", None),
    (
        "link.bad_frames",
        Some(
            "noise has damaged a frame, which is sent again; if `link.bad_frames` grows, check the cable and its ground",
        ),
    ),
    ("link.retransmissions", None),
    (
        "link.lost_reports",
        Some(
            "the link is too slow for all reports; `link.lost_reports` counts those lost: sample less often",
        ),
    ),
    ("lost_samples", Some("the board was too busy to take a sample; `lost_samples` counts them all")),
];

pub(super) struct Status {
    pub armed: Field<bool>,
    drift: Field<f64>,
    counters: [Field<i64>; COUNTERS.len()],
    published: [i64; COUNTERS.len()],
    pub on_board: Counts,
}

impl Status {
    pub fn publish(real: bool, publisher: &mut Publisher) -> Self {
        publisher.field::<bool>("real", "", real);
        if real {
            publisher.reaches_hardware();
        }
        Self {
            armed: publisher.field("armed", "", false),
            drift: publisher.field("link.drift", "ppm", 0.0),
            counters: COUNTERS.map(|(name, _)| publisher.field(name, "", 0)),
            published: Default::default(),
            on_board: Counts::default(),
        }
    }

    /// `drift` is how much faster the board's clock runs than the host's.
    pub fn update(&mut self, on_host: LinkCounts, drift: f64, cx: &mut Context) {
        let both = |host: u32, board: u32| i64::from(host) + i64::from(board);
        let counts = [
            on_host.frames.into(),
            both(on_host.bad_frames, self.on_board.bad_frames),
            both(on_host.retransmissions, self.on_board.retransmissions),
            self.on_board.lost_reports.into(),
            self.on_board.lost_samples.into(),
        ];
        for (index, count) in counts.into_iter().enumerate() {
            let before = std::mem::replace(&mut self.published[index], count);
            if count != before {
                cx.set(self.counters[index], count);
                if let (0, Some(warning)) = (before, COUNTERS[index].1) {
                    cx.log(Level::Warning, warning);
                }
            }
        }
        let ppm = (drift * 1e7).round() / 10.0;
        if cx.get(self.drift) != ppm {
            cx.set(self.drift, ppm);
        }
    }
}
