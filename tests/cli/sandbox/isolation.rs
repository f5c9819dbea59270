use crate::support::{Project, count_processes, http::Server};

#[test]
fn undeclared_files_are_not_visible() {
    let project = Project::with_seed();
    project.write("secret", "hidden");
    let script = format!(
        "for path in {0}/secret {0}/store /etc/os-release /old /sys /proc/1/root{0}; do test ! -e $path; done\n\
         ls / /etc /dev /src > $out/observed",
        project.root.display()
    );
    project.write_stage(&script, "").run("realise t/x").assert_success();
    assert_eq!(
        project.read("result/observed").split_whitespace().collect::<Vec<_>>().join(" "),
        "/: bin build dev etc lib lib64 out proc run sbin src tmp usr \
         /dev: fd full null ptmx pts random shm stderr stdin stdout urandom zero /etc: group hosts passwd /src:"
    );
}

#[test]
fn inputs_are_mounted_read_only_by_role() {
    let project = Project::with_seed();
    project.write("defs/single.txt", "single");
    let script = r#"
        cat /src/a/f /src/single /tools/f /host/f /target/{f,g} > $out/observed
        for directory in /src/a /tools /host /target /usr /src /etc /; do
          if chmod u+w $directory || touch $directory/new; then exit 1; fi
        done
        if chmod u+w /src/single || echo >> /src/a/f || ln /src/a/f $out/link || chmod 666 /dev/null; then exit 1; fi
        touch /build/new /tmp/new"#;
    let roles = "srcs = {'a': files('a', {'f': 'A'}), 'single': local('single.txt')}, tools = [files('b', {'f': 'B'})], \
                 host = [files('c', {'f': 'C'})], target = [files('d', {'f': 'D'}), files('e', {'g': 'E'})]";
    project.write_stage(script, roles).run("realise -v t/x").assert_exit(0, &["Read-only file system"]);
    assert_eq!(project.read("result/observed"), "AsingleBCDE");
}

#[test]
fn host_loopback_is_unreachable() {
    let server = Server::start(|_, _, _| {});
    let connect = format!("echo GET > /dev/tcp/{}", server.url.trim_start_matches("http://").replace(':', "/"));
    let project = Project::with_seed();
    project.write_stage(&connect, "").run("realise t/x").assert_exit(1, &["Connection refused"]);
    assert!(server.requests().is_empty());
    project.run_shell(&connect).assert_success();
}

#[test]
fn seccomp_denies_system_calls_that_namespaces_do_not_isolate() {
    let program = r#"
        #include <errno.h>
        #include <stdio.h>
        #include <sys/socket.h>
        #include <sys/syscall.h>
        #include <sys/xattr.h>
        #include <unistd.h>
        void print_result(long result) { puts(result >= 0 ? "allowed" : errno == ENOTSUP ? "denied" : "failed"); }
        int main(void) {
          print_result(socket(AF_INET, SOCK_STREAM, 0));
          print_result(socket(AF_VSOCK, SOCK_STREAM, 0));
          print_result(syscall(SYS_keyctl, 0, -2, 0));
          print_result(setxattr("/out", "user.a", "b", 1, 0));
        }"#;
    let project = Project::with_seed();
    project.write("defs/calls.c", program);
    project
        .write_stage("cc /src/calls.c; ./a.out > $out/calls", "srcs = {'calls.c': local('calls.c')}")
        .run("realise t/x")
        .assert_success();
    assert_eq!(project.read("result/calls"), "allowed\ndenied\ndenied\ndenied\n");
}

#[test]
fn no_process_outlives_the_script() {
    let marker = format!("orphan-{}", std::process::id());
    let script = format!(
        "(trap '' TERM HUP; exec -a {marker} bash -c 'while :; do echo >> $out/appended; done') > /dev/null 2>&1 &\n\
         until [ -s $out/appended ]; do :; done"
    );
    let project = Project::with_seed();
    let path = project.write_stage(&script, "").run("realise t/x").assert_success().stdout;
    assert_eq!(count_processes(&marker), 0);
    let info = project.read(&format!("store/info/{}", path.trim().rsplit('/').next().unwrap()));
    assert!(
        info.contains(project.run("hash result").assert_success().stdout.trim()),
        "the output changed after it was hashed"
    );
}

