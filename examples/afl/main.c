#include <stdio.h>

#include "unescape.h"

static unsigned char text[1 << 22], out[sizeof text];

int main(void) {
    size_t length = fread(text, 1, sizeof text, stdin);
    fwrite(out, 1, unescape(text, length, out), stdout);
}
