// One thread scans one chunk of the text, starting `overlap` bytes early so that it enters in the right state.
// It reports the matches that end inside the chunk. The text is scanned twice: once to count each chunk's
// matches, and once to write them where those counts say, so no buffer can fill and no atomics are needed.

HELPER u32 advance(GLOBAL const u32 *table, LOCAL const u8 *classes, u32 cell, u8 byte) {
    return table[(cell & ~1u) + classes[byte]];
}

// While counting, `places` receives each chunk's count. While writing, it gives each chunk's first output.
KERNEL scan(GLOBAL const u32 *table, GLOBAL const u8 *byte_classes, i64 columns, GLOBAL const int *counts,
            GLOBAL const int *first, GLOBAL const int *following, GLOBAL const int *lengths, i64 overlap,
            GLOBAL const u8 *text, i64 size, i64 chunk, i64 writing, GLOBAL i64 *places,
            GLOBAL i64 *starts, GLOBAL int *patterns) {
    LOCAL_ARRAY u8 classes[256];
    for (int byte = LOCAL_ID; byte < 256; byte += GROUP) classes[byte] = byte_classes[byte];
    BARRIER;

    const i64 begin = GLOBAL_ID * chunk, end = begin + chunk < size ? begin + chunk : size;
    if (begin >= size) return;
    i64 found = writing ? places[GLOBAL_ID] : 0;
    u32 cell = 0;
    for (i64 at = begin > overlap ? begin - overlap : 0; at < begin; at++)
        cell = advance(table, classes, cell, text[at]);
    for (i64 at = begin; at < end; at++) {
        cell = advance(table, classes, cell, text[at]);
        if (!(cell & 1)) continue;
        const u32 state = cell / (u32)columns;
        if (!writing) {
            found += counts[state];
            continue;
        }
        for (int pattern = first[state]; pattern >= 0; pattern = following[pattern], found++) {
            starts[found] = at + 1 - lengths[pattern];
            patterns[found] = pattern;
        }
    }
    if (!writing) places[GLOBAL_ID] = found;
}
