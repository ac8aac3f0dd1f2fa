// Everything around the warping: preparing, the bounds in float32, and gathering what is left.

KERNEL fill(i64 size, double value, GLOBAL double *out) {
    if (GLOBAL_ID < size) out[GLOBAL_ID] = value;
}

// One group a query. If it is not normalised, its float32 points and its windows' are taken from its first point.
KERNEL cut_queries(GLOBAL const Query *queries, GLOBAL const double *a, double scale, GLOBAL double *exact,
                   GLOBAL float *values, GLOBAL Split *origins, GLOBAL float *slacks) {
    const Query query = queries[GROUP_ID];
    GLOBAL const double *window = a + query.start;
    double gain, offset;
    measure(window, query.length, &gain, &offset);
    for (i64 j = LOCAL_ID; j < query.length; j += GROUP) {
        const double value = exact[query.at + j] = normalised(window, j, gain, offset);
        values[query.at + j] = (float)(NORMALIZE ? value : (value - window[0]) * scale);
    }
    if (LOCAL_ID) return;
    double peak = 0;
    for (i64 j = 0; j < query.length; j++) peak = fmax(peak, fabs(window[j] - window[0]) * scale);
    origins[GROUP_ID] = split_value(window[0], scale);
    slacks[GROUP_ID] = sqrt(2.0f * query.length) * 8 * ROUNDING * ((float)peak + ROUNDING);
}

// One group a query: each column's envelope, listed with those furthest from the query's middle first.
KERNEL envelopes(GLOBAL const Query *queries, GLOBAL const float *values, GLOBAL const i64 *lows,
                 GLOBAL const i64 *highs, GLOBAL int *places, GLOBAL float *lower, GLOBAL float *upper) {
    const Query query = queries[GROUP_ID];
    GLOBAL const float *points = values + query.at;
    float middle = 0;
    for (i64 i = 0; !NORMALIZE && i < query.length; i++) middle += points[i] / query.length;
    for (i64 j = LOCAL_ID; j < query.length; j += GROUP) {
        float least = points[j], greatest = points[j];
        for (i64 i = lows[query.band + j]; i <= highs[query.band + j]; i++) {
            least = fmin(least, points[i]);
            greatest = fmax(greatest, points[i]);
        }
        const float own = fabs(points[j] - middle);
        i64 rank = query.at;
        for (i64 i = 0; i < query.length; i++) {
            const float other = fabs(points[i] - middle);
            rank += other > own || (other == own && i < j);
        }
        places[rank] = (int)j;
        lower[rank] = least;
        upper[rank] = greatest;
    }
}

KERNEL split_series(GLOBAL const double *b, i64 begin, i64 points, double scale, GLOBAL Split *out) {
    if (GLOBAL_ID < points) out[GLOBAL_ID] = split_value(b[begin + GLOBAL_ID], scale);
}

// One thread for each length and point: where the series is least and greatest within the band around the point, and
// the moments of the window that starts there. One that float32 cannot resolve gets an infinite slack.
KERNEL measure_windows(GLOBAL const Query *shapes, i64 slots, GLOBAL const double *b, i64 begin, i64 points,
                       GLOBAL const Split *series, GLOBAL int *least_at, GLOBAL int *greatest_at, GLOBAL Moments *out) {
    if (GLOBAL_ID >= slots * points) return;
    const i64 at = GLOBAL_ID % points, length = shapes[GLOBAL_ID / points].length, radius = shapes[GLOBAL_ID / points].radius;
    GLOBAL const double *raw = b + begin;
    i64 least = at, greatest = at;
    for (i64 j = at > radius ? at - radius : 0; j <= at + radius && j < points; j++) {
        least = raw[j] < raw[least] ? j : least;
        greatest = raw[j] > raw[greatest] ? j : greatest;
    }
    least_at[GLOBAL_ID] = (int)least;
    greatest_at[GLOBAL_ID] = (int)greatest;
    Moments moments = {1, 0, 0};
    if (NORMALIZE && at + length <= points) {
        float sum = 0, peak = 0, size = 0, squares = 0;
        bool moves = false;
        for (i64 j = at; j < at + length; j++) {
            const float value = shifted(series[j], series[at]);
            sum += value;
            peak = fmax(peak, fabs(value));
            size = fmax(size, fabs(series[j].high));
            moves |= raw[j] != raw[at];
        }
        const float mean = sum / length, point_error = 3 * ROUNDING * peak + 8 * ROUNDING * ROUNDING * size + 1e-30f;
        const bool resolved = peak > 1000 * point_error && size < (float)FAR / 2;
        for (i64 j = at; resolved && j < at + length; j++) {
            const float centred = (shifted(series[j], series[at]) - mean) / peak;
            squares = fma(centred, centred, squares);
        }
        const float reach = resolved ? 1 / sqrt(squares / length) : 0;  // the peak, in deviations
        moments.gain = resolved ? reach / peak : 0;
        moments.offset = -mean * moments.gain;
        const float error = (2 + 4 * reach) * (2 * point_error * moments.gain + (length + 16) * ROUNDING * (1 + reach));
        moments.slack = moves && !(resolved && error < 0.5f) ? INFINITY : error * sqrt(2.0f * length);
    }
    out[GLOBAL_ID] = moments;
}

