# The upstream sources of a profile. packages.toml describes each package, and versions.toml its archives.

load("metadata.star", "format_snapshot_url", "notice")

# By suite: a snapshot of Debian's archive that contains the files that the recipes name.
_SNAPSHOTS = {"bullseye": "20250810T000000Z", "bookworm": "20260712T000000Z", "trixie": "20261122T000000Z"}

_PATCH_SCRIPT = read("patch.sh")

def debian_source(suite: str, package: str, file: str, sha256: str) -> struct:
    """One `file` of a source package, and its permanent `url`."""
    pool_prefix = package[:4] if package.startswith("lib") else package[0]
    path = "pool/main/%s/%s/%s" % (pool_prefix, package, file)
    return struct(
        file = debian_file(suite = suite, package = package, path = path, sha256 = sha256, snapshot = _SNAPSHOTS[suite]),
        url = format_snapshot_url(_SNAPSHOTS[suite], path),
    )

def debian_fixes(name: str, pin: dict) -> Stage | None:
    """The patches of Debian's packaging that the entry `pin` of versions.toml selects."""
    if "fixes" not in pin:
        return None
    packaging = debian_source(pin["suite"], pin["package"], pin["fixes"]["file"], pin["fixes"]["sha256"])
    return unpack(packaging.file, name = name + "-fixes", only = [pin["fixes"]["only"], "patches/series"])

def patched_source(
        name: str,
        pristine: Stage,
        patch_paths: list[str],
        fixes: Stage | None = None,
        complete: Stage | None = None,
        omitted: list[str] = []) -> Stage:
    """`pristine` with `fixes` and then the patches applied. The output `patches` lists their names.

    If `pristine` is pruned, `complete` has the other files. Changes to paths that start with one of `omitted` are skipped.
    """
    if not patch_paths and not fixes:
        return pristine
    srcs = {"patch-%d" % index: local(path) for index, path in enumerate(patch_paths)}
    srcs |= {"source": pristine, "filter.awk": local("filter-patch.awk")}
    srcs |= {mount: stage for mount, stage in [("fixes", fixes), ("complete", complete)] if stage}
    return derivation(
        name = name + "-patched",
        srcs = srcs,
        env = {"PATCH_NAMES": "\n".join([path.split("/")[-1] for path in patch_paths]), "OMITTED_PATHS": "\n".join(omitted)},
        outputs = ["out", "patches"],
        script = _PATCH_SCRIPT,
        strip = False,
    )

def source(profile: struct, package_key: str) -> struct:
    """A package's `pristine` source, its `patched` source and its `notice`. `notice_as(name)` renames the notice."""
    package = profile.recipe_data["packages"][package_key]
    name = package["name"]
    pin = profile.sources[package_key]
    version = get_source_version(profile, package_key)

    patch_paths = []
    if "url" in pin:
        # The built-in patches are for Debian's archives, and may not apply to another.
        archive = struct(file = fetch([pin["url"]], pin["sha256"]), url = redact_url(pin["url"]))
    else:
        archive = debian_source(pin["suite"], pin["package"], pin["file"], pin["sha256"])
        patch_paths = [patch["file"] for patch in package["patches"] if _is_applicable(patch, profile, version)]
    patch_paths += profile.patches[package_key]
    fixes = debian_fixes(name, pin)

    pristine = unpack(archive.file, name = name + "-source", member = pin.get("member"), only = package["only"], exclude = package["exclude"])
    complete = None
    if (fixes or profile.patches[package_key]) and (package["only"] or package["exclude"]):
        complete = unpack(archive.file, name = name + "-complete-source", member = pin.get("member"))
    patched = patched_source(package_key, pristine, patch_paths, fixes, complete, [] if "url" in pin else package["omitted"])

    def notice_as(component_name: str) -> Stage:
        license = package["license"] or "NOASSERTION"
        applied_patches = patched.patches if patch_paths or fixes else None
        return notice(component_name, version, license, archive.url, pin["sha256"], pristine, package["texts"], applied_patches = applied_patches)

    return struct(pristine = pristine, patched = patched, notice = notice_as(name), notice_as = notice_as)

def get_source_version(profile: struct, package_key: str) -> str:
    """The version that is built. For a glibc with stub libraries, it differs from `libc_version`."""
    return profile.sources.get(package_key, {}).get("version", getattr(profile, package_key + "_version"))

def _is_applicable(patch: dict, profile: struct, version: str) -> bool:
    return patch["version"] in [None, version] and patch["arch"] in [None, profile.arch] and patch["libc"] in [None, profile.libc]

def redact_url(url: str) -> str:
    """Removes credentials and the query, because a toolchain's notices publish the URLs of its sources."""
    scheme, _, rest = url.split("?")[0].partition("://")
    if scheme == "file":
        return "NOASSERTION"
    authority, slash, path = rest.partition("/")
    return "%s://%s%s%s" % (scheme, authority.split("@")[-1], slash, path)
