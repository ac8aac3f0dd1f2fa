// SpMV in the formats of Bell and Garland. Defines: real; value_t, in which the values are stored; column_t, for
// ELL's columns, which count from the row if they have 16 bits; WARP, for the threads that share a row; and STEPS, for
// those that a thread of csr_balanced takes.

// One thread a row. Neighbouring threads read far apart, which is why csr_vector exists.
KERNEL csr_scalar(i64 rows, GLOBAL const int *starts, GLOBAL const int *columns, GLOBAL const value_t *values,
                  GLOBAL const real *x, GLOBAL real *y) {
    const i64 row = GLOBAL_ID;
    if (row >= rows) return;
    real total = 0;
    for (int entry = starts[row]; entry < starts[row + 1]; entry++) total += values[entry] * x[columns[entry]];
    y[row] = total;
}

// WARP threads a row: they read it side by side, then add their sums up in local memory.
KERNEL csr_vector(i64 rows, GLOBAL const int *starts, GLOBAL const int *columns, GLOBAL const value_t *values,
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
KERNEL ell(i64 rows, GLOBAL const int *lengths, GLOBAL const column_t *columns, GLOBAL const value_t *values,
           GLOBAL const real *x, GLOBAL real *y) {
    const i64 row = GLOBAL_ID;
    if (row >= rows) return;
    const int length = lengths[row];
    const i64 origin = sizeof(column_t) == 2 ? row : 0;
    real total = 0;
    UNROLLED for (int n = 0; n < length; n++)
        total += STREAMED(values[n * rows + row]) * x[origin + STREAMED(columns[n * rows + row])];
    y[row] = total;
}

KERNEL clear(i64 rows, GLOBAL real *y) {
    if (GLOBAL_ID < rows) y[GLOBAL_ID] = 0;
}

// Each thread gets the sum of its total and those of the threads before it that have the same row.
HELPER real segmented_scan(LOCAL real *sums, LOCAL int *row_of, int row, real total) {
    const int lane = LOCAL_ID;
    row_of[lane] = row;
    for (int reach = 1; reach < GROUP; reach *= 2) {
        sums[lane] = total;
        BARRIER;
        if (lane >= reach && row_of[lane - reach] == row) total += sums[lane - reach];
        BARRIER;
    }
    return total;
}

// Merge-path CSR, after Merrill and Garland. Adding an entry and ending a row are each one step, and every thread
// takes STEPS of them however skewed the rows are. A group reads its products side by side into local memory.
// `first_rows` has the row in which each group begins. The row in which it ends gets its sum as a carry.
KERNEL csr_balanced(i64 rows, GLOBAL const int *first_rows, GLOBAL const int *starts, GLOBAL const int *columns,
                    GLOBAL const value_t *values, GLOBAL const real *x, GLOBAL real *y, GLOBAL int *carry_rows,
                    GLOBAL real *carries) {
    LOCAL_ARRAY real products[GROUP * STEPS], sums[GROUP];
    LOCAL_ARRAY int ends[GROUP * STEPS], row_of[GROUP];
    const int lane = LOCAL_ID, first_row = first_rows[GROUP_ID], ending = first_rows[GROUP_ID + 1] - first_row;
    const i64 first_entry = GROUP_ID * GROUP * STEPS - first_row, left = rows + starts[rows] - GROUP_ID * GROUP * STEPS;
    const int steps = left < GROUP * STEPS ? left : GROUP * STEPS, begin = min(lane * STEPS, steps);
    real mine[STEPS];  // all are loaded before any is used, so that the loads overlap
    int places[STEPS];
#pragma unroll
    for (int n = 0; n < STEPS; n++) {
        const i64 entry = first_entry + n * GROUP + lane;
        const bool within = n * GROUP + lane < steps - ending;
        places[n] = within ? STREAMED(columns[entry]) : -1;
        mine[n] = within ? STREAMED(values[entry]) : 0;
    }
#pragma unroll
    for (int n = 0; n < STEPS; n++) mine[n] *= places[n] >= 0 ? x[places[n]] : 0;
#pragma unroll
    for (int n = 0; n < STEPS; n++) products[n * GROUP + lane] = mine[n];
    for (int n = lane; n < ending; n += GROUP) ends[n] = starts[first_row + n + 1] - first_entry + n;
    BARRIER;

    int row = 0;
    for (int high = ending; row < high;) {
        const int middle = (row + high) / 2;
        if (ends[middle] < begin) row = middle + 1;
        else high = middle;
    }
    const int shared_row = row;
    real total = 0, shared_total = 0;
    for (int step = begin; step < min(begin + STEPS, steps); step++) {
        if (row == ending || step < ends[row]) {
            total += products[step - row];
            continue;
        }
        if (row == shared_row) shared_total = total;
        else y[first_row + row] = total;
        total = 0;
        row++;
    }
    total = segmented_scan(sums, row_of, row, total);
    sums[lane] = total;
    BARRIER;
    if (row > shared_row) y[first_row + shared_row] = shared_total + (lane ? sums[lane - 1] : 0);
    if (lane == GROUP - 1) {
        carry_rows[GROUP_ID] = first_row + row < rows ? first_row + row : -1;
        carries[GROUP_ID] = total;
    }
}

// One thread an entry, and a segmented scan in each group. The thread on a row's last entry adds the sum to y.
// A row that runs on into the next group leaves its sum as this group's carry, so no atomics are needed.
HELPER void add_by_rows(i64 entries, GLOBAL const int *rows, real total, LOCAL real *sums, LOCAL int *row_of,
                        GLOBAL real *y, GLOBAL int *carry_rows, GLOBAL real *carries) {
    const i64 entry = GLOBAL_ID;
    const int row = entry < entries ? rows[entry] : -1;
    const bool runs_on = entry + 1 < entries && rows[entry + 1] == row;
    total = segmented_scan(sums, row_of, row, total);
    if (row >= 0 && !runs_on) y[row] += total;
    if (LOCAL_ID == GROUP - 1) {
        carry_rows[GROUP_ID] = runs_on ? row : -1;
        carries[GROUP_ID] = total;
    }
}

KERNEL coo_add(i64 entries, GLOBAL const int *rows, GLOBAL const int *columns, GLOBAL const value_t *values,
               GLOBAL const real *x, GLOBAL real *y, GLOBAL int *carry_rows, GLOBAL real *carries) {
    LOCAL_ARRAY real sums[GROUP];
    LOCAL_ARRAY int row_of[GROUP];
    const real product = GLOBAL_ID < entries ? STREAMED(values[GLOBAL_ID]) * x[STREAMED(columns[GLOBAL_ID])] : 0;
    add_by_rows(entries, rows, product, sums, row_of, y, carry_rows, carries);
}

// Carries are added in the same way, and leave fewer.
KERNEL add_carries(i64 entries, GLOBAL const int *rows, GLOBAL const real *totals, GLOBAL real *y, GLOBAL int *carry_rows,
                   GLOBAL real *carries) {
    LOCAL_ARRAY real sums[GROUP];
    LOCAL_ARRAY int row_of[GROUP];
    add_by_rows(entries, rows, GLOBAL_ID < entries ? totals[GLOBAL_ID] : 0, sums, row_of, y, carry_rows, carries);
}
