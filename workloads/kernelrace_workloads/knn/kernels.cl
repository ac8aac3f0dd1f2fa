// Defines: point_t and query_t, the types that they are stored in; MANHATTAN and COSINE; and for `tiled`, QUERIES,
// MARGIN, LIMIT and UNDERFLOW. Distances are float64.

typedef struct {
    double total, query_squares, point_squares;
} Sums;

HELPER Sums added(Sums sums, double a, double b) {
    sums.total += COSINE ? a * b : MANHATTAN ? fabs(a - b) : (a - b) * (a - b);
    if (COSINE) {
        sums.query_squares += a * a;
        sums.point_squares += b * b;
    }
    return sums;
}

HELPER double finished(Sums sums) {
    if (!COSINE) return MANHATTAN ? sums.total : sqrt(sums.total);
    const double norms = sqrt(sums.query_squares) * sqrt(sums.point_squares);
    return norms > 0 ? fmin(2.0, fmax(0.0, 1 - sums.total / norms)) : 1;
}

// `slices` groups share a query, and take GROUP training points at a time in turn. The query passes through local
// memory a tile at a time, and the points are stored [dimension, point], so that the reads coalesce.
KERNEL by_points(GLOBAL const point_t *train, i64 points, i64 dims, GLOBAL const query_t *queries, i64 first_query,
                 i64 slices, GLOBAL double *matrix) {
    LOCAL_ARRAY double tile[GROUP];
    const i64 row = GROUP_ID / slices;
    GLOBAL const query_t *query = queries + (first_query + row) * dims;
    for (i64 block = GROUP_ID % slices * GROUP; block < points; block += slices * GROUP) {
        const i64 point = block + LOCAL_ID;
        Sums sums = {0, 0, 0};
        for (i64 first = 0; first < dims; first += GROUP) {
            const int size = dims - first < GROUP ? dims - first : GROUP;
            if (LOCAL_ID < size) tile[LOCAL_ID] = query[first + LOCAL_ID];
            BARRIER;
            for (int i = 0; i < size && point < points; i++) sums = added(sums, tile[i], train[(first + i) * points + point]);
            BARRIER;
        }
        if (point < points) matrix[row * points + point] = finished(sums);
    }
}

// A group's threads share one distance, and meet after each. The points are stored [point, dimension].
KERNEL by_dimensions(GLOBAL const point_t *train, i64 points, i64 dims, GLOBAL const query_t *queries, i64 first_query,
                     i64 slices, GLOBAL double *matrix) {
    LOCAL_ARRAY Sums parts[GROUP];
    const i64 row = GROUP_ID / slices;
    const int lane = LOCAL_ID;
    for (i64 point = GROUP_ID % slices; point < points; point += slices) {
        Sums sums = {0, 0, 0};
        for (i64 i = lane; i < dims; i += GROUP)
            sums = added(sums, queries[(first_query + row) * dims + i], train[point * dims + i]);
        parts[lane] = sums;
        for (int reach = GROUP / 2; reach > 0; reach /= 2) {
            BARRIER;
            if (lane < reach) {
                parts[lane].total += parts[lane + reach].total;
                parts[lane].query_squares += parts[lane + reach].query_squares;
                parts[lane].point_squares += parts[lane + reach].point_squares;
            }
        }
        if (lane == 0) matrix[row * points + point] = finished(parts[0]);
        BARRIER;
    }
}

// One thread a query, or a training point if compiled for their type. Places it as frame.py describes, into
// [dimension, point] with zeros up to `padded`.
KERNEL place(GLOBAL const query_t *rows, i64 count, i64 padded, i64 dims, GLOBAL const double *centre, double scale,
             GLOBAL float *placed, GLOBAL float *sizes) {
    const i64 row = GLOBAL_ID;
    if (row >= padded) return;
    double squares = 0, size = 0;
    for (i64 i = 0; COSINE && row < count && i < dims; i++) squares += (double)rows[row * dims + i] * rows[row * dims + i];
    const double gain = squares > 0 ? 1 / sqrt(squares) : 1;
    for (i64 i = 0; i < dims; i++) {
        const double value = row < count ? fmin(LIMIT, fmax(-LIMIT, (rows[row * dims + i] * gain - centre[i]) * scale)) : 0;
        placed[i * padded + row] = value;
        size += MANHATTAN ? fabs(value) : value * value / 2;
    }
    sizes[row] = size;
}

// Every point no further than `furthest` from a query of this size scores at least this.
HELPER float least_score(double size, double furthest, double scale, i64 dims) {
    const double reach = scale * (COSINE ? sqrt(2 * furthest + (dims + 8) * 3.6e-15) : furthest);
    const double ideal = MANHATTAN ? -reach : size - reach * reach / 2;
    return ideal - MARGIN * (size + fabs(ideal)) - UNDERFLOW;
}

