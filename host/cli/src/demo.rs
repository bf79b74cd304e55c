//! The bundled benches: `flatsat demo` and `flatsat new`.

use std::fs;
use std::path::Path;

use anyhow::{Context, anyhow};
use flatsat_bench::{Override, Source};
use flatsat_campaign::JOURNAL;
use flatsat_control::Replay;
use flatsat_kernel::{Speed, Time};
use flatsat_plugin::{TEMPLATES, Template};

use crate::run::{self, Options};
use crate::{Failure, folder, terminal, verify};

pub const DEFAULT: &str = "obsw";
const BENCH: &str = "bench.toml";
const CAMPAIGN: &str = "campaign.toml";
/// Where, among its results, a demo's campaign keeps the files from which its runs can be replayed.
const COPY: &str = "bench";

/// What `flatsat demo` does with a demo.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shows {
    Run,
    /// And then says how to run its campaign.
    RunFirst,
    /// A run, after saying how to reach its WDB agent.
    Agent,
    /// A run, and then how to decode its recording and validate its terminals.
    Toolkit,
    Campaign,
}

struct Demo {
    name: &'static str,
    shows: Shows,
    /// It opens with a comment of one line that says what it is.
    bench: &'static str,
    /// What it has beside its bench file.
    files: &'static [(&'static str, &'static [u8])],
}

macro_rules! demo {
    ($name:literal, $shows:ident $(, $file:literal)*) => {
        Demo {
            name: $name,
            shows: Shows::$shows,
            bench: include_str!(concat!("../demos/", $name, "/bench.toml")),
            files: &[$(($file, include_bytes!(concat!("../demos/", $name, "/", $file)))),*],
        }
    };
}

#[rustfmt::skip]
const DEMOS: &[Demo] = &[
    demo!("camera", Run),
    demo!("obsw", Run, "campaign.toml",
        "obsw.elf", "source/Makefile", "source/ace.c", "source/ace.h", "source/board.h", "source/camera.c",
        "source/camera.h", "source/console.c", "source/console.h", "source/crc32.c", "source/crc32.h",
        "source/bare/link.ld", "source/bare/main.c", "source/bare/start.S", "source/rtems/init.c"
    ),
    demo!("wdb", Agent,
        "obsw-wdb.elf", "source/Makefile", "source/ace.c", "source/ace.h", "source/board.h",
        "source/camera.c", "source/camera.h", "source/console.c", "source/console.h", "source/crc32.c",
        "source/crc32.h", "source/bare/link.ld", "source/bare/main.c", "source/bare/start.S",
        "source/wdb/Makefile", "source/wdb/bytes.h", "source/wdb/config.h", "source/wdb/main.c",
        "source/wdb/net.c", "source/wdb/net.h", "source/wdb/procedures.c", "source/wdb/procedures.h",
        "source/wdb/smc91c111.c", "source/wdb/smc91c111.h", "source/wdb/target.c", "source/wdb/target.h",
        "source/wdb/wdb.c", "source/wdb/wdb.h"
    ),
    demo!("mixed", Run),
    demo!("aocs", Toolkit, "signals.csv", "telemetry.toml"),
    demo!("busload", Run),
    demo!("signals", Run),
    demo!("lunar", RunFirst, "campaign.toml", "lunar.opl"),
    demo!("walk", Campaign, "campaign.toml"),
    demo!("mci", Campaign, "campaign.toml"),
    demo!("fdir", Campaign, "campaign.toml"),
];

/// The demos in which the console's buttons choose the pictures, and the key that lets them.
const IDLE_KEYS: [(&str, &str); 2] = [("obsw", "models.operator.idle"), ("camera", "models.fetcher.idle")];
/// The demos in which too little happens in real time, and the speed at which they are watched.
const WATCHED_SPEEDS: [(&str, f64); 1] = [("lunar", 300.0)];
/// The demos that could go on for ever, and would be over before anyone had looked.
const ENDLESS: [&str; 4] = ["mixed", "aocs", "busload", "signals"];
/// How long those are watched. The limit keeps a forgotten run's recording from filling the disk.
const WATCHED_FOR: Time = Time::from_secs(3600);

