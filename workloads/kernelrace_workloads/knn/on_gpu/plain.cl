// Every distance, into a matrix.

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
            if (lane < reach) parts[lane] = both(parts[lane], parts[lane + reach]);
        }
        if (lane == 0) matrix[row * points + point] = finished(parts[0]);
        BARRIER;
    }
}
