//! `sysroot_tree`.

use crate::support::Project;

/// An unmerged root, with secrets, device nodes and every kind of symlink.
const CREATE_ROOT: &str = r#"
mkdir -p root; cd root; arch=aarch64-linux-gnu
for file in etc/shadow home/me/libmine.so root/.ssh/id_rsa var/lib/libvar.so usr/bin/{protoc,ls} usr/share/doc/a/README \
    usr/include/{stdio.h,server.key} usr/lib/{firmware/blob.o,python3/dist-packages/module.so} usr/share/pkgconfig/a.pc \
    lib/$arch/{libc.so.6,ld-linux-aarch64.so.1} usr/lib/$arch/{libz.so.1,blas/libblas.so.3} opt/vendor/{lib/libgpu.so.1,app} \
    usr/share/vendor/headers/gpu.h; do
  mkdir -p "$(dirname "$file")"; echo "$file" > "$file"
done
mkdir -p etc/alternatives usr/lib/cmake/p dev
echo 'set(files "${_IMPORT_PREFIX}/bin/protoc" "${_IMPORT_PREFIX}/../etc/shadow")' > usr/lib/cmake/p/p-config.cmake
echo '*' > .gitignore
mkfifo dev/fifo usr/lib/libfifo.so
ln usr/lib/$arch/libz.so.1 etc/hard-link
ln -s $arch/ld-linux-aarch64.so.1 lib/
ln -s lib lib64
ln -s /lib/$arch/libc.so.6 usr/lib/$arch/libabsolute.so
ln -s ../../usr/lib/$arch/libz.so.1 lib/$arch/libz.so
ln -s /etc/alternatives/blas usr/lib/$arch/libblas.so
ln -s /usr/lib/$arch/blas/libblas.so.3 etc/alternatives/blas
ln -s /opt/vendor/lib/libgpu.so.1 usr/lib/libgpu.so
ln -s ../share/vendor/headers usr/include/vendor
ln -s /etc/shadow usr/lib/libshadow.so
ln -s /etc usr/include/etc
ln -s /usr/bin/env usr/lib/libhost.so
ln -s libloop.so usr/lib/libloop.so"#;

const EXPECTED_ENTRIES: &str = "\
.tcstore-sysroot
lib -> usr/lib
lib64 -> usr/lib64
opt/vendor/lib/libgpu.so.1
usr/bin/protoc
usr/include/stdio.h
usr/include/vendor -> ../share/vendor/headers
usr/lib/aarch64-linux-gnu/blas/libblas.so.3
usr/lib/aarch64-linux-gnu/ld-linux-aarch64.so.1
usr/lib/aarch64-linux-gnu/libabsolute.so -> libc.so.6
usr/lib/aarch64-linux-gnu/libblas.so -> blas/libblas.so.3
usr/lib/aarch64-linux-gnu/libc.so.6
usr/lib/aarch64-linux-gnu/libz.so -> libz.so.1
usr/lib/aarch64-linux-gnu/libz.so.1
usr/lib/cmake/p/p-config.cmake
usr/lib/ld-linux-aarch64.so.1 -> aarch64-linux-gnu/ld-linux-aarch64.so.1
usr/lib/libgpu.so -> ../../opt/vendor/lib/libgpu.so.1
usr/lib64 -> lib
usr/share/pkgconfig/a.pc
usr/share/vendor/headers/gpu.h
";

fn create_project() -> Project {
    let project = Project::new();
    project.run_shell(CREATE_ROOT).assert_success();
    project
}

/// Realises `sysroot_tree` of `path`, and returns its store path.
fn realise_sysroot(project: &Project, path: &str) -> String {
    project.write_recipe(&format!("x = sysroot_tree('x', '{path}')")).run("realise t/x").assert_success().stdout
}

#[test]
fn only_development_files_are_stored() {
    let project = create_project();
    realise_sysroot(&project, "../root");
    let listing =
        project.run_shell(r"find result/ -type f -printf '%P\n' -o -type l -printf '%P -> %l\n' | LC_ALL=C sort");
    assert_eq!(listing.assert_success().stdout, EXPECTED_ENTRIES);
}

#[test]
fn every_form_of_a_root_gives_the_same_sysroot() {
    let project = create_project();
    let expected = realise_sysroot(&project, "../root");
    project
        .run_shell(
            "cp -R result/ normalized; tar -C root -czf dot.tgz .; tar -cf top.tar root; (cd root; tar -cJf ../bare.txz *)\n\
             tar -cf sdk.tar --transform 'flags=rh;s,^root,sdk/sysroots/cortexa53-poky-linux,' root\n\
             tar -rf sdk.tar --transform 's,^root,sdk/sysroots/x86_64-pokysdk-linux,' root/usr/include/stdio.h",
        )
        .assert_success();
    let absolute_path = project.path("root");
    for path in
        ["../normalized", "../dot.tgz", "../top.tar", "../bare.txz", "../sdk.tar", absolute_path.to_str().unwrap()]
    {
        assert_eq!(realise_sysroot(&project, path), expected, "{path}");
    }
    project.run_shell("! grep -rx etc/shadow \"$TCSTORE_STORE\"").assert_success();
}

#[test]
fn unreadable_paths_fail_only_if_they_are_needed() {
    let project = create_project();
    project.write_recipe("x = sysroot_tree('x', '../root')");
    // In a user namespace with another user ID, root loses its exemption from file modes.
    let realise = "unshare --map-user=1000 --map-group=1000 $TCSTORE realise t/x";
    let plugins = "root/usr/lib/plugins";
    let restrict =
        format!("mkdir {plugins}; touch {plugins}/a.so; chmod 0 {plugins}/a.so root/{{etc,usr/bin/ls,usr/share/doc}}");
    project.run_shell(&format!("{restrict}; {realise}; test -e result/usr/include/stdio.h")).assert_success();
    let result = project.run_shell(&format!("chmod 0 root/usr/include/stdio.h; {realise}"));
    result.assert_exit(2, &["usr/include/stdio.h", "Permission denied", "hint:"]);
}

#[test]
fn invalid_sources_are_rejected() {
    let project = create_project();
    project.write("text", "not an archive");
    project
        .run_shell("mkdir two; cp -a root two/a; cp -a root two/b; tar -cf two.tar two; head -c 3000 two.tar > cut.tar")
        .assert_success();
    for (source, exit_code, cause) in [
        ("'../missing'", 2, "No such file"),
        ("'../text'", 1, "not an archive"),
        ("'../cut.tar'", 1, "truncated"),
        ("'../two.tar'", 1, "several sysroots: two/a and two/b"),
        ("'../root/dev/fifo'", 2, "neither a directory nor a regular file"),
        ("[local('../text')]", 2, "is a file"),
    ] {
        project
            .write_recipe(&format!("x = sysroot_tree('x', {source})"))
            .run("realise t/x")
            .assert_exit(exit_code, &[cause]);
    }
}

#[test]
fn merged_and_unmerged_parts_share_their_directories() {
    let project = Project::new();
    project.write_recipe(
        "x = sysroot_tree('x', [
            files('merged', {'usr/lib/liba.so.1': 'old'}, links = {'lib': 'usr/lib', 'usr/lib/libb.so': 'libb.so.1'}),
            files('unmerged', {'lib/libb.so.1': 'b', 'lib/liba.so.1': 'new'}),
        ])",
    );
    project.run("realise t/x").assert_success();
    assert_eq!([project.read("result/lib/liba.so.1"), project.read("result/usr/lib/libb.so")], ["new", "b"]);
}
