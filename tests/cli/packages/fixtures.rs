use crate::support::{Project, Run, http::*};
use sha2::{Digest, Sha256};
use std::{io::Write, process::Command};
use tempfile::TempDir;

pub const KEY_FILE: &str = "defs/toolchain/vendor.asc";
pub const LOCK_FILE: &str = "defs/targets/board.lock";
/// The path of the suite `one`, relative to the project.
pub const SUITE: &str = "www/dists/one";

/// A GnuPG home directory with one key. It is outside the project, because a socket's path must be short.
pub struct Signer(TempDir);

impl Signer {
    pub fn new() -> Self {
        Self::with_key("--quick-generate-key vendor ed25519 sign never")
    }

    pub fn with_key(generation_arguments: &str) -> Self {
        let signer = Self(tempfile::tempdir().unwrap());
        signer.run_gpg(generation_arguments);
        signer
    }

    /// `arguments` are interpreted by a shell, in which `$fingerprint` is that of the primary key.
    pub fn run_gpg(&self, arguments: &str) -> Vec<u8> {
        let script = format!(
            "fingerprint=$(gpg --list-keys --with-colons | awk -F: '$1 == \"fpr\" {{ print $10; exit }}')\n\
             gpg --batch --yes --passphrase '' {arguments}"
        );
        let output = Command::new("bash").args(["-c", &script]).env("GNUPGHOME", self.0.path()).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }
}

impl Drop for Signer {
    fn drop(&mut self) {
        let _ = Command::new("gpgconf").args(["--kill", "all"]).env("GNUPGHOME", self.0.path()).status();
    }
}

/// A project whose directory `www` is served as the repository of the distribution `vendor-1`.
pub struct Vendor {
    pub project: Project,
    pub server: Server,
    pub signer: Signer,
}

impl Vendor {
    /// The suite `one` has `libc6-dev`, which is the base package, `libc6` and `packages`.
    pub fn new(packages: &[&str]) -> Self {
        let project = Project::new();
        let root = project.path("www");
        let server = Server::start(move |head, _, stream| {
            let path = percent_encoding::percent_decode_str(&get_request_path(head)[1..]).decode_utf8_lossy();
            let (path, is_private) = path.strip_prefix("private/").map_or((&*path, false), |path| (path, true));
            // `me:hunter2`
            if is_private && find_header(head, "authorization") != Some("Basic bWU6aHVudGVyMg==") {
                return send_response(stream, 401, b"");
            }
            match std::fs::read(root.join(path)) {
                Ok(content) => send_response(stream, 200, &content),
                Err(_) => send_response(stream, 404, b""),
            }
        });
        let vendor = Self { project, server, signer: Signer::new() };
        vendor.project.write(KEY_FILE, vendor.signer.run_gpg("--armor --export"));
        vendor.define_distribution("");
        vendor.request_packages(&[]);
        vendor.publish_with_base(packages);
        vendor
    }

    /// `repository_fields` are additional lines of the repository's table.
    pub fn define_distribution(&self, repository_fields: &str) {
        let url = &self.server.url;
        self.project.write(
            "defs/toolchain/distributions.toml",
            format!(
                "[vendor-1]\nvendor = 'vendor'\ngcc_version = '14'\nlibc_version = '2.40'\n\
                 base_packages = ['libc6-dev']\nkeep = ['kept-data']\nomit = ['dpkg-dev']\n\
                 architectures.arm64 = {{ arch = 'aarch64', multiarch = 'aarch64-linux-gnu' }}\n\
                 [[vendor-1.repositories]]\nurl = '{url}'\nsuite = 'one'\nkey = 'vendor.asc'\n{repository_fields}"
            ),
        );
    }

    pub fn write_profile(&self, lines: &str) {
        self.project.write("defs/targets/board.toml", format!("arch = 'aarch64'\ndistribution = 'vendor-1'\n{lines}"));
    }

    pub fn request_packages(&self, packages: &[&str]) {
        self.write_profile(&format!("packages = {packages:?}"));
    }

    pub fn publish_with_base(&self, packages: &[&str]) {
        self.publish("one", "arm64", "", &[&["libc6-dev 1; Depends: libc6 (= 1)", "libc6 1"], packages].concat());
    }