// LB_Kim, then LB_Keogh both ways. The windows that pass are appended to their query's list. `removed` counts the
// rest by stage. Query q's ceiling is `ceilings[(q + 1) * top - 1]`, and `unit` puts it in the scale of the floats.
KERNEL bounds(GLOBAL const Query *queries, i64 begin, i64 windows, i64 size, i64 self_join, GLOBAL const double *ceilings,
              i64 top, double unit, GLOBAL const Split *series, i64 points, GLOBAL const Moments *all_moments,
              GLOBAL const Split *origins, GLOBAL const float *slacks, GLOBAL const float *values,
              GLOBAL const int *places, GLOBAL const float *lower, GLOBAL const float *upper, GLOBAL const int *least_at,
              GLOBAL const int *greatest_at, GLOBAL u32 *counts, GLOBAL int *list, GLOBAL u32 *removed) {
    LOCAL_ARRAY int place[GROUP];
    LOCAL_ARRAY float value[GROUP], least[GROUP], greatest[GROUP];
    LOCAL_ARRAY u32 tally[3];
    const i64 tiles = (windows + GROUP - 1) / GROUP, q = GROUP_ID / tiles, own = GROUP_ID % tiles * GROUP + LOCAL_ID;
    const Query query = queries[q];
    const bool real_pair = is_pair(query, own, windows, size, self_join, begin);
    const i64 window = real_pair ? own : 0, row = query.slot * points + window;
    const Moments moments = all_moments[row];
    const Split origin = NORMALIZE ? series[window] : origins[q];
    const float limit = limit_of(ceilings[(q + 1) * top - 1] * unit, NORMALIZE ? moments.slack : slacks[q], query.length);
#define POINT(at) fma(shifted(series[at], origin), moments.gain, moments.offset)

    if (LOCAL_ID < 3) tally[LOCAL_ID] = 0;
    int fell_at = real_pair ? -1 : 3;
    if (real_pair) {
        const float head = POINT(window) - values[query.at];
        const float tail = POINT(window + query.length - 1) - values[query.at + query.length - 1];
        if (head * head + (query.length > 1 ? tail * tail : 0) > limit) fell_at = 0;
    }
    for (int stage = 1; stage < 3; stage++) {
        float bound = 0;
        for (i64 first = 0; first < query.length; first += GROUP) {
            const i64 mine = query.at + (first + LOCAL_ID < query.length ? first + LOCAL_ID : 0);
            BARRIER;
            place[LOCAL_ID] = places[mine];
            value[LOCAL_ID] = values[query.at + places[mine]];
            least[LOCAL_ID] = lower[mine];
            greatest[LOCAL_ID] = upper[mine];
            BARRIER;
            for (int n = 0; fell_at < 0 && n < GROUP && first + n < query.length; n++) {
                const float point = stage == 1 ? POINT(window + place[n]) : value[n];
                const float low = stage == 1 ? least[n] : POINT(least_at[row + place[n]]);
                const float high = stage == 1 ? greatest[n] : POINT(greatest_at[row + place[n]]);
                const float outside = fmax(0.0f, fmax(low - point, point - high));
                bound = fma(outside, outside, bound);
                if (bound > limit) fell_at = stage;
            }
        }
    }
    if (fell_at < 0) list[q * windows + ATOMIC_ADD(counts + q, 1u)] = (int)window;
    else if (fell_at < 3) ATOMIC_ADD(tally + fell_at, 1u);
    BARRIER;
    if (LOCAL_ID < 3) ATOMIC_ADD(removed + LOCAL_ID, tally[LOCAL_ID]);
}

// Of each query's list, the windows whose least possible distance is within its ceiling.
KERNEL shorten(i64 count, i64 windows, GLOBAL const double *ceilings, i64 top, GLOBAL const double *floors,
               GLOBAL const u32 *counts, GLOBAL const int *list, GLOBAL u32 *new_counts, GLOBAL int *new_list) {
    const i64 q = GLOBAL_ID / windows;
    if (q >= count || GLOBAL_ID % windows >= counts[q]) return;
    const double least = floors[q * windows + list[GLOBAL_ID]];
    if (least < INFINITY && least <= ceilings[(q + 1) * top - 1])
        new_list[q * windows + ATOMIC_ADD(new_counts + q, 1u)] = list[GLOBAL_ID];
}

// Gathers the pairs within the threshold, in any order. There is room for all, and `kept` starts at 0.
KERNEL keep_within(GLOBAL const double *matrix, i64 pairs, double threshold, GLOBAL u32 *kept, GLOBAL int *places,
                   GLOBAL double *distances) {
    if (GLOBAL_ID >= pairs) return;
    const double distance = matrix[GLOBAL_ID];
    if (distance > threshold || distance == INFINITY) return;
    const u32 slot = ATOMIC_ADD(kept, 1u);
    places[slot] = (int)GLOBAL_ID;
    distances[slot] = distance;
}
