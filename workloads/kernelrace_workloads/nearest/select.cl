// The k smallest of each slice of each row, in order. One group takes a slice, and writes to [row, slice, rank] from
// `first_row` on. If `named`, a column stands for the index that `names` has for it.
KERNEL smallest(GLOBAL const double *matrix, i64 columns, i64 slices, i64 k, i64 named, GLOBAL const i64 *names,
                i64 first_row, GLOBAL double *distances, GLOBAL i64 *indices) {
    LOCAL_ARRAY Pick best[GROUP];
    const i64 row = GROUP_ID / slices * columns, slice = GROUP_ID % slices, out = (first_row * slices + GROUP_ID) * k;
    Pick taken = {-INFINITY, -1}, mine = taken;
    for (i64 rank = 0; rank < k; rank++) {
        taken = next_pick(matrix + row, columns * slice / slices, columns * (slice + 1) / slices, taken, &mine, best);
        if (LOCAL_ID == 0) {
            distances[out + rank] = taken.value;
            indices[out + rank] = named && taken.at < columns ? names[row + taken.at] : taken.at;
        }
    }
}
