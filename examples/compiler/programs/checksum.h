#pragma once

static unsigned checksum = 2166136261u;

static void mix(unsigned value) {
    for (int byte = 0; byte < 4; byte++) checksum = (checksum ^ ((value >> (8 * byte)) & 255)) * 16777619u;
}
