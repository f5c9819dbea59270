# TCC for UEFI applications.

load("//seed.star", "layer")
load("../common.star", "get_sysroot_path")
load("../metadata.star", "profile_file")
load("../tcc/recipe.star", "tcc_compiler", "tcc_toolchain")

def define_stages(profile: struct, _gcc: struct) -> struct:
    if profile.os != "uefi":
        return struct()
    architecture = profile.recipe_data["architecture"]
    sysroot = get_sysroot_path(profile)
    paths = {
        "TCC_SYSINCLUDEPATHS": "{B}/include:{R}/%s/usr/include" % sysroot,
        "TCC_LIBPATHS": "{B}:{R}/%s/usr/lib" % sysroot,
    }
    defines = architecture["tcc"]["defines"] + ["TCC_TARGET_PE", "TCC_TARGET_UEFI"]
    runtime = architecture["uefi"]["runtime"] + ["../memory.c"]
    compiler = tcc_compiler(profile.triple + "-tcc", defines, paths, runtime, srcs = {"memory.c": local("memory.c")})
    tcc = tcc_toolchain(profile, [compiler, (sysroot + "/usr/include", local("include"))])
    return struct(
        tcc_compiler = compiler,
        tcc = tcc,
        example = application(profile, tcc, "hello", local("hello.c")),
        firmware = firmware(profile),
    )

def application(profile: struct, tcc: Stage, name: str, source: Stage) -> Stage:
    """NAME.efi, with the profile.json that `tcstore test` needs to boot it."""
    program = derivation(
        name = name,
        srcs = {"main.c": source},
        tools = [tcc],
        env = {"TARGET": profile.triple, "NAME": name},
        script = '"$TARGET-tcc" /src/main.c -o "$out/$NAME.efi"',
    )
    return merge("%s-%s" % (profile.name, name), [program, profile_file(profile, "tcc")])

def firmware(profile: struct) -> Stage:
    """EDK II for QEMU, as firmware.fd."""
    uefi = profile.recipe_data["architecture"]["uefi"]
    layer_name = uefi["firmware_layer"]
    path = uefi["firmware_path"]
    return merge(layer_name, [layer(layer_name, only = [path]), files("firmware-link", links = {"firmware.fd": path})])
