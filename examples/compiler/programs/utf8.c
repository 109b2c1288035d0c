/* Decodes UTF-8 that has no mistake in it, into bit-fields and a floating mean. */
#include <stdio.h>

struct letter {
    unsigned code : 21;
    unsigned length : 3;
};

static struct letter decode(const unsigned char *bytes) {
    struct letter letter = {bytes[0], 1};
    if (bytes[0] < 0x80) return letter;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4) goto invalid;
    letter.length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    letter.code = bytes[0] & (0x7f >> letter.length);
    for (int at = 1; at < letter.length; at++) {
        if ((bytes[at] & 0xc0) != 0x80) goto invalid;
        letter.code = letter.code << 6 | (bytes[at] & 0x3f);
    }
    return letter;
invalid:
    letter.code = 0xfffd;
    letter.length = 1;
    return letter;
}

int main(void) {
    const unsigned char *text = (const unsigned char *)"na\xc3\xafve \xe2\x82\xac";
    double total = 0.0;
    int count = 0;
    for (; *text; count++) {
        struct letter letter = decode(text);
        printf("%x ", (unsigned)letter.code);
        total += letter.code * 0.5;
        text += letter.length;
    }
    printf("%.3f\n", count ? total / count : -1.0);
    return 0;
}
