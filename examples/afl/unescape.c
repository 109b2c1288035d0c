#include "unescape.h"

/* Each of the readers gives the bytes that it took, or 0 if `text` does not begin with its kind of escape. */

static int digit(unsigned char character, int base) {
    if (character >= '0' && character <= '9')
        return character - '0';
    if (base == 16 && character >= 'a' && character <= 'f')
        return character - 'a' + 10;
    if (base == 16 && character >= 'A' && character <= 'F')
        return character - 'A' + 10;
    return -1;
}

static size_t read_percent(const unsigned char *text, size_t length, int *byte) {
    if (length < 3 || text[0] != '%' || digit(text[1], 16) < 0 || digit(text[2], 16) < 0)
        return 0;
    *byte = 16 * digit(text[1], 16) + digit(text[2], 16);
    return 3;
}

static size_t read_number(const unsigned char *text, size_t length, int *byte) {
    if (length < 4 || text[0] != '&' || text[1] != '#')
        return 0;
    int base = text[2] == 'x' ? 16 : 10, value = 0;
    size_t first = base == 16 ? 3 : 2, at = first;
    for (; at < length && digit(text[at], base) >= 0; at++) {
        value = base * value + digit(text[at], base);
        if (value > 255)
            return 0;
    }
    if (at == first || at == length || text[at] != ';')
        return 0;
    *byte = value;
    return at + 1;
}

static size_t read_name(const unsigned char *text, size_t length, int *byte) {
    static const char *const names[] = {"&amp;", "&lt;", "&gt;"};
    for (int name = 0; name < 3; name++) {
        size_t at = 0;
        while (at < length && names[name][at] && text[at] == names[name][at])
            at++;
        if (!names[name][at]) {
            *byte = "&<>"[name];
            return at;
        }
    }
    return 0;
}

static size_t read_comment(const unsigned char *text, size_t length) {
    if (length < 3 || text[0] != '<' || text[1] != '!')
        return 0;
    for (size_t at = 2; at < length && text[at] != '\n'; at++)
        if (text[at] == '>')
            return at + 1;
    return 0;
}

size_t unescape(const unsigned char *text, size_t length, unsigned char *out) {
    size_t written = 0;
    while (length) {
        int byte = text[0];
        size_t taken = read_comment(text, length);
        if (!taken) {
            taken = read_percent(text, length, &byte);
            taken = taken ? taken : read_number(text, length, &byte);
            taken = taken ? taken : read_name(text, length, &byte);
            taken = taken ? taken : 1;
            out[written++] = byte;
        }
        text += taken;
        length -= taken;
    }
    return written;
}
