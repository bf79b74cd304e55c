//! The page's files, which are part of the program.

macro_rules! files {
    ($($name:literal,)*) => { &[$(($name, include_bytes!(concat!("../page/", $name)))),*] };
}

#[rustfmt::skip]
const FILES: &[(&str, &[u8])] = files![
    "index.html", "style.css", "core.js", "main.js", "keys.js", "controls.js", "log.js", "plot.js",
    "overview.js", "overview.css", "panels/buses.js", "panels/buttons.js", "panels/map.js", "panels/opm.js",
    "panels/parts.js", "panels/pictures.js", "panels/plots.js", "panels/properties.js", "panels/tasks.js",
    "panels/values.js", "joining.js",
    "monitor.js", "monitor.css", "monitor-message.js", "monitor-table.js", "monitor-timeline.js",
    "topology.js", "topology.css", "shop.js", "shop.css", "tree.js", "values.js", "inject.js",
    "campaign.js", "campaign.css", "campaign-charts.js", "campaign-culprit.js", "campaign-runs.js",
];

/// The media type and content of the file at a URL's path.
pub fn file(path: &str) -> Option<(&'static str, &'static [u8])> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let &(name, content) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let kind = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    Some((kind, content))
}
