/* Stands in for a solver, so that only the making of formulas is measured: it gives every one the answer in argv[1]. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    char *line = NULL;
    size_t room = 0;
    if (count != 2) return 2;
    while (getline(&line, &room, stdin) > 0) {
        if (strcmp(line, "(check-sat)\n") == 0) puts(arguments[1]);
        if (strncmp(line, "(echo ", 6) == 0) {
            printf("%.*s\n", (int)strlen(line) - 8, line + 6);
            fflush(stdout);
        }
    }
    free(line);
    return 0;
}
