// The least that it costs to run `sort -n` on an input: spawn, write, read, wait. It judges nothing.
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int sort_once(char *program, const char *input, size_t length) {
    int in[2], out[2], status;
    pid_t pid;
    char *argv[] = {program, "-n", NULL}, output[4096];
    posix_spawn_file_actions_t actions;

    if (pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC)) return 1;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
    if (posix_spawn(&pid, program, &actions, NULL, argv, environ)) return 1;
    posix_spawn_file_actions_destroy(&actions);
    close(in[0]);
    close(out[1]);
    if (write(in[1], input, length) != (ssize_t)length) return 1;
    close(in[1]);
    while (read(out[0], output, sizeof output) > 0) {}
    close(out[0]);
    return waitpid(pid, &status, 0) != pid || status != 0;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: spawn_loop PATH_OF_SORT CALLS\n", stderr);
        return 2;
    }
    int calls = atoi(argv[2]);
    for (int call = 0; call < calls; call++) {
        char input[256];
        size_t length = 0;
        for (int lines = 1 + rand() % 20; lines > 0; lines--) {
            length += (size_t)sprintf(input + length, "%d\n", rand() % 1999 - 999);
        }
        if (sort_once(argv[1], input, length)) return 1;
    }
    printf("%d\n", calls);
    return 0;
}
