// DTW for every window, or for those on each query's list. Compiled with `real` as float64 (EXACT) and as float32.
//
// A thread sweeps a strip of ROWS rows at a time in registers, and only the strip's last row goes to `scratch`.
// Groups stride over the tiles, so that holds a row for each thread and not for each pair. A group's rows are
// interleaved: column j of this thread is at j * GROUP. A pair is abandoned once a whole row is past its query's
// ceiling, which holds only for listed windows.
//
// In float64 it writes the distance to `matrix`. In float32 it lowers `matrix` to the most that the distance can be,
// and writes the least to `floors`. Along the `diagonal` alone, the most is all that it can say.

// Moves a strip's cells on by one column, of which the band allows `first_row` to `last_row`.
HELPER void step_column(real *cells, const real *points, real point, real corner, real above, int first_row, int last_row) {
    const u32 allowed = ((2u << min(last_row, ROWS - 1)) - 1) & (~0u << max(first_row, 0));
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const real gap = points[r] - point, left = cells[r], earlier = corner < left ? corner : left;
        const real cell = fma(gap, gap, earlier < above ? earlier : above);
        cells[r] = above = allowed >> r & 1 ? cell : (real)INFINITY;
        corner = left;
    }
}

KERNEL warp(GLOBAL const Query *queries, i64 begin, i64 windows, i64 size, i64 self_join, GLOBAL const double *ceilings,
            i64 top, double unit, GLOBAL const Split *series, i64 points, GLOBAL const Moments *all_moments,
            GLOBAL const Split *origins, GLOBAL const float *slacks, GLOBAL const real *values, i64 count,
            GLOBAL const double *b, GLOBAL const i64 *lows, GLOBAL const i64 *highs, i64 diagonal, i64 listed,
            GLOBAL const u32 *counts, GLOBAL const int *list, GLOBAL real *scratch, i64 longest, GLOBAL double *matrix,
            GLOBAL double *floors) {
    LOCAL_ARRAY real value[GROUP];
    LOCAL_ARRAY int first_column[GROUP], last_column[GROUP];
    GLOBAL real *row = scratch + GROUP_ID * longest * GROUP + LOCAL_ID;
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
        int written_from = 0, written_to = -1;  // the columns that `row` has
        // The first strip begins above the matrix, so that the last ends with it.
        for (i64 piece = -((ROWS - query.length % ROWS) % ROWS); piece < (first < there ? query.length : 0); piece += GROUP) {
            const i64 mine = piece + LOCAL_ID > 0 && piece + LOCAL_ID < query.length ? piece + LOCAL_ID : 0;
            BARRIER;
            value[LOCAL_ID] = values[query.at + mine];
            first_column[LOCAL_ID] = (int)lows[query.band + mine];
            last_column[LOCAL_ID] = (int)highs[query.band + mine];
            BARRIER;
            for (int i = piece < 0 ? -piece : 0; diagonal && i < GROUP && piece + i < length; i++) {
                const real gap = value[i] - COLUMN(piece + i);
                last = fma(gap, gap, last);
            }
            for (int i = 0; !diagonal && i < GROUP && piece + i < length && least <= limit; i += ROWS) {
                const int top_row = piece + i, from = first_column[i], to = last_column[i + ROWS - 1];
                const int full_from = first_column[i + ROWS - 1], full_to = top_row < 0 ? -1 : last_column[i];
                real points[ROWS], cells[ROWS];
#pragma unroll
                for (int r = 0; r < ROWS; r++) {
                    points[r] = value[i + r];
                    cells[r] = top_row + r == -1 ? 0 : INFINITY;
                }
#define ABOVE(j) (j >= written_from && j <= written_to ? row[(i64)(j) * GROUP] : (real)INFINITY)
                real corner = top_row == 0 ? 0 : ABOVE(from - 1), above = ABOVE(from), point = COLUMN(from);
                least = INFINITY;
                for (int j = from; j <= to; j++) {
                    const int next = min(j + 1, to);
                    const real next_above = ABOVE(next), next_point = COLUMN(next);
                    if (j >= full_from && j <= full_to) {
                        step_column(cells, points, point, corner, above, 0, ROWS - 1);
                    } else {
                        const int first_row = (int)lows[query.band + j] - top_row, last_row = (int)highs[query.band + j] - top_row;
                        step_column(cells, points, point, corner, above, first_row, last_row);
                    }
                    row[(i64)j * GROUP] = last = cells[ROWS - 1];
                    least = last < least ? last : least;
                    corner = above, above = next_above, point = next_point;
                }
                written_from = from, written_to = to;
            }
        }
        last = least <= limit ? last : INFINITY;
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
