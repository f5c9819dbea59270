//! Builds an image in the OCI layout. One layer has the empty directories that a compiler needs, and another has the
//! exported tree at `/opt/NAME`. Layers use gzip, which all container runtimes support.

use super::{
    compress::ParallelGzipEncoder,
    tree::{add_bytes, add_json, nest_under},
};
use crate::{
    archive, fetch,
    model::{EPOCH, Sha256, TreePath},
    object_file::{Architecture, FileSummary, Machine},
    store::{StagedTree, StagingDirectory},
};
use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use sha2::Digest;
use std::{
    io::{self, Read, Write},
    path::Path,
};

const LAYER_MEDIA_TYPE: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const CONFIG_MEDIA_TYPE: &str = "application/vnd.oci.image.config.v1+json";
const MANIFEST_MEDIA_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX_MEDIA_TYPE: &str = "application/vnd.oci.image.index.v1+json";
const TAG: &str = "latest";
const DEFAULT_ARCHITECTURE: &str = "amd64";
/// `tmp` and `work` are world-writable, because the container may run as any user.
const BASE_DIRECTORIES: [(&str, u32); 4] = [("dev", 0o755), ("proc", 0o755), ("tmp", 0o1777), ("work", 0o1777)];
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: &'static str,
    digest: String,
    size: u64,
    #[serde(skip)]
    path: String,
}

struct LayoutBuilder<'a> {
    tree: StagedTree,
    staging: &'a StagingDirectory,
}

pub fn build_layout(name: &str, tree: StagedTree, level: u32, staging: &StagingDirectory) -> Result<StagedTree> {
    let architecture = detect_architecture(&tree)?;
    let install_directory = format!("opt/{name}");
    let installed_tree = nest_under(&install_directory, tree)?;
    let mut builder = LayoutBuilder { tree: StagedTree::default(), staging };
    let (base_layer, base_diff_id) = builder.add_layer(level, write_base_directories)?;
    let (top_layer, top_diff_id) =
        builder.add_layer(level, |writer| archive::write_tar(&installed_tree, writer).map(drop))?;
    let config = json!({
        "created": jiff::Timestamp::from_second(EPOCH as i64)?.to_string(),
        "architecture": architecture,
        "os": "linux",
        "config": { "Env": [format!("PATH=/{install_directory}/bin:{DEFAULT_PATH}")], "WorkingDir": "/work" },
        "rootfs": { "type": "layers", "diff_ids": [base_diff_id, top_diff_id] },
        "history": [{ "created_by": "tcstore export" }, { "created_by": "tcstore export", "comment": name }],
    });
    let config = builder.add_blob(CONFIG_MEDIA_TYPE, &mut config.to_string().as_bytes())?;
    let layers = [&base_layer, &top_layer];
    let manifest = json!({ "schemaVersion": 2, "mediaType": MANIFEST_MEDIA_TYPE, "config": config, "layers": layers });
    let mut manifest = json!(builder.add_blob(MANIFEST_MEDIA_TYPE, &mut manifest.to_string().as_bytes())?);
    let reference = format_image_reference(name);
    manifest["annotations"] =
        json!({ "org.opencontainers.image.ref.name": TAG, "io.containerd.image.name": reference });

    let mut layout = builder.tree;
    let index = json!({ "schemaVersion": 2, "mediaType": INDEX_MEDIA_TYPE, "manifests": [manifest] });
    add_json(&mut layout, "index.json", &index, staging)?;
    // `docker load` reads this file instead of the index.
    let layer_paths = layers.map(|layer| &layer.path);
    let docker_manifest = json!([{ "Config": config.path, "RepoTags": [reference], "Layers": layer_paths }]);
    add_json(&mut layout, "manifest.json", &docker_manifest, staging)?;
    add_bytes(&mut layout, "oci-layout", br#"{"imageLayoutVersion":"1.0.0"}"#, staging)?;
    Ok(layout)
}

impl LayoutBuilder<'_> {
    fn add_blob(&mut self, media_type: &'static str, contents: &mut dyn Read) -> Result<Descriptor> {
        let (blob, staged_path) = self.staging.write_file(contents, false)?;
        let hash = fetch::compute_sha256(fs_err::File::open(&staged_path)?)?;
        let path = format!("blobs/sha256/{hash}");
        self.tree.add_file(TreePath::new(&path)?, (blob, staged_path))?;
        Ok(Descriptor { media_type, digest: format!("sha256:{hash}"), size: blob.size, path })
    }

    /// Returns the layer's descriptor and its diff ID, which is the digest of the uncompressed tar stream.
    fn add_layer(
        &mut self,
        level: u32,
        write_tar: impl FnOnce(&mut dyn Write) -> Result<()> + Send,
    ) -> Result<(Descriptor, String)> {
        let (mut reader, writer) = io::pipe()?;
        std::thread::scope(|scope| {
            let compressor = scope.spawn(move || {
                let encoder = ParallelGzipEncoder::new(writer, level)?;
                let mut stream = Sha256Writer { writer: encoder, hasher: sha2::Sha256::new() };
                write_tar(&mut stream)?;
                stream.writer.finish()?;
                anyhow::Ok(format!("sha256:{}", Sha256(stream.hasher.finalize().into())))
            });
            let descriptor = self.add_blob(LAYER_MEDIA_TYPE, &mut reader);
            drop(reader);
            let diff_id = compressor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok((descriptor?, diff_id?))
        })
    }
}

struct Sha256Writer<W> {
    writer: W,
    hasher: sha2::Sha256,
}

impl<W: Write> Write for Sha256Writer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.writer.write(bytes)?;
        self.hasher.update(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Writes the tar headers directly, because a `Tree` does not store directory modes.
fn write_base_directories(writer: &mut dyn Write) -> Result<()> {
    let mut builder = tar::Builder::new(writer);
    for (directory, mode) in BASE_DIRECTORIES {
        let mut header = archive::build_header(tar::EntryType::Directory, true, 0);
        header.set_mode(mode);
        builder.append_data(&mut header, directory, io::empty())?;
    }
    Ok(builder.finish()?)
}

/// Returns the OCI architecture of the first program in `bin` that has one.
fn detect_architecture(tree: &StagedTree) -> Result<&'static str> {
    let programs = tree.tree().files().filter(|(path, _)| path.as_path().parent() == Some(Path::new("bin")));
    for source in programs.filter_map(|(_, blob)| tree.find_source_path(blob)) {
        if let Some(FileSummary::Object(program)) = FileSummary::read(source)?
            && let Machine::Elf(machine) = program.machine
            && let Some(name) = Architecture::from_elf_machine(machine).and_then(|architecture| architecture.oci_name)
        {
            return Ok(name);
        }
    }
    Ok(DEFAULT_ARCHITECTURE)
}

/// Normalizes the output's `name`, because image references allow fewer characters than store names.
fn format_image_reference(name: &str) -> String {
    let parts: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect();
    let repository = if parts.is_empty() { "image".into() } else { parts.join("-").to_lowercase() };
    format!("localhost/{repository}:{TAG}")
}
