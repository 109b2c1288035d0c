#include <stddef.h>

/* Decodes %41, &#65; and &lt;, and drops <!comments>. Returns the length of `out`, which is at most `length`. */
size_t unescape(const unsigned char *text, size_t length, unsigned char *out);
