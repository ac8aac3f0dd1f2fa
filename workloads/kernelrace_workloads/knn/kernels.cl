// Distances in float64. Defines: real, the type that the training points are stored in; MANHATTAN and COSINE.

// A group takes one query and GROUP training points. The query passes through local memory a tile at a time,
// and the points are stored [dimension, point], so that the reads coalesce.
KERNEL distances(GLOBAL const real *train, i64 points, i64 dims, GLOBAL const double *queries, i64 first_query,
                 GLOBAL double *matrix) {
    LOCAL_ARRAY double tile[GROUP];
    const i64 groups_a_query = (points + GROUP - 1) / GROUP;
    const i64 row = GROUP_ID / groups_a_query, point = GROUP_ID % groups_a_query * GROUP + LOCAL_ID;
    GLOBAL const double *query = queries + (first_query + row) * dims;
    double total = 0, query_squares = 0, point_squares = 0;

    for (i64 first = 0; first < dims; first += GROUP) {
        const int size = dims - first < GROUP ? dims - first : GROUP;
        if (LOCAL_ID < size) tile[LOCAL_ID] = query[first + LOCAL_ID];
        BARRIER;
        for (int i = 0; i < size && point < points; i++) {
            const double a = tile[i], b = train[(first + i) * points + point];
            if (COSINE) {
                total += a * b;
                query_squares += a * a;
                point_squares += b * b;
            } else {
                total += MANHATTAN ? fabs(a - b) : (a - b) * (a - b);
            }
        }
        BARRIER;
    }
    if (COSINE) {
        const double norms = sqrt(query_squares) * sqrt(point_squares);
        total = norms > 0 ? fmin(2.0, fmax(0.0, 1 - total / norms)) : 1;
    }
    if (point < points) matrix[row * points + point] = COSINE || MANHATTAN ? total : sqrt(total);
}
