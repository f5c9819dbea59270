/* interrupt kill|full N PROGRAM [ARGUMENT...]
 *
 * Runs PROGRAM under ptrace and counts, over all its threads, the system calls that modify a file.
 * `kill` sends SIGKILL just before the Nth. `full` counts only those that allocate space, and fails
 * the Nth and all later ones with ENOSPC. Child processes are not traced. The exit code is PROGRAM's,
 * or 128 plus the signal that killed it, or EXIT_STEP_NOT_REACHED if it succeeded in fewer calls.
 *
 * interrupt no-rename-flags PROGRAM [ARGUMENT...]
 *
 * Runs PROGRAM, and makes renameat2 with any flag fail with EINVAL in it and its descendants, as NFS does.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_STEP_NOT_REACHED = 99, EXIT_INTERNAL_ERROR = 98 };
enum effect { NO_EFFECT, MODIFIES_FILE, ALLOCATES_SPACE };

static bool is_regular_file(pid_t thread, int fd) {
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", thread, fd);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static enum effect classify_syscall(pid_t thread, const struct user_regs_struct *registers) {
    switch (registers->orig_rax) {
    case SYS_open:
        return registers->rsi & O_CREAT ? ALLOCATES_SPACE : NO_EFFECT;
    case SYS_openat:
        return registers->rdx & O_CREAT ? ALLOCATES_SPACE : NO_EFFECT;
    case SYS_write: case SYS_writev: case SYS_pwrite64: case SYS_sendfile: case SYS_fallocate:
        return is_regular_file(thread, registers->rdi) ? ALLOCATES_SPACE : NO_EFFECT;
    case SYS_mkdir: case SYS_mkdirat: case SYS_link: case SYS_linkat: case SYS_symlink: case SYS_symlinkat:
    case SYS_rename: case SYS_renameat: case SYS_renameat2: case SYS_copy_file_range: case SYS_syncfs:
        return ALLOCATES_SPACE;
    case SYS_unlink: case SYS_unlinkat: case SYS_rmdir: case SYS_chmod: case SYS_fchmod: case SYS_fchmodat:
    case SYS_utimensat: case SYS_ftruncate: case SYS_fsync: case SYS_fdatasync:
        return MODIFIES_FILE;
    default:
        return NO_EFFECT;
    }
}

static int run_with_fault(bool is_disk_full, long remaining_steps, char **command) {
    pid_t program = fork();
    if (program == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
            execv(command[0], command);
        perror("interrupt");
        _exit(EXIT_INTERNAL_ERROR);
    }
    int status;
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL;
    if (waitpid(program, &status, 0) < 0 || ptrace(PTRACE_SETOPTIONS, program, 0, options) < 0)
        return EXIT_INTERNAL_ERROR;
    ptrace(PTRACE_SYSCALL, program, 0, 0);
    enum effect min_effect = is_disk_full ? ALLOCATES_SPACE : MODIFIES_FILE;
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            if (thread != program)
                continue;
            if (WIFSIGNALED(status))
                return 128 + WTERMSIG(status);
            return remaining_steps > 0 && WEXITSTATUS(status) == 0 ? EXIT_STEP_NOT_REACHED : WEXITSTATUS(status);
        }
        long signal = WSTOPSIG(status);
        struct user_regs_struct registers;
        /* On x86-64, rax is -ENOSYS at system call entry. */
        bool is_syscall_entry = signal == (SIGTRAP | 0x80) && ptrace(PTRACE_GETREGS, thread, 0, &registers) == 0
                                && (long)registers.rax == -ENOSYS;
        if (is_syscall_entry && classify_syscall(thread, &registers) >= min_effect && --remaining_steps <= 0) {
            registers.orig_rax = -1;
            registers.rax = -ENOSPC;
            ptrace(PTRACE_SETREGS, thread, 0, &registers);
            if (!is_disk_full)
                kill(program, SIGKILL);
        }
        /* ptrace starts each new thread with a SIGSTOP, which must not be delivered. */
        ptrace(PTRACE_SYSCALL, thread, 0, (signal & 0x7f) == SIGTRAP || signal == SIGSTOP ? 0 : signal);
    }
    return EXIT_INTERNAL_ERROR;
}

static int run_without_rename_flags(char **command) {
    struct sock_filter instructions[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[4])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof instructions / sizeof instructions[0], instructions};
    /* The renameat2 call checks that the filter works. Without it, the error would be ENOENT. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0
        && renameat2(AT_FDCWD, "", AT_FDCWD, "", RENAME_NOREPLACE) < 0 && errno == EINVAL)
        execvp(command[0], command);
    perror("interrupt");
    return EXIT_INTERNAL_ERROR;
}

int main(int argc, char **argv) {
    if (argc >= 3 && strcmp(argv[1], "no-rename-flags") == 0)
        return run_without_rename_flags(argv + 2);
    if (argc >= 4)
        return run_with_fault(strcmp(argv[1], "full") == 0, atol(argv[2]), argv + 3);
    return EXIT_INTERNAL_ERROR;
}
