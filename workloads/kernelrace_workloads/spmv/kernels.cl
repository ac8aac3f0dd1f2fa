// SpMV in the formats of Bell and Garland. Defines: real, and WARP for the threads that share a row.

// One thread a row. Neighbouring threads read far apart, which is why csr_vector exists.
KERNEL csr_scalar(i64 rows, GLOBAL const int *starts, GLOBAL const int *columns, GLOBAL const real *values,
                  GLOBAL const real *x, GLOBAL real *y) {
    const i64 row = GLOBAL_ID;
    if (row >= rows) return;
    real total = 0;
    for (int entry = starts[row]; entry < starts[row + 1]; entry++) total += values[entry] * x[columns[entry]];
    y[row] = total;
}

// WARP threads a row: they read it side by side, then add their sums up in local memory.
KERNEL csr_vector(i64 rows, GLOBAL const int *starts, GLOBAL const int *columns, GLOBAL const real *values,
                  GLOBAL const real *x, GLOBAL real *y) {
    LOCAL_ARRAY real sums[GROUP];
    const i64 row = GLOBAL_ID / WARP;
    const int lane = LOCAL_ID % WARP;
    real total = 0;
    if (row < rows)
        for (i64 entry = (i64)starts[row] + lane; entry < starts[row + 1]; entry += WARP)
            total += values[entry] * x[columns[entry]];
    sums[LOCAL_ID] = total;
    for (int reach = WARP / 2; reach > 0; reach /= 2) {
        BARRIER;
        if (lane < reach) sums[LOCAL_ID] += sums[LOCAL_ID + reach];
    }
    if (row < rows && lane == 0) y[row] = sums[LOCAL_ID];
}

// One thread a row. The layout is [position, row], so the reads coalesce.
KERNEL ell(i64 rows, GLOBAL const int *lengths, GLOBAL const int *columns, GLOBAL const real *values,
           GLOBAL const real *x, GLOBAL real *y) {
    const i64 row = GLOBAL_ID;
    if (row >= rows) return;
    const i64 end = lengths[row] * rows;
    real total = 0;
    for (i64 slot = row; slot < end; slot += rows) total += values[slot] * x[columns[slot]];
    y[row] = total;
}

KERNEL clear(i64 rows, GLOBAL real *y) {
    if (GLOBAL_ID < rows) y[GLOBAL_ID] = 0;
}

// One thread an entry, and a segmented scan in each group. The thread on a row's last entry adds the sum to y.
// A row that runs on into the next group leaves its sum as this group's carry, so no atomics are needed.
KERNEL coo_add(i64 entries, GLOBAL const int *rows, GLOBAL const int *columns, GLOBAL const real *values,
               GLOBAL const real *x, GLOBAL real *y, GLOBAL int *carry_rows, GLOBAL real *carries) {
    LOCAL_ARRAY real sums[GROUP];
    LOCAL_ARRAY int row_of[GROUP];
    const i64 entry = GLOBAL_ID;
    const int lane = LOCAL_ID;
    const int row = entry < entries ? rows[entry] : -1;
    real total = entry < entries ? values[entry] * x[columns[entry]] : 0;
    row_of[lane] = row;
    for (int reach = 1; reach < GROUP; reach *= 2) {
        sums[lane] = total;
        BARRIER;
        if (lane >= reach && row_of[lane - reach] == row) total += sums[lane - reach];
        BARRIER;
    }
    const bool runs_on = entry + 1 < entries && rows[entry + 1] == row;
    if (row >= 0 && !runs_on) y[row] += total;
    if (lane == GROUP - 1) {
        carry_rows[GROUP_ID] = runs_on ? row : -1;
        carries[GROUP_ID] = total;
    }
}

// One thread a carry. The first of each row's carries adds them all.
KERNEL coo_add_carries(i64 groups, GLOBAL const int *carry_rows, GLOBAL const real *carries, GLOBAL real *y) {
    const i64 first = GLOBAL_ID;
    if (first >= groups) return;
    const int row = carry_rows[first];
    if (row < 0 || (first > 0 && carry_rows[first - 1] == row)) return;
    real total = 0;
    for (i64 group = first; group < groups && carry_rows[group] == row; group++) total += carries[group];
    y[row] += total;
}
