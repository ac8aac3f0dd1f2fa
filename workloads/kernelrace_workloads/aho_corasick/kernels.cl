// One thread scans one chunk of the text, starting `overlap` bytes early so that it enters in the right state.
// It reports the matches that end inside the chunk. A first launch counts each chunk's matches, and notes its first
// `slots` hits. A second writes the matches where those counts say, so no buffer can fill and no atomics are needed.
// Only a chunk with more hits than slots is scanned again for that.
//
// Defines: HOT, how many of the table's first cells are kept in local memory; TRANSPOSED; and WIDE, to read the text
// 16 bytes at a time.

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

typedef struct { u32 state, offset; } Hit;

// Adds the matches that end at `at` to the answer from `found` on, and returns where the next goes.
HELPER i64 write_matches(GLOBAL const int *first, GLOBAL const int *following, GLOBAL const int *lengths, u32 state, i64 at,
                         i64 found, GLOBAL i64 *starts, GLOBAL int *patterns) {
    for (int pattern = first[state]; pattern >= 0; pattern = following[pattern], found++) {
        starts[found] = at + 1 - lengths[pattern];
        patterns[found] = pattern;
    }
    return found;
}

// While counting, `places` receives each chunk's first output within its group, and `totals` each group's count. While
// WRITING, `totals` gives each group's first output. `hits` is [slot, chunk].
KERNEL scan(GLOBAL const u32 *table, GLOBAL const u8 *byte_classes, i64 columns, GLOBAL const int *counts,
            GLOBAL const int *first, GLOBAL const int *following, GLOBAL const int *lengths, i64 overlap,
            GLOBAL const u8 *text, i64 size, i64 chunk, i64 chunks, GLOBAL const u32 *words, i64 slots, GLOBAL Hit *hits,
            GLOBAL u32 *hit_counts, GLOBAL i64 *places, GLOBAL i64 *totals, GLOBAL i64 *starts, GLOBAL int *patterns) {
    LOCAL_ARRAY u8 classes[256];
    LOCAL_ARRAY u32 hot[HOT + 1];
    for (int byte = LOCAL_ID; byte < 256; byte += GROUP) classes[byte] = byte_classes[byte];
    for (int at = LOCAL_ID; at < HOT; at += GROUP) hot[at] = table[at];
    BARRIER;

    const i64 begin = GLOBAL_ID * chunk, end = begin + chunk < size ? begin + chunk : size;
    i64 found = WRITING ? totals[GROUP_ID] + places[GLOBAL_ID] : 0, at = begin > overlap ? begin - overlap : 0;
    u32 cell = 0, word = 0, noted = WRITING ? hit_counts[GLOBAL_ID] : 0;
    if (WRITING && noted <= slots) {
        for (u32 slot = 0; slot < noted; slot++) {
            const Hit hit = hits[slot * chunks + GLOBAL_ID];
            found = write_matches(first, following, lengths, hit.state, begin + hit.offset, found, starts, patterns);
        }
        return;
    }
#define STEP(byte, at)                                                                                     \
    cell = advance(table, hot, classes, cell, (u8)(byte));                                                 \
    if (cell & 1 && at >= begin) {                                                                         \
        const Hit hit = {cell / (u32)columns, (u32)(at - begin)};                                          \
        if (WRITING) found = write_matches(first, following, lengths, hit.state, at, found, starts, patterns); \
        else {                                                                                             \
            if (noted < slots) hits[noted * chunks + GLOBAL_ID] = hit;                                     \
            noted++, found += counts[hit.state];                                                           \
        }                                                                                                  \
    }
    if (WIDE)
        for (at = at / 16 * 16; begin < size && at + 16 <= end; at += 16) {
            const uint4 loaded = ((GLOBAL const uint4 *)text)[at / 16];
            const u32 quarters[4] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
            for (int n = 0; n < 16; n++) {
                STEP(quarters[n / 4] >> n % 4 * 8, at + n)
            }
        }
    for (; begin < size && at < end; at++) {
        const i64 offset = at - begin;
        word = !TRANSPOSED || offset < 0 ? text[at] : offset % 4 ? word >> 8 : words[offset / 4 * chunks + GLOBAL_ID];
        STEP(word, at)
    }
#if !WRITING
    LOCAL_ARRAY i64 sums[GROUP];
    i64 sum = found;
    for (int reach = 1; reach < GROUP; reach *= 2) {
        sums[LOCAL_ID] = sum;
        BARRIER;
        if (LOCAL_ID >= reach) sum += sums[LOCAL_ID - reach];
        BARRIER;
    }
    hit_counts[GLOBAL_ID] = noted;
    places[GLOBAL_ID] = sum - found;
    if (LOCAL_ID == GROUP - 1) totals[GROUP_ID] = sum;
#endif
}
