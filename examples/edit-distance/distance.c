/* Levenshtein distance as a `serve` target: one JSON value a line in, one line out.
 *
 *   ["kitten", "sitting"]   ->   {"ok": 3}
 */
#include <stdio.h>
#include <string.h>

enum { MAX_WORD = 255 };

static size_t min(size_t a, size_t b) { return a < b ? a : b; }

static size_t distance(const char *a, const char *b) {
    size_t row[MAX_WORD + 1];
    size_t width = strlen(b);
    for (size_t j = 0; j <= width; j++) row[j] = j;
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0];
        row[0] = i + 1;
        for (size_t j = 0; j < width; j++) {
            size_t replace = diagonal + (a[i] != b[j]);
            diagonal = row[j + 1];
            row[j + 1] = min(replace, min(row[j], row[j + 1]) + 1);
        }
    }
    return row[width];
}

/* Copies the next quoted word and returns what follows it, or NULL if there is none.
 * Words are plain letters here; richer inputs call for a JSON library. */
static const char *read_word(const char *text, char word[MAX_WORD + 1]) {
    const char *quote = strchr(text, '"');
    if (!quote) return NULL;
    const char *start = quote + 1;
    size_t length = strspn(start, "abcdefghijklmnopqrstuvwxyz");
    if (start[length] != '"' || length > MAX_WORD) return NULL;
    memcpy(word, start, length);
    word[length] = '\0';
    return start + length + 1;
}

int main(void) {
    char line[4 * MAX_WORD], a[MAX_WORD + 1], b[MAX_WORD + 1];
    while (fgets(line, sizeof line, stdin)) {
        /* Drop the rest of an overlong line, so that it too gets exactly one answer. */
        if (!strchr(line, '\n'))
            for (int c = 0; c != '\n' && c != EOF;) c = getchar();
        const char *rest = read_word(line, a);
        if (rest && read_word(rest, b))
            printf("{\"ok\": %zu}\n", distance(a, b));
        else
            printf("{\"error\": \"expected two words of at most %d lower-case letters\"}\n", MAX_WORD);
        /* Output to a pipe is buffered: without this, the answer would never arrive. */
        fflush(stdout);
    }
    return 0;
}
