#include <stdlib.h>

#include "unescape.h"

int LLVMFuzzerTestOneInput(const unsigned char *text, size_t length) {
    unsigned char *out = malloc(length + 1);
    if (unescape(text, length, out) > length)
        abort();
    free(out);
    return 0;
}
