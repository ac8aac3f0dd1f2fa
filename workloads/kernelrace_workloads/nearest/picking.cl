// A group takes the smallest values of a row one by one, with ties to the lower index.
//
// Each thread remembers the smallest of its own columns that has not been taken yet. A round finds the
// smallest of those, and only the thread that owned it looks through its columns again.

typedef struct {
    double value;
    i64 at;
} Pick;

HELPER bool before(Pick one, Pick other) { return one.value < other.value || (one.value == other.value && one.at < other.at); }

// The one after `taken`. Both that and `mine` start as {-INFINITY, -1}. Once no finite value is left, it is infinite.
HELPER Pick next_pick(GLOBAL const double *row, i64 begin, i64 end, Pick taken, Pick *mine, LOCAL Pick *best) {
    const int lane = LOCAL_ID;
    if (mine->at == taken.at) {
        Pick least = {INFINITY, end + lane};
        UNROLLED for (i64 column = begin + lane; column < end; column += GROUP) {
            const Pick each = {row[column], column};
            if (each.value < least.value && before(taken, each)) least = each;
        }
        *mine = least;
    }
    BARRIER;
    best[lane] = *mine;
    BARRIER;
    for (int reach = GROUP / 2; reach > 0; reach /= 2) {
        if (lane < reach && before(best[lane + reach], best[lane])) best[lane] = best[lane + reach];
        BARRIER;
    }
    return best[0];
}