impl Demo {
    /// Makes a run one to watch, in whatever the user has not chosen.
    fn prepare_for_console(&self, options: &mut Options) {
        let speed =
            WATCHED_SPEEDS.iter().find(|(name, _)| *name == self.name).map_or(1.0, |(_, speed)| *speed);
        options.speed.get_or_insert(Speed::Factor(speed));
        options.steering.stays = true;
        if ENDLESS.contains(&self.name)
            && !matches!(options.speed, Some(Speed::Max))
            && options.overrides.iter().all(|set| set.key != "bench.duration")
        {
            options.duration.get_or_insert(WATCHED_FOR);
        }
    }

    /// Leaves the choice of pictures to the page's buttons, or to the log of a run that had them.
    fn rest_own_chooser(&self, options: &mut Options) {
        let Some(&(_, key)) = IDLE_KEYS.iter().find(|(name, _)| *name == self.name) else { return };
        let is_idle = match &options.steering.replay {
            Some(log) => Replay::overrides(log).is_ok_and(|set| set.first() == Some(&format!("{key}=true"))),
            None => options.console.is_wanted(),
        };
        if is_idle && options.overrides.iter().all(|set| set.key != key) {
            options.overrides.insert(0, Override { key: key.into(), value: "true".into() });
        }
    }

    fn all_files(&self) -> impl Iterator<Item = (&'static str, &'static [u8])> {
        [(BENCH, self.bench.as_bytes())].into_iter().chain(self.files.iter().copied())
    }
}

fn write(file: &Path, content: &[u8]) -> Result<(), Failure> {
    folder::write_new(file, content)
        .with_context(|| format!("cannot write {}", file.display()))
        .map_err(Failure::run)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    DEMOS.iter().map(|demo| demo.name)
}

fn find(name: &str) -> Result<&'static Demo, Failure> {
    DEMOS.iter().find(|demo| demo.name == name).ok_or_else(|| {
        let names = DEMOS.iter().map(|demo| demo.name).collect::<Vec<_>>().join(", ");
        let models = TEMPLATES.map(|template| template.name).join(", ");
        Failure::input(anyhow!(
            "there is no bundled bench {name:?}; there are {names}, and for `flatsat new` also {models}"
        ))
    })
}

pub fn list() -> Result<(), Failure> {
    DEMOS.iter().try_for_each(|Demo { name, bench, .. }| {
        terminal::print(format_args!(
            "{name:<10}{}",
            bench.lines().next().unwrap_or_default().trim_start_matches("# ")
        ))
    })
}

pub fn run(name: &str, jobs: Option<u16>, mut options: Options) -> Result<(), Failure> {
    let demo = find(name)?;
    let is_one_watched = options.console.is_wanted() && options.speed.is_some();
    if demo.shows == Shows::Campaign && !is_one_watched {
        return run_campaign(demo, jobs, options);
    }
    if jobs.is_some() {
        return Err(Failure::input(anyhow!("--jobs is for campaigns, and the demo {name} is one run")));
    }
    let files = demo.files.iter().map(|&(file, content)| (file.into(), content.into())).collect();
    let source = Source {
        name: format!("demo {name}"),
        text: demo.bench.into(),
        folder: ".".into(),
        files,
        base: None,
    };
    options.placement.spawn_by_default(options.steering.control.is_some());
    if options.console.is_wanted() {
        demo.prepare_for_console(&mut options);
    }
    demo.rest_own_chooser(&mut options);
    if demo.shows == Shows::Agent {
        terminal::say(format_args!(
            "The WDB agent answers on the forwarded port until the run ends; Ctrl-C ends it. Ask it with:\n  \
             sudo nmap -n -Pn -sU -p 17185 --script wdb-version 127.0.0.1"
        ));
    }
    run::run(source, name, options)?;
    if demo.shows == Shows::RunFirst {
        terminal::say(format_args!(
            "Run its campaign with:\n  flatsat new {name} --from {name}\n  flatsat verify {name}/{CAMPAIGN}"
        ));
    }
    if demo.shows == Shows::Toolkit {
        terminal::say(format_args!(
            "Decode and check its bus traffic, and validate a terminal (1 to 5), with:\n  \
             flatsat new {name} --from {name} && cd {name}\n  \
             flatsat run {BENCH} --local --out run\n  \
             flatsat bus dump run/bus.c10 --icd signals.csv > decoded.csv\n  \
             flatsat check decoded.csv --properties telemetry.toml\n  \
             flatsat bus validate {BENCH} --terminal 4"
        ));
    }
    Ok(())
}

