// Distances, in float64. Defines: MANHATTAN and COSINE, and point_t and query_t, the types that they are stored in.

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

HELPER Sums both(Sums one, Sums other) {
    const Sums sums = {one.total + other.total, one.query_squares + other.query_squares, one.point_squares + other.point_squares};
    return sums;
}
