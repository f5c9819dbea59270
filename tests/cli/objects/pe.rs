//! Tests with PE and COFF files, built by Debian's binutils for MinGW.

use crate::support::Project;

const TOOLS: &str = "load('//seed.star', 'layer')\nmingw = layer('mingw-binutils')\n";

/// The prefix of every script.
const PRELUDE: &str = r#"
for tool in as ld ar nm objdump; do eval "$tool() { x86_64-w64-mingw32-$tool \"\$@\"; }"; done
dump_contains() { [[ $(objdump -ht "$1") == *$2* ]]; }
dump_omits() { ! dump_contains "$@"; }
printf '.globl seven\n.def seven; .type 32; .endef\nseven: mov $7, %%eax; ret\n.data\n.quad seven\n' > lib.s
printf '.globl start\nstart: jmp seven\n' > main.s
"#;

const BUILD_SCRIPT: &str = r#"
as --gdwarf-4 lib.s -o lib.o; as --gdwarf-4 main.s -o $out/main.o; as --gdwarf-4 -mbig-obj lib.s -o $out/big.o
echo 'not an object' > notes.txt
ar rcsD $out/lib.a lib.o notes.txt
ld -e start $out/main.o lib.o -o $out/program.exe
ld --shared -e 0 lib.o -o $out/seven.dll --out-implib $out/seven.dll.a
# Like MinGW's libraries, this archive mixes imports with code.
echo '.globl more; more: ret' > more.s; as --gdwarf-4 more.s -o more.o
cp $out/seven.dll.a $out/mixed.a; ar rsD $out/mixed.a more.o
# The short form of an import, which LLVM and Microsoft write.
printf '\0\0\xff\xff\0\0\x64\x86\0\0\0\0\x08\0\0\0\0\0\x04\0f\0a.dll\0' > short.o
printf '!<arch>\n' > $out/short.a
for member in short.o more.o; do
  printf '%-48s%-10s`\n' $member/ $(stat -c %s $member) | cat - $member >> $out/short.a
done
echo 'int main(void) {}' | cc -g -xc - -o $out/elf
(cd $out; sha256sum -- * > /tmp/sums; mv /tmp/sums .)
"#;

/// Defines `t/a`, which runs `build_script` with `arguments`, and `t/check`, which runs `check_script` with `t/a` at `$a`.
fn create_project(build_script: &str, arguments: &str, srcs: &str, check_script: &str) -> Project {
    let project = Project::with_seed();
    project
        .write("defs/make.sh", [PRELUDE, build_script].concat())
        .write("defs/check.sh", [PRELUDE, check_script].concat());
    project.write_recipe(&format!(
        "{TOOLS}a = derivation(name = 'a', script = read('make.sh'), {arguments})\n\
         check = derivation(name = 'check', srcs = {{'a': a, {srcs}}}, tools = [mingw], env = {{'a': '/src/a'}},\n\
             script = read('check.sh'))\n\
         complete = merge('complete', [a], needs_only = ['libc.so.6', '/lib64/ld-linux-x86-64.so.2'])"
    ));
    project.link_download("t/mingw");
    project
}

#[test]
fn each_file_kind_is_stripped_and_still_links() {
    let check_script = r#"
        for file in program.exe seven.dll main.o big.o lib.a mixed.a; do dump_omits $a/$file .debug_; done
        dump_contains $a/program.exe 'no symbols'; dump_contains $a/seven.dll 'no symbols'; dump_contains $a/seven.dll .reloc
        [[ $(nm -s $a/lib.a 2>&1) == *'seven in lib.o'* && $(ar p $a/lib.a notes.txt) == 'not an object' ]]
        for library in lib.a big.o; do ld -e start $a/main.o $a/$library -o static.exe; done
        for library in seven.dll seven.dll.a mixed.a; do
          ld -e start $a/main.o $a/$library -o dynamic.exe
          [[ $(objdump -p dynamic.exe) == *'DLL Name: seven.dll'*seven* ]]
        done
        cd $a; grep -E 'short.a|dll.a' sums | sha256sum -c
        [[ $(readelf -S elf) != *.symtab* ]]; ./elf"#;
    let project = create_project(BUILD_SCRIPT, "tools = [mingw]", "", check_script);
    project.run("realise t/check t/complete").assert_success();
    // strip writes a time into the header.
    project.run("check t/a").assert_success();
}

#[test]
fn debug_info_can_be_split() {
    let check_script = "dump_omits $a/seven.dll .debug_; dump_contains $a/seven.dll .gnu_debuglink; dump_contains /src/debug/seven.dll.debug .debug_line";
    create_project(BUILD_SCRIPT, "tools = [mingw], strip = 'split'", "'debug': a.debug", check_script)
        .run("realise t/check")
        .assert_success();
}

#[test]
fn seed_strip_is_not_run_on_pe_files() {
    let check_script = "cd $a; grep -v elf sums | sha256sum -c; dump_contains program.exe .debug_line";
    let project = create_project(BUILD_SCRIPT, "seed = [mingw]", "", check_script);
    project.run("realise t/check").assert_success();
    let notes = ["program.exe", "lib.a"].map(|file| format!("{file} is not stripped: `tools` has no strip for its"));
    project.run("log t/a").assert_success().assert_stdout(&[&notes[0], &notes[1]]);
}

#[test]
fn pe_strip_is_not_run_on_elf_files() {
    let tools = "tools = [mingw, files('i686', links = {'bin/i686-w64-mingw32-strip': 'x86_64-w64-mingw32-strip'})]";
    let project = create_project("echo 'int f;' | cc -m32 -g -c -xc - -o $out/elf32.o", tools, "", "");
    project.run("realise t/a").assert_success();
    project
        .run("log t/a")
        .assert_success()
        .assert_stdout(&["elf32.o is not stripped: `tools` has no strip for its architecture"]);
}

#[test]
fn diff_explains_a_program() {
    let build_script = r#"
        as lib.s -o lib.o; as main.s -o main.o; sed 's/7/8/' lib.s | as -o other.o
        link_program() { ld -e start main.o "${@:2}" -o $out/$1; }
        link_program plain lib.o; link_program code other.o; link_program efi lib.o --subsystem 10
        SOURCE_DATE_EPOCH=951782400 link_program later lib.o --insert-timestamp"#;
    let project = create_project(build_script, "tools = [mingw], strip = False", "", "");
    project.run("realise t/a").assert_success();
    let run_diff = |other| project.run(&format!("diff result/plain result/{other}")).assert_exit(1, &[]);
    run_diff("code").assert_stdout(&["section .text", "symbol seven"]);
    run_diff("efi").assert_stdout(&["subsystem 3", "subsystem 10"]);
    run_diff("later").assert_stdout(&["PE/COFF header", "2000-02-29"]);
}
