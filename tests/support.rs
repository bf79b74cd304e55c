//! A scratch folder in which to run the binary.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Far longer than anything here takes; it only turns a hang into a failure.
const HANG: Duration = Duration::from_secs(120);

/// A counter on the server and one on node IO1, without an end.
pub const TWO_COUNTERS: &str = r#"
[network]
timeout = "2s"

[record]
fields = ["*.count"]

[models.near]
kind = "signal.counter"
period = "10ms"

[models.far]
kind = "signal.counter"
period = "10ms"
at = "IO1"
"#;

pub struct Desk(tempfile::TempDir);

pub struct Process {
    child: Child,
    stderr: BufReader<ChildStderr>,
    said: String,
}

#[derive(Debug)]
pub struct Done {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < HANG, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The interpreter that `cargo xtask test` prepares; without it the test is skipped.
pub fn python() -> Option<PathBuf> {
    let python = std::env::var_os("FLATSAT_TEST_PYTHON").map(PathBuf::from);
    if python.is_none() {
        eprintln!("skipped: FLATSAT_TEST_PYTHON is not set; run `cargo xtask test`");
    }
    python
}

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// An address on loopback at which nothing listens yet.
pub fn unused_address() -> String {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with_bench(text: &str) -> Self {
        let desk = Self::new();
        desk.write("bench.toml", text);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn spawn(&self, command: &mut Command) -> Process {
        let command = command.current_dir(self.0.path()).stdin(Stdio::null());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Process { stderr: BufReader::new(child.stderr.take().unwrap()), child, said: String::new() }
    }

    /// Starts `flatsat` with these space-separated arguments.
    pub fn start(&self, arguments: &str) -> Process {
        self.spawn(Command::new(env!("CARGO_BIN_EXE_flatsat")).args(arguments.split_whitespace()))
    }

    pub fn run(&self, arguments: &str) -> Done {
        self.start(arguments).finish()
    }

    /// Starts a server on a free port, and gives its address.
    pub fn serve(&self, arguments: &str) -> (Process, String) {
        let mut server = self.start(&format!("{arguments} --listen 127.0.0.1:0"));
        let address = server.word_after("listening on ");
        (server, address)
    }

    /// Requires that two runs recorded the same bytes.
    pub fn assert_same_run(&self, one: &str, other: &str) {
        for file in ["bus.c10", "values.csv", "log.jsonl"] {
            assert!(
                self.read(&format!("{one}/{file}")) == self.read(&format!("{other}/{file}")),
                "{file} of {other} differs"
            );
        }
    }
}

pub fn signal(id: u32, name: &str) -> bool {
    Command::new("sh").args(["-c", &format!("kill -{name} {id}")]).output().unwrap().status.success()
}

impl Process {
    /// Reads standard error up to a line that holds `text`, and gives the word that follows it.
    pub fn word_after(&mut self, text: &str) -> String {
        loop {
            let start = self.said.len();
            assert!(self.stderr.read_line(&mut self.said).unwrap() > 0, "{text:?} is not in:\n{}", self.said);
            if let Some((_, rest)) = self.said[start..].split_once(text) {
                return rest.split_whitespace().next().unwrap_or_default().into();
            }
        }
    }

    pub fn signal(&self, name: &str) {
        assert!(signal(self.child.id(), name));
    }

    pub fn finish(mut self) -> Done {
        let (mut stdout, mut output) = (String::new(), self.child.stdout.take().unwrap());
        let status = std::thread::scope(|scope| {
            scope.spawn(|| output.read_to_string(&mut stdout).unwrap());
            scope.spawn(|| self.stderr.read_to_string(&mut self.said).unwrap());
            let start = Instant::now();
            wait_until("the process ends", || {
                self.child.try_wait().unwrap().is_some() || start.elapsed() > HANG / 2
            });
            let _ = self.child.kill();
            self.child.wait().unwrap().code()
        });
        Done { status, stdout, stderr: std::mem::take(&mut self.said) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Done {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn fails(self, status: i32, message: &str) -> Self {
        assert!(
            self.status == Some(status) && self.stderr.contains(message),
            "expected {status} and {message:?}: {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.succeeds().stdout).unwrap()
    }
}
