fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=simnetwork.proto");
    let files = protox::compile(["simnetwork.proto"], ["."])?;
    Ok(tonic_prost_build::configure().build_transport(false).btree_map(".").compile_fds(files)?)
}
