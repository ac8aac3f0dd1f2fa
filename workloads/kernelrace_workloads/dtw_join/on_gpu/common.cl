// What the join's kernels share. A launch takes a batch of queries of any lengths against one span of windows. A
// group takes one query and GROUP neighbouring windows, one to a thread, so that reads coalesce and the query can
// pass through local memory a piece at a time. Defines: NORMALIZE, LIFT, SLACK and FAR.

typedef struct {
    i64 start, length, radius;
    i64 at;    // where its points begin, in arrays that hold the batch's queries end to end
    i64 band;  // and its rows, in `lows` and `highs`
    i64 slot;  // its length's number in the batch
} Query;

// Point j of a window is `shifted(j) * gain + offset` in float32. That moves its distance by `slack` at most.
typedef struct { float gain, offset, slack; } Moments;
// A float64 is split into two floats, so that differences keep their digits however large the values are.
typedef struct { float high, low; } Split;

#define ROUNDING 5.97e-8f

HELPER Split split_value(double value, double scale) {
    const double scaled = fmin(fmax(value * scale, -FAR), FAR);
    const Split parts = {(float)scaled, (float)(scaled - (float)scaled)};
    return parts;
}

HELPER float shifted(Split point, Split origin) { return (point.high - origin.high) + (point.low - origin.low); }

HELPER float margin(i64 length) { return 1 + (4 * length + 64) * ROUNDING; }

// No window within `ceiling` has a squared distance or a bound past this, in float32.
HELPER float limit_of(double ceiling, float slack, i64 length) {
    const float furthest = ((float)ceiling + slack) * margin(length);
    return furthest * furthest;
}

// Queries and windows go through the same two functions, so a window that equals its query is at distance 0.
HELPER double normalised(GLOBAL const double *window, i64 j, double gain, double offset) {
    return NORMALIZE ? fma((window[j] - window[0]) * LIFT, gain, offset) : window[j];
}

HELPER void measure(GLOBAL const double *window, i64 length, double *gain, double *offset) {
    double sum = 0, peak = 0, squares = 0;
    for (i64 j = 0; NORMALIZE && j < length; j++) {
        const double lifted = (window[j] - window[0]) * LIFT;
        sum += lifted;
        peak = fmax(peak, fabs(lifted));
    }
    const double mean = sum / length, shrink = peak > 0 ? 1 / peak : 0;
    for (i64 j = 0; NORMALIZE && j < length; j++) {
        const double centred = fma(window[j] - window[0], LIFT, -mean) * shrink;
        squares = fma(centred, centred, squares);
    }
    *gain = peak > 0 ? shrink / sqrt(squares / length) : 0;
    *offset = -mean * *gain;
}

// Windows count from `begin`, the first of the span, from which the series has `size` points left.
HELPER bool is_pair(Query query, i64 window, i64 windows, i64 size, i64 self_join, i64 begin) {
    const i64 gap = begin + window - query.start;
    return window < windows && window + query.length <= size && !(self_join && gap > -query.length && gap < query.length);
}
