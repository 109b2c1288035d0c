/* Usage: roundtrip LEVEL WINDOW_BITS CHUNK TEXT
   Compresses TEXT, decompresses that CHUNK bytes at a time, and prints what comes out. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zlib/zlib.h"

enum { ROOM = 1 << 16, MEMORY_LEVEL = 1 };

static unsigned char packed[ROOM], unpacked[ROOM];

static unsigned pack(const char *text, int level, int window_bits) {
    z_stream stream = {.next_in = (Bytef *)text, .avail_in = strlen(text), .next_out = packed, .avail_out = ROOM};
    if (deflateInit2(&stream, level, Z_DEFLATED, window_bits, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) exit(2);
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END) exit(2);
    deflateEnd(&stream);
    return stream.total_out;
}

static unsigned at_most(unsigned most, unsigned long wanted) { return wanted < most ? wanted : most; }

int main(int count, char **arguments) {
    if (count != 5) return 2;
    int window_bits = atoi(arguments[2]), state = Z_OK;
    unsigned chunk = atoi(arguments[3]), length = pack(arguments[4], atoi(arguments[1]), window_bits);

    z_stream stream = {.next_in = packed, .next_out = unpacked};
    if (inflateInit2(&stream, window_bits) != Z_OK) return 1;
    while (state == Z_OK) {
        stream.avail_in = at_most(chunk, length - (stream.next_in - packed));
        stream.avail_out = at_most(chunk, ROOM - (stream.next_out - unpacked));
        state = inflate(&stream, Z_NO_FLUSH);
    }
    fwrite(unpacked, 1, stream.next_out - unpacked, stdout);
    return state != Z_STREAM_END || inflateEnd(&stream) != Z_OK;
}
