// DTW for every window, or for those on each query's list. Compiled with `real` as float64 (EXACT) and as float32.
//
// Groups stride over the tiles, so that `scratch` holds one row of the warping matrix for each thread and not for
// each pair. A group's rows are interleaved: column j of this thread is at (j + 1) * GROUP. A pair is abandoned once
// a whole row is past its query's ceiling, which holds only for listed windows.
//
// In float64 it writes the distance to `matrix`. In float32 it lowers `matrix` to the most that the distance can be,
// and writes the least to `floors`. Along the `diagonal` alone, the most is all that it can say.

KERNEL warp(GLOBAL const Query *queries, i64 begin, i64 windows, i64 size, i64 self_join, GLOBAL const double *ceilings,
            i64 top, double unit, GLOBAL const Split *series, i64 points, GLOBAL const Moments *all_moments,
            GLOBAL const Split *origins, GLOBAL const float *slacks, GLOBAL const real *values, i64 count,
            GLOBAL const double *b, GLOBAL const i64 *lows, GLOBAL const i64 *highs, i64 diagonal, i64 listed,
            GLOBAL const u32 *counts, GLOBAL const int *list, GLOBAL real *scratch, i64 longest, GLOBAL double *matrix,
            GLOBAL double *floors) {
    LOCAL_ARRAY real value[GROUP];
    LOCAL_ARRAY int first_column[GROUP], last_column[GROUP];
    GLOBAL real *row = scratch + GROUP_ID * (longest + 1) * GROUP + LOCAL_ID;
    const i64 tiles = (windows + GROUP - 1) / GROUP;
    for (i64 tile = GROUP_ID; tile < count * tiles; tile += GLOBAL_SIZE / GROUP) {
        const i64 q = tile % count, first = tile / count * GROUP, there = listed ? counts[q] : windows;
        const Query query = queries[q];
        const i64 own = first + LOCAL_ID >= there ? windows : listed ? list[q * windows + first + LOCAL_ID] : first + LOCAL_ID;
        const bool real_pair = is_pair(query, own, windows, size, self_join, begin);
        const i64 window = real_pair ? own : 0, length = real_pair ? query.length : 0;
        const double ceiling = listed ? ceilings[(q + 1) * top - 1] : INFINITY;
#if EXACT
        double gain, offset;
        measure(b + begin + window, length, &gain, &offset);
        const double limit = ceiling * ceiling * SLACK + 1e-300;  // squares that small lose digits
#define COLUMN(j) normalised(b + begin + window, j, gain, offset)
#else
        const Moments moments = all_moments[query.slot * points + window];
        const Split origin = NORMALIZE ? series[window] : origins[q];
        const float slack = NORMALIZE ? moments.slack : slacks[q], limit = limit_of(ceiling * unit, slack, length);
#define COLUMN(j) fma(shifted(series[window + j], origin), moments.gain, moments.offset)
#endif
        real least = 0, last = 0;
        row[0] = 0;
        for (i64 j = 1; j <= length; j++) row[j * GROUP] = INFINITY;
        for (i64 piece = 0; piece < (first < there ? query.length : 0); piece += GROUP) {
            const i64 mine = piece + LOCAL_ID < query.length ? piece + LOCAL_ID : 0;
            BARRIER;
            value[LOCAL_ID] = values[query.at + mine];
            first_column[LOCAL_ID] = (int)(diagonal ? mine : lows[query.band + mine]);
            last_column[LOCAL_ID] = (int)(diagonal ? mine : highs[query.band + mine]);
            BARRIER;
            for (int i = 0; i < GROUP && piece + i < length && least <= limit; i++) {
                real corner = row[(i64)first_column[i] * GROUP];
                row[(i64)first_column[i] * GROUP] = least = last = INFINITY;
                for (i64 j = first_column[i]; j <= last_column[i]; j++) {
                    const real above = row[(j + 1) * GROUP], gap = value[i] - COLUMN(j);
                    const real before = corner < above ? corner : above;
                    row[(j + 1) * GROUP] = last = fma(gap, gap, before < last ? before : last);
                    corner = above;
                    least = last < least ? last : least;
                }
            }
        }
        if (real_pair) {
            const i64 pair = q * windows + window;
            const double distance = last <= limit ? sqrt(last) : (real)INFINITY;
#if EXACT
            matrix[pair] = distance;
#else
            floors[pair] = last <= limit ? (fmin(distance, FAR) / margin(length) - slack) / unit : distance;
            if (distance < FAR / 2) matrix[pair] = fmin(matrix[pair], (distance * margin(length) + slack) / unit);
#endif
        }
    }
}
