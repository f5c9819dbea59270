def linux_headers(profile: struct, source: Stage) -> Stage:
    return derivation(
        name = "linux-headers",
        srcs = {"linux": source},
        env = {"ARCH": profile.kernel_arch},
        script = read("headers.sh"),
    )