fn run_campaign(demo: &Demo, jobs: Option<u16>, options: Options) -> Result<(), Failure> {
    let Options {
        duration,
        longest: _,
        seed,
        speed,
        out,
        mut overrides,
        no_record,
        arm,
        json,
        coverage,
        perfetto,
        placement,
        steering,
        console,
    } = options;
    if speed.is_some()
        || coverage.is_wanted()
        || perfetto != Default::default()
        || no_record
        || steering != Default::default()
    {
        return Err(Failure::input(anyhow!(
            "the demo {0} is a campaign, and these options are for one run; copy it out with \
             `flatsat new {0} --from {0}`, and use `flatsat run`, or watch one run with --console --speed 1",
            demo.name
        )));
    }
    overrides.extend(
        duration
            .map(|time| Override { key: "bench.duration".into(), value: format!("{}ns", time.as_nanos()) }),
    );
    let out = out.map_or_else(|| folder::create_next(demo.name), Ok)?;
    // An attempt that was refused has left only the copy.
    let copy = out.join(COPY);
    let has_only_copy =
        fs::read_dir(&out).is_ok_and(|mut all| all.all(|one| one.is_ok_and(|one| one.path() == copy)));
    if !has_only_copy && !out.join(JOURNAL).exists() {
        folder::check_unused(&out)?;
    }
    for (file, content) in demo.all_files().map(|(file, content)| (copy.join(file), content)) {
        if !fs::read(&file).is_ok_and(|there| there == content) {
            write(&file, content)?;
        }
    }
    let options =
        verify::Options { seed, jobs, out: Some(out), overrides, dask: None, arm, json, console, placement };
    verify::conduct(&copy.join(CAMPAIGN), demo.name, options)
}

fn copy_template(Template { build, files, .. }: &Template, dir: &Path) -> Result<(), Failure> {
    folder::check_unused(dir)?;
    files.iter().try_for_each(|(file, text)| write(&dir.join(file), text.as_bytes()))?;
    terminal::print(format_args!(
        "Wrote a model and its bench. Build, run and test them with:\n  \
         cd {}\n  {build}\n  flatsat run bench.toml\n  flatsat test",
        dir.display()
    ))
}

pub fn copy(name: &str, dir: &Path) -> Result<(), Failure> {
    if let Some(template) = TEMPLATES.iter().find(|template| template.name == name) {
        return copy_template(template, dir);
    }
    let demo = find(name)?;
    folder::check_unused(dir)?;
    demo.all_files().try_for_each(|(file, content)| write(&dir.join(file), content))?;
    terminal::print(format_args!(
        "Wrote {0}. Run it with:\n  flatsat run {0} --spawn",
        dir.join(BENCH).display()
    ))?;
    match demo.files.iter().any(|file| file.0 == CAMPAIGN) {
        true => terminal::print(format_args!(
            "and its campaign with:\n  flatsat verify {}",
            dir.join(CAMPAIGN).display()
        )),
        false => Ok(()),
    }
}
