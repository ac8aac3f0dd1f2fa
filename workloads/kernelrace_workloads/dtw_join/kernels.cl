// The join in float64, one thread to a window: neighbouring threads read neighbouring points, so reads coalesce.
// A launch takes a batch of queries of one length. Defines: NORMALIZE, LIFT and SLACK.

// A window's points are normalised as they are read, from the two numbers that `measure` gives for it. Queries
// go through the same two functions, so a window that equals its query is at distance 0 exactly.
HELPER double normalised(GLOBAL const double *window, i64 j, double gain, double offset) {
    return NORMALIZE ? fma((window[j] - window[0]) * LIFT, gain, offset) : window[j];
}

HELPER void measure(GLOBAL const double *window, i64 length, double *gain, double *offset) {
    double sum = 0, peak = 0, squares = 0;
    for (i64 j = 0; j < length; j++) {
        const double lifted = (window[j] - window[0]) * LIFT;
        sum += lifted;
        peak = fmax(peak, fabs(lifted));
    }
    const double mean = sum / length, shrink = peak > 0 ? 1 / peak : 0;
    for (i64 j = 0; j < length; j++) {
        const double centred = fma(window[j] - window[0], LIFT, -mean) * shrink;
        squares = fma(centred, centred, squares);
    }
    *gain = peak > 0 ? shrink / sqrt(squares / length) : 0;
    *offset = -mean * *gain;
}

KERNEL measure_windows(GLOBAL const double *series, i64 windows, i64 length, GLOBAL double *gains,
                       GLOBAL double *offsets) {
    if (GLOBAL_ID >= windows) return;
    double gain, offset;
    measure(series + GLOBAL_ID, length, &gain, &offset);
    gains[GLOBAL_ID] = gain;
    offsets[GLOBAL_ID] = offset;
}

// One thread a query.
KERNEL cut_queries(GLOBAL const double *a, GLOBAL const i64 *starts, i64 count, i64 length, GLOBAL double *queries) {
    if (GLOBAL_ID >= count) return;
    GLOBAL const double *window = a + starts[GLOBAL_ID];
    double gain, offset;
    measure(window, length, &gain, &offset);
    for (i64 j = 0; j < length; j++) queries[GLOBAL_ID * length + j] = normalised(window, j, gain, offset);
}

// One thread a point: the least and the greatest value of its query that it can meet.
KERNEL envelopes(GLOBAL const double *queries, i64 count, i64 length, GLOBAL const i64 *lows,
                 GLOBAL const i64 *highs, GLOBAL double *envelope) {
    if (GLOBAL_ID >= count * length) return;
    const i64 j = GLOBAL_ID % length;
    GLOBAL const double *query = queries + (GLOBAL_ID - j);
    double least = query[j], greatest = query[j];
    for (i64 i = lows[j]; i <= highs[j]; i++) {
        least = fmin(least, query[i]);
        greatest = fmax(greatest, query[i]);
    }
    envelope[2 * GLOBAL_ID] = least;
    envelope[2 * GLOBAL_ID + 1] = greatest;
}

// Threads stride over the pairs, so that `scratch` holds one row of the warping matrix for each thread and not
// for each pair. A group's rows are interleaved: column j of this thread is at (j + 1) * GROUP.
//
// With `prune`, a pair that LB_Keogh or a finished row puts past its query's limit gets an infinite distance, as
// does a window that overlaps its query in a self-join. Query q's limit is `limits[(q + 1) * limit_step - 1]`.
KERNEL warp(GLOBAL const double *queries, GLOBAL const i64 *starts, i64 count, i64 length, GLOBAL const i64 *lows,
            GLOBAL const i64 *highs, GLOBAL const double *series, i64 windows, GLOBAL const double *gains,
            GLOBAL const double *offsets, i64 self_join, i64 prune, GLOBAL const double *envelope,
            GLOBAL const double *limits, i64 limit_step, GLOBAL double *scratch, GLOBAL double *matrix) {
    GLOBAL double *row = scratch + GROUP_ID * (length + 1) * GROUP + LOCAL_ID;
    for (i64 pair = GLOBAL_ID; pair < count * windows; pair += GLOBAL_SIZE) {
        const i64 q = pair / windows, start = pair % windows;
        GLOBAL const double *query = queries + q * length, *window = series + start;
        const double gain = gains[start], offset = offsets[start];
        const double furthest = prune ? limits[(q + 1) * limit_step - 1] : INFINITY;
        const double limit = furthest * furthest * SLACK;
        matrix[pair] = INFINITY;
        if (self_join && start > starts[q] - length && start < starts[q] + length) continue;

        double least = 0;  // a lower bound on the squared distance
        for (i64 j = 0; prune && j < length && least <= limit; j++) {
            GLOBAL const double *range = envelope + 2 * (q * length + j);
            const double value = normalised(window, j, gain, offset);
            const double outside = fmax(0.0, fmax(range[0] - value, value - range[1]));
            least = fma(outside, outside, least);
        }
        if (least > limit) continue;

        row[0] = 0;
        for (i64 j = 1; j <= length; j++) row[j * GROUP] = INFINITY;
        for (i64 i = 0; i < length && least <= limit; i++) {
            const i64 low = lows[i], high = highs[i];
            const double value = query[i];
            double diagonal = row[low * GROUP], left = INFINITY;
            row[low * GROUP] = least = INFINITY;
            for (i64 j = low; j <= high; j++) {
                const double above = row[(j + 1) * GROUP], gap = value - normalised(window, j, gain, offset);
                const double corner = diagonal < above ? diagonal : above;
                left = fma(gap, gap, corner < left ? corner : left);
                row[(j + 1) * GROUP] = left;
                diagonal = above;
                least = left < least ? left : least;
            }
        }
        if (least <= limit) matrix[pair] = sqrt(row[length * GROUP]);
    }
}

// Gathers the pairs within the threshold, in any order. There is room for all, and `kept` starts at 0.
KERNEL keep_within(GLOBAL const double *matrix, i64 pairs, double threshold, GLOBAL u32 *kept, GLOBAL i64 *places,
                   GLOBAL double *distances) {
    if (GLOBAL_ID >= pairs) return;
    const double distance = matrix[GLOBAL_ID];
    if (distance > threshold || distance == INFINITY) return;
    const u32 slot = ATOMIC_ADD(kept, 1u);
    places[slot] = GLOBAL_ID;
    distances[slot] = distance;
}