    /// Writes a signed suite. `release_fields` precede, and therefore override, the default ones.
    pub fn publish(&self, suite: &str, architecture: &str, release_fields: &str, packages: &[&str]) {
        let index_path = format!("main/binary-{architecture}/Packages");
        self.write_release(&format!("www/dists/{suite}"), &index_path, architecture, release_fields, packages);
        self.sign_release(&format!("www/dists/{suite}"), "");
    }

    /// Each of `packages` is `NAME VERSION; FIELD; FIELD...`. Its file contains its name.
    pub fn write_release(
        &self,
        directory: &str,
        index_path: &str,
        architecture: &str,
        fields: &str,
        packages: &[&str],
    ) {
        let mut index = String::new();
        for package in packages {
            let (name_and_version, package_fields) = package.split_once("; ").unwrap_or((package, "Priority: extra"));
            let (name, version) = name_and_version.split_once(' ').unwrap();
            let path = format!("pool/{name}_{}_{architecture}.deb", version.rsplit(':').next().unwrap());
            self.project.write(&format!("www/{path}"), name);
            index += &format!(
                "Package: {name}\nVersion: {version}\n{}\nArchitecture: {architecture}\nFilename: {path}\nSHA256: {}\n\n",
                package_fields.replace("; ", "\n"),
                compute_sha256(name.as_bytes()),
            );
        }
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(index.as_bytes()).unwrap();
        let compressed = encoder.finish().unwrap();
        self.project.write(&format!("{directory}/{index_path}.gz"), &compressed);
        let suite = directory.rsplit('/').next().unwrap();
        // As in Debian's archive, not every listed compression exists.
        let hash_and_size = format!("{} {}", compute_sha256(&compressed), compressed.len());
        self.project.write(
            &format!("{directory}/Release"),
            format!(
                "{fields}Origin: Debian\nCodename: {suite}\nDate: Wed, 01 Jan 2020 10:00:00 UTC\nSHA256:\n \
                 {hash_and_size} {index_path}.xz\n {hash_and_size} {index_path}.gz\n"
            ),
        );
    }

    pub fn sign_release(&self, directory: &str, gpg_options: &str) {
        let signed =
            self.signer.run_gpg(&format!("{gpg_options} --clearsign < '{}/Release'", self.format_path(directory)));
        self.project.write(&format!("{directory}/InRelease"), signed);
    }

    pub fn format_path(&self, path: &str) -> String {
        self.project.path(path).display().to_string()
    }

    /// Runs without any program on `PATH`, as on a machine that has neither apt nor GnuPG.
    pub fn run(&self, line: &str) -> Run {
        self.run_with_env(line, &[("PATH", "/nonexistent")])
    }

    pub fn run_with_env(&self, line: &str, variables: &[(&str, &str)]) -> Run {
        let mut command = self.project.create_tcstore_command(line);
        command.envs(variables.iter().copied());
        Run::capture(command)
    }

    /// Locks `profile`, and returns `NAME=VERSION` for each package that is not a base package.
    #[track_caller]
    pub fn lock_and_list(&self, profile: &str) -> String {
        self.run(&format!("lock {profile}")).assert_success();
        let lock: toml::Table = self.project.read(&format!("defs/targets/{profile}.lock")).parse().unwrap();
        let packages = lock["package"].as_array().unwrap().iter();
        let format_package = |package: &toml::Value| {
            format!("{}={}", package["name"].as_str().unwrap(), package["version"].as_str().unwrap())
        };
        packages.filter(|package| package["base"] == false.into()).map(format_package).collect::<Vec<_>>().join(" ")
    }

    /// Defines `t/downloads`, with the file of each package of `profile`, and `t/fields`, with their fields as JSON.
    pub fn write_recipe(&self, profile: &str) {
        self.project.write_recipe(&format!(
            "_packages = locked_packages('{profile}')\n\
             _fields = {{p.name: {{key: getattr(p, key) for key in dir(p) if key != 'file'}} for p in _packages}}\n\
             fields = files('fields', {{'fields.json': json.encode(_fields)}})\n\
             downloads = merge('downloads', [p.file for p in _packages])"
        ));
    }
}

pub fn compute_sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}
