fn main() -> Result<(), Box<dyn std::error::Error>> {
    let names = ["simnetwork.proto", "control.proto"];
    names.iter().for_each(|name| println!("cargo::rerun-if-changed={name}"));
    let files = protox::compile(names, ["."])?;
    Ok(tonic_prost_build::configure().build_transport(false).btree_map(".").compile_fds(files)?)
}
