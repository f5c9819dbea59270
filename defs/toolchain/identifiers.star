# The identifiers by which vulnerability scanners recognise a component: package URLs (purls) and CPE 2.3 names.

# PART:VENDOR:PRODUCT, by component name and by the name of Debian's source package.
_CPE_PRODUCTS = {
    "binutils": "a:gnu:binutils",
    "bzip2": "a:bzip:bzip2",
    "curl": "a:haxx:libcurl",
    "dbus": "a:freedesktop:dbus",
    "expat": "a:libexpat_project:libexpat",
    "freetype": "a:freetype:freetype",
    "gcc": "a:gnu:gcc",
    "gdb": "a:gnu:gdb",
    "glib2.0": "a:gnome:glib",
    "glibc": "a:gnu:glibc",
    "gmp": "a:gmplib:gmp",
    "gnutls28": "a:gnu:gnutls",
    "icu": "a:unicode:international_components_for_unicode",
    "krb5": "a:mit:kerberos_5",
    "libbsd": "a:freedesktop:libbsd",
    "libffi": "a:libffi_project:libffi",
    "libgcrypt20": "a:gnupg:libgcrypt",
    "libjpeg-turbo": "a:libjpeg-turbo:libjpeg-turbo",
    "libpng": "a:libpng:libpng",
    "libpng1.6": "a:libpng:libpng",
    "libssh2": "a:libssh2:libssh2",
    "libstdcxx": "a:gnu:gcc",
    "libxml2": "a:xmlsoft:libxml2",
    "libzstd": "a:facebook:zstandard",
    "linux": "o:linux:linux_kernel",
    "llvm": "a:llvm:llvm",
    "llvm-runtimes": "a:llvm:llvm",
    "mingw": "a:mingw-w64:mingw-w64",
    "mpc": "a:gnu:mpc",
    "mpfr": "a:mpfr:gnu_mpfr",
    "musl": "a:musl-libc:musl",
    "ncurses": "a:gnu:ncurses",
    "newlib": "a:newlib_project:newlib",
    "nghttp2": "a:nghttp2:nghttp2",
    "openssl": "a:openssl:openssl",
    "pcre2": "a:pcre:pcre2",
    "sqlite3": "a:sqlite:sqlite",
    "systemd": "a:systemd_project:systemd",
    "tcc": "a:tinycc:tinycc",
    "util-linux": "a:kernel:util-linux",
    "xz": "a:tukaani:xz",
    "xz-utils": "a:tukaani:xz",
    "z3": "a:microsoft:z3",
    "zlib": "a:zlib:zlib",
    "zstd": "a:facebook:zstandard",
}

# The epochs of the seed's source packages. A version is incomplete without its epoch, which file names omit.
_SEED_EPOCHS = {"gmp": "2:", "llvm-toolchain-19": "1:", "zlib": "1:"}

def find_cpe(name: str, version: str) -> str:
    """The CPE name of the project `name`, or "" if it has none. `version` is upstream's or Debian's."""
    project = name.removeprefix("host-")
    if project.startswith("gcc-") and project.removeprefix("gcc-").isdigit():
        project = "gcc"
    release = _parse_upstream_release(version)
    if project not in _CPE_PRODUCTS or not release:
        return ""
    return "cpe:2.3:%s:%s:*:*:*:*:*:*:*" % (_CPE_PRODUCTS[project], release)

def _parse_upstream_release(version: str) -> str:
    """Removes Debian's epoch, revision and repacking suffixes: 1:1.3.dfsg+really1.3.1-1 is 1.3.1."""
    release = version.split(":")[-1].split("really")[-1]
    for separator in ["-", "+", "~", ".dfsg"]:
        release = release.split(separator)[0]
    return release if release.replace(".", "").isalnum() else ""

def add_upstream_qualifier(purl: str, source_package: str) -> str:
    """Debian's advisories name source packages, so a scanner needs the qualifier `upstream` to match a binary package."""
    base, _, query = purl.partition("?")
    qualifiers = [qualifier for qualifier in query.split("&") if qualifier and not qualifier.startswith("upstream=")]
    return base + "?" + "&".join(sorted(qualifiers + ["upstream=" + _encode_purl_field(source_package)]))

def format_debian_purl(suite: str, pool_path: str) -> str:
    """The purl of the seed's package pool/COMPONENT/PREFIX/SOURCE/NAME_VERSION_ARCHITECTURE.deb."""
    source_package, file_name = pool_path.split("/")[-2:]
    name, version, architecture = file_name.removesuffix(".deb").split("_")
    version = _SEED_EPOCHS.get(source_package, "") + version
    purl = "pkg:deb/debian/%s@%s?arch=%s&distro=%s" % (_encode_purl_field(name), _encode_purl_field(version), architecture, suite)
    return add_upstream_qualifier(purl, source_package)

def _encode_purl_field(text: str) -> str:
    """`+` is the only character of Debian's names and versions that a purl must percent-encode."""
    return text.replace("+", "%2B")
