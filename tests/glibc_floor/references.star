# Real glibc releases for aarch64, as conda-forge packages them.

def _fetch_sysroot(build: str, sha256: str) -> Stage:
    return fetch(["https://conda.anaconda.org/conda-forge/noarch/sysroot_linux-aarch64-%s.conda" % build], sha256)

glibc_2_17 = _fetch_sysroot("2.17-h68829e0_18", "1e478bfd87c296829e62f0cae37e591568c2dcfc90ee6228c285bb1c7130b915")
glibc_2_28 = _fetch_sysroot("2.28-h585391f_9", "1bd2db6b2e451247bab103e4a0128cf6c7595dd72cb26d70f7fadd9edd1d1bc3")
glibc_2_34 = _fetch_sysroot("2.34-h96c1060_3", "5a7bd6d0e34aa517aef68f902659f65090c7a022cb194114cca858efa6faacd0")