#[test]
fn caller_process_state_is_not_inherited() {
    let script = r#"{
        id -un; id -u; uname -snrm; echo $HOSTNAME; umask; ulimit -n; date -d @0 +%H; echo ${LEAK-unset} $SOURCE_DATE_EPOCH $LC_ALL
        grep -E '^(Cap...|NoNewPrivs|SigBlk|SigIgn):' /proc/self/status
        ls /proc/self/fd | xargs; stat -c %a $out; test -e /proc/sys || echo no sysctl
    } > $out/state"#;
    let project = Project::with_seed();
    project.write_stage(script, "");
    project.run_shell("umask 077; ulimit -Sn 500; trap '' USR1; exec 9< /dev/null; LEAK=1 TZ=JST-9 LC_ALL=de_DE $TCSTORE realise t/x").assert_success();
    let zero = "0000000000000000";
    let masks = ["SigBlk", "SigIgn", "CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"]
        .map(|name| format!("{name}:\t{zero}\n"))
        .concat();
    assert_eq!(
        project.read("result/state"),
        format!(
            "builder\n1000\nLinux tcstore 6.1.0 x86_64\ntcstore\n0022\n1024\n00\nunset 315532800 C\n{masks}NoNewPrivs:\t1\n0 1 2 3 4 5\n755\nno sysctl\n"
        )
    );
}

#[test]
fn every_namespace_is_new() {
    let list_namespaces = "cd /proc/self/ns; readlink user mnt pid net ipc uts cgroup";
    let project = Project::with_seed();
    project.write_stage(&format!("{list_namespaces} > $out/namespaces"), "").run("realise t/x").assert_success();
    let sandbox_namespaces = project.read("result/namespaces");
    let host_namespaces = project.run_shell(list_namespaces).assert_success().stdout;
    assert_eq!(
        sandbox_namespaces.lines().zip(host_namespaces.lines()).filter(|(sandbox, host)| sandbox != host).count(),
        7
    );
}

#[test]
fn disabled_user_namespaces_are_reported_before_any_download() {
    let server = Server::start(|_, _, _| {});
    let project = Project::with_seed();
    project.write_stage("true", &format!("srcs = {{'a': fetch(['{}/a'], '{}')}}", server.url, "0".repeat(64)));
    let run_without_namespaces = |command: &str| {
        project.run_shell(&format!(
            "unshare -Ur bash -c 'echo 0 > /proc/sys/user/max_user_namespaces; $TCSTORE {command}'"
        ))
    };
    run_without_namespaces("realise t/x")
        .assert_exit(1, &["build sandbox is unavailable", "sysctl user.max_user_namespaces"]);
    assert!(server.requests().is_empty());
    run_without_namespaces("doctor").assert_exit(1, &[]).assert_stdout(&["FAIL  sandbox"]);
    project.write_stage("true", "").run("realise t/x").assert_success();
    run_without_namespaces("realise t/x").assert_success();
}

#[test]
fn build_dir_option_selects_the_file_system() {
    let project = Project::with_seed();
    let count_devices = "stat -c %d /build $out | uniq | wc -l > $out/devices";
    for (storage, expected_count) in [("memory", "2\n"), ("disk", "1\n")] {
        project
            .write_stage(&format!("{count_devices} # {storage}"), "")
            .run(&format!("realise --build-dir {storage} t/x"))
            .assert_success();
        assert_eq!(project.read("result/devices"), expected_count);
    }
}

#[test]
fn build_and_tmp_share_one_restricted_tmpfs() {
    let script = r#"
        free_before=$(stat -f -c %a /build)
        head -c 1M /dev/zero > /tmp/file
        echo $(( (free_before - $(stat -f -c %a /build)) * $(stat -f -c %S /build) )) > $out/used
        grep -cE ' /(build|tmp) rw,nosuid,nodev' /proc/self/mountinfo > $out/restricted"#;
    let project = Project::with_seed();
    project.write_stage(script, "").run("realise --build-dir memory t/x").assert_success();
    assert_eq!(project.read("result/used"), "1048576\n");
    assert_eq!(project.read("result/restricted"), "2\n");
}

#[test]
fn script_can_open_a_pty_and_sees_no_host_pty() {
    let program = r#"
        #include <pty.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {
          int master, slave;
          char byte;
          if (openpty(&master, &slave, 0, 0, 0) || write(slave, "x", 1) != 1 || read(master, &byte, 1) != 1) return 1;
          printf("%s %c\n", ttyname(slave), byte);
        }"#;
    let _host_pty = nix::pty::openpty(None, None).unwrap();
    let project = Project::with_seed();
    project.write("defs/pty.c", program);
    let script = "cc /src/pty.c -lutil; { ls /dev/pts; ./a.out; } > $out/observed";
    project.write_stage(script, "srcs = {'pty.c': local('pty.c')}").run("realise t/x").assert_success();
    assert_eq!(project.read("result/observed"), "ptmx\n/dev/pts/0 x\n");
}
