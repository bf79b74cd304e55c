//! Opens the ports that a bench's networks forward, or replays what came through them.

use std::path::Path;

use anyhow::anyhow;
use flatsat_control::Session;
use flatsat_kernel::Kernel;
use flatsat_net::Network;

use crate::terminal;

/// The places of the networks that forward ports.
pub fn of(kernel: &Kernel) -> Vec<usize> {
    (0..kernel.shop().len()).filter(|&place| Network::forwards(&kernel.shop()[place])).collect()
}

/// `replayed` is the earlier run's folder, or its command log.
pub fn open(session: &mut Session, replayed: Option<&Path>) -> anyhow::Result<()> {
    let folder = session.folder().map(Path::to_owned);
    let earlier = replayed.and_then(|path| if path.is_dir() { Some(path) } else { path.parent() });
    for place in of(session.kernel()) {
        let bound = session.with_model(place, |network: &mut Network, cx| match earlier {
            Some(earlier) => network.replay(earlier, folder.as_deref(), cx).map(|()| Vec::new()),
            None => network.open(folder.as_deref(), cx),
        })?;
        for forward in bound.transpose().map_err(|cause| anyhow!(cause))?.into_iter().flatten() {
            terminal::say(format_args!("{} forwards {forward}", session.kernel().shop()[place].name));
        }
    }
    Ok(())
}