// Puts a point that is nearer than the last into a sorted list, after any that are as near.
HELPER void insert(GLOBAL double *distances, GLOBAL i64 *indices, i64 place, double distance, i64 point) {
    for (; place > 0 && distance < distances[place - 1]; place--) {
        distances[place] = distances[place - 1];
        indices[place] = indices[place - 1];
    }
    distances[place] = distance;
    indices[place] = point;
}

#define DEPTH 16 // dimensions in local memory at once
#define ACROSS (GROUP / 8)

// A group scores QUERIES queries against its slice of the training set in float32, GROUP points at a time, with 8 by 8
// scores in each thread's registers. One thread for each query then measures the few points that pass, and keeps the
// slice's k nearest in [query, slice, rank]. No score or distance of any other point is stored.
KERNEL tiled(GLOBAL const point_t *train, GLOBAL const float *placed_train, GLOBAL const float *train_sizes, i64 points,
             GLOBAL const query_t *queries, GLOBAL const float *placed_queries, GLOBAL const float *query_sizes, i64 count,
             i64 dims, double scale, i64 k, i64 slices, GLOBAL double *distances, GLOBAL i64 *indices) {
    LOCAL_ARRAY float query_tile[DEPTH * QUERIES], point_tile[DEPTH * GROUP], least[QUERIES];
    LOCAL_ARRAY u8 passed[ACROSS * QUERIES];
    const int lane = LOCAL_ID, down = lane / ACROSS * 8, across = lane % ACROSS;
    const i64 blocks = (points + GROUP - 1) / GROUP, padded_queries = (count + QUERIES - 1) / QUERIES * QUERIES;
    const i64 slice = GROUP_ID % slices, first_query = GROUP_ID / slices * QUERIES, query = first_query + lane;
    const bool owner = lane < QUERIES && query < count;
    const i64 list = (query * slices + slice) * k;
    i64 kept = 0;
    if (lane < QUERIES) least[lane] = -INFINITY;

    for (i64 first = blocks * slice / slices * GROUP; first < blocks * (slice + 1) / slices * GROUP; first += GROUP) {
        float scores[8][8];
        for (int p = 0; p < 8; p++) {
            const float bias = train_sizes[first + p * ACROSS + across] * (float)(MARGIN - !MANHATTAN);
            for (int q = 0; q < 8; q++) scores[q][p] = bias;
        }
        for (i64 dim = 0; dim < dims; dim += DEPTH) {
            const int depth = dims - dim < DEPTH ? dims - dim : DEPTH;
            for (int i = 0; i < depth; i++) {
                point_tile[i * GROUP + lane] = placed_train[(dim + i) * blocks * GROUP + first + lane];
                if (lane < QUERIES) query_tile[i * QUERIES + lane] = placed_queries[(dim + i) * padded_queries + query];
            }
            BARRIER;
            for (int i = 0; i < depth; i++)
                for (int p = 0; p < 8; p++)
                    for (int q = 0; q < 8; q++) {
                        const float a = query_tile[i * QUERIES + down + q], b = point_tile[i * GROUP + p * ACROSS + across];
                        scores[q][p] += MANHATTAN ? -fabs(a - b) : a * b;
                    }
            BARRIER;
        }
        for (int q = 0; q < 8; q++) {
            int flags = 0;
            for (int p = 0; p < 8; p++) flags |= (scores[q][p] >= least[down + q]) << p;
            passed[across * QUERIES + down + q] = flags;
        }
        BARRIER;
        int any = 0;
        for (int n = 0; owner && n < ACROSS; n++) any |= passed[n * QUERIES + lane];
        for (int n = 0; any && n < GROUP && first + n < points; n++) {
            if (!(passed[n % ACROSS * QUERIES + lane] >> n / ACROSS & 1)) continue;
            Sums sums = {0, 0, 0};
            for (i64 i = 0; i < dims; i++) sums = added(sums, queries[query * dims + i], train[(first + n) * dims + i]);
            const double distance = finished(sums);
            if (kept == k && distance >= distances[list + k - 1]) continue;
            kept += kept < k;
            insert(distances + list, indices + list, kept - 1, distance, first + n);
        }
        if (any && kept == k) least[lane] = least_score(query_sizes[query], distances[list + k - 1], scale, dims);
    }
}

// `chosen` has places in each query's row of `indices`, and gets what is there.
KERNEL look_up(i64 size, i64 k, i64 slices, GLOBAL const i64 *indices, GLOBAL i64 *chosen) {
    if (GLOBAL_ID < size) chosen[GLOBAL_ID] = indices[GLOBAL_ID / k * slices * k + chosen[GLOBAL_ID]];
}
