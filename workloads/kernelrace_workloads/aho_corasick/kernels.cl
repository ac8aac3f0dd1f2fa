// One thread scans one chunk of the text, starting `overlap` bytes early so that it enters in the right state.
// It reports the matches that end inside the chunk. The text is scanned twice: once to count each chunk's
// matches, and once to write them where those counts say, so no buffer can fill and no atomics are needed.
//
// Defines: HOT, how many of the table's first cells are kept in local memory, and TRANSPOSED.

// One thread a word. Word w of every chunk then stands together, so that neighbouring threads read neighbours.
KERNEL transpose(GLOBAL const u8 *text, i64 size, i64 chunk, i64 chunks, i64 count, GLOBAL u32 *words) {
    if (GLOBAL_ID >= count) return;
    const i64 at = GLOBAL_ID % chunks * chunk + GLOBAL_ID / chunks * 4;
    u32 word = 0;
    for (int n = 0; n < 4 && at + n < size; n++) word |= (u32)text[at + n] << 8 * n;
    words[GLOBAL_ID] = word;
}

HELPER u32 advance(GLOBAL const u32 *table, LOCAL const u32 *hot, LOCAL const u8 *classes, u32 cell, u8 byte) {
    const u32 at = (cell & ~1u) + classes[byte];
    return (i64)at < HOT ? hot[at] : table[at];
}

// While counting, `places` receives each chunk's count. While writing, it gives each chunk's first output.
KERNEL scan(GLOBAL const u32 *table, GLOBAL const u8 *byte_classes, i64 columns, GLOBAL const int *counts,
            GLOBAL const int *first, GLOBAL const int *following, GLOBAL const int *lengths, i64 overlap,
            GLOBAL const u8 *text, i64 size, i64 chunk, i64 chunks, GLOBAL const u32 *words, i64 writing,
            GLOBAL i64 *places, GLOBAL i64 *starts, GLOBAL int *patterns) {
    LOCAL_ARRAY u8 classes[256];
    LOCAL_ARRAY u32 hot[HOT + 1];
    for (int byte = LOCAL_ID; byte < 256; byte += GROUP) classes[byte] = byte_classes[byte];
    for (int at = LOCAL_ID; at < HOT; at += GROUP) hot[at] = table[at];
    BARRIER;

    const i64 begin = GLOBAL_ID * chunk, end = begin + chunk < size ? begin + chunk : size;
    if (begin >= size) return;
    i64 found = writing ? places[GLOBAL_ID] : 0;
    u32 cell = 0, word = 0;
    for (i64 at = begin > overlap ? begin - overlap : 0; at < begin; at++)
        cell = advance(table, hot, classes, cell, text[at]);
    for (i64 at = begin; at < end; at++) {
        word = !TRANSPOSED ? text[at] : (at - begin) % 4 ? word >> 8 : words[(at - begin) / 4 * chunks + GLOBAL_ID];
        cell = advance(table, hot, classes, cell, (u8)word);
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
