// The k smallest of each row of a matrix, in order. One group takes a row.
//
// Each thread remembers the smallest of its own columns that has not been taken yet. A round finds the
// smallest of those, and only the thread that owned it looks through its columns again.

HELPER bool nearer(double distance, i64 index, double other_distance, i64 other_index) {
    return distance < other_distance || (distance == other_distance && index < other_index);
}

// Rows go to the output from `first_row` on. Where a row runs out of finite values, the distance is infinite.
KERNEL smallest(GLOBAL const double *matrix, i64 columns, i64 k, i64 first_row,
                GLOBAL double *distances, GLOBAL i64 *indices) {
    LOCAL_ARRAY double best[GROUP];
    LOCAL_ARRAY i64 best_at[GROUP];
    GLOBAL const double *row = matrix + GROUP_ID * columns;
    const int lane = LOCAL_ID;
    double mine = -1, taken = -1;
    i64 mine_at = -1, taken_at = -1;

    for (i64 rank = 0; rank < k; rank++) {
        if (mine_at == taken_at) {
            mine = INFINITY;
            mine_at = columns + lane;
            for (i64 column = lane; column < columns; column += GROUP) {
                const double distance = row[column];
                if (distance < mine && nearer(taken, taken_at, distance, column)) {
                    mine = distance;
                    mine_at = column;
                }
            }
        }
        best[lane] = mine;
        best_at[lane] = mine_at;
        BARRIER;
        for (int reach = GROUP / 2; reach > 0; reach /= 2) {
            if (lane < reach && nearer(best[lane + reach], best_at[lane + reach], best[lane], best_at[lane])) {
                best[lane] = best[lane + reach];
                best_at[lane] = best_at[lane + reach];
            }
            BARRIER;
        }
        taken = best[0];
        taken_at = best_at[0];
        if (lane == 0) {
            distances[(first_row + GROUP_ID) * k + rank] = taken;
            indices[(first_row + GROUP_ID) * k + rank] = taken_at;
        }
        BARRIER;
    }
}
