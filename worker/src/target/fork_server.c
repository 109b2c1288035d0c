/* Preloaded into a program, it stops that program once its libraries are loaded, and forks a copy for each request.
   The other end is `fork_server.rs`, on a socket that is standard input.

   A request is a length with the three standard descriptors, and then that many bytes: the arguments after the first, and
   any NAME=VALUE for variables that exist, each ended by NUL. The replies are the copy's id, and later its status. */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CONTROL = 0, STREAMS = 3, CORE_DUMPED = 0x80 };

static void reply(int32_t number) {
    if (send(CONTROL, &number, sizeof number, MSG_NOSIGNAL) != sizeof number) _exit(0);
}

static uint32_t receive_head(int streams[STREAMS]) {
    union {
        struct cmsghdr aligned;
        char bytes[CMSG_SPACE(STREAMS * sizeof(int))];
    } extras;
    uint32_t length;
    struct iovec part = {&length, sizeof length};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = &extras, .msg_controllen = sizeof extras};
    if (recvmsg(CONTROL, &message, MSG_WAITALL) != sizeof length || !CMSG_FIRSTHDR(&message)) _exit(0);
    memcpy(streams, CMSG_DATA(CMSG_FIRSTHDR(&message)), STREAMS * sizeof(int));
    return length;
}

/* In place, since some runtimes find what follows the variables on the stack by counting them. */
static void set_variable(char **variables, char *setting) {
    size_t name = strcspn(setting, "=") + 1;
    for (; *variables; variables++)
        if (strncmp(*variables, setting, name) == 0) *variables = setting;
}

static void become_the_program(int streams[STREAMS], char *words, char *end, char **arguments, char **variables) {
    setpgid(0, 0);
    for (int stream = 0; stream < STREAMS; stream++) {
        dup2(streams[stream], stream);
        close(streams[stream]);
    }
    for (char **argument = arguments + 1; words < end; words += strlen(words) + 1) {
        if (*argument) *argument++ = words;
        else set_variable(variables, words);
    }
    errno = 0;
}

/* The process stays unreaped, so that its id is no stranger's while the worker ends its group. */
static int32_t await_status(pid_t copy) {
    siginfo_t end;
    while (waitid(P_PID, copy, &end, WEXITED | WNOWAIT) != 0)
        if (errno != EINTR) _exit(0);
    return end.si_code == CLD_EXITED ? end.si_status << 8 : end.si_status | (end.si_code == CLD_DUMPED ? CORE_DUMPED : 0);
}

/* glibc hands a constructor what it hands `main`. */
__attribute__((constructor)) static void serve(int count, char **arguments, char **variables) {
    static char no_preload[] = "LD_PRELOAD=";
    (void)count;
    set_variable(variables, no_preload);
    reply(0);
    for (pid_t copy = 0;;) {
        int streams[STREAMS];
        uint32_t length = receive_head(streams);
        if (copy > 0) waitpid(copy, NULL, 0);
        char *words = length ? mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : NULL;
        if (length && (words == MAP_FAILED || recv(CONTROL, words, length, MSG_WAITALL) != (ssize_t)length)) _exit(0);
        if ((copy = fork()) == 0) {
            become_the_program(streams, words, words + length, arguments, variables);
            return;
        }
        if (copy < 0) _exit(0);
        setpgid(copy, copy);
        for (int stream = 0; stream < STREAMS; stream++) close(streams[stream]);
        if (length) munmap(words, length);
        reply(copy);
        reply(await_status(copy));
    }
}
