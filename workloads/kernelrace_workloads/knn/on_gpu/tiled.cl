// A filter in float32 keeps only the best score of each bucket of 16 points. The buckets are then measured in
// float64, best first, until the next cannot hold a neighbour. A group must have 128 threads.
//
// Defines: MARGIN, LIMIT and UNDERFLOW, as frame.py has them, and DEPTH, the dimensions in local memory at once.

#define TILE 128            // queries, and points
#define STRIDE (TILE + 8)   // spreads a warp's reads over the banks of local memory
#define BUCKET 16
#define SHARERS (GROUP / BUCKET)

// A warp has 64 points, of which a thread has two in every eight, as in the fragments of a tensor core.
HELPER i64 point_of(i64 bucket, int n) { return bucket / 4 * 64 + n / 2 * 8 + bucket % 4 * 2 + n % 2; }

// One thread a query, or a training point if compiled for their type. Places it as frame.py describes, into
// [dimension, point] with zeros up to `padded` points and `words` dimensions.
KERNEL place(GLOBAL const query_t *rows, i64 count, i64 padded, i64 dims, i64 words, GLOBAL const double *centre,
             double scale, GLOBAL float *placed, GLOBAL float *sizes) {
    const i64 row = GLOBAL_ID;
    double squares = 0, size = 0;
    for (i64 i = 0; COSINE && row < count && i < dims; i++) squares += (double)rows[row * dims + i] * rows[row * dims + i];
    const double gain = squares > 0 ? 1 / sqrt(squares) : 1;
    UNROLLED for (i64 i = 0; i < words; i++) {
        const double value = row < count && i < dims ? (rows[row * dims + i] * gain - centre[i]) * scale : 0;
        const double clipped = fmin(LIMIT, fmax(-LIMIT, value));
        placed[i * padded + row] = clipped;
        size += MANHATTAN ? fabs(clipped) : clipped * clipped / 2;
    }
    sizes[row] = size;
}

// Adds DEPTH words to the scores of this thread's queries, which are 8 apart, and its bucket.
HELPER void multiply(LOCAL const float *queries, LOCAL const float *points, float scores[8][BUCKET]) {
    const int down = LOCAL_ID % 32 / 4, across = LOCAL_ID % 4;
#pragma unroll 1
    for (int i = 0; i < DEPTH; i++)
#pragma unroll
        for (int p = 0; p < BUCKET; p++)
#pragma unroll
            for (int q = 0; q < 8; q++) {
                const float a = queries[i * STRIDE + 8 * q + down], b = points[i * STRIDE + point_of(across, p)];
                scores[q][p] += MANHATTAN ? -fabs(a - b) : a * b;
            }
}

// A group scores a tile, and each of its warps a quarter. `bests` is [query, bucket] from `first_query` on, negated.
KERNEL score(GLOBAL const float4 *train, GLOBAL const float *sizes, i64 points, i64 padded_points,
             GLOBAL const float4 *queries, i64 first_query, i64 count, i64 padded_queries, i64 words, GLOBAL double *bests) {
    LOCAL_ARRAY float4 query_tile[DEPTH * STRIDE / 4], point_tile[DEPTH * STRIDE / 4];
    const int warp = LOCAL_ID / 32, lane = LOCAL_ID % 32;
    const i64 tiles = (count + TILE - 1) / TILE, query = GROUP_ID % tiles * TILE, point = GROUP_ID / tiles * TILE;
    GLOBAL const float4 *next_queries = queries + (warp * padded_queries + first_query + query) / 4 + lane;
    GLOBAL const float4 *next_points = train + (warp * padded_points + point) / 4 + lane;
    float scores[8][BUCKET] = {{0}};
    for (i64 word = 0; word <= words; word += DEPTH) {  // the next words load while the last are multiplied
        float4 of_queries[DEPTH / 4], of_points[DEPTH / 4];
#pragma unroll
        for (int n = 0; n < DEPTH / 4; n++) {
            const i64 step = (word < words ? word : 0) / 4 + n;
            of_queries[n] = next_queries[step * padded_queries];
            of_points[n] = next_points[step * padded_points];
        }
        if (word) multiply((LOCAL float *)query_tile + warp / 2 * 64, (LOCAL float *)point_tile + warp % 2 * 64, scores);
        BARRIER;
#pragma unroll
        for (int n = 0; n < DEPTH / 4; n++) {
            query_tile[(4 * n + warp) * (STRIDE / 4) + lane] = of_queries[n];
            point_tile[(4 * n + warp) * (STRIDE / 4) + lane] = of_points[n];
        }
        BARRIER;
    }
    const i64 bucket = point / BUCKET + warp % 2 * 4 + lane % 4;
    float biases[BUCKET];
#pragma unroll
    for (int p = 0; p < BUCKET; p++)
        biases[p] = point_of(bucket, p) < points ? sizes[point_of(bucket, p)] * (float)(MARGIN - !MANHATTAN) : -INFINITY;
#pragma unroll
    for (int q = 0; q < 8; q++) {
        const i64 row = query + warp / 2 * 64 + 8 * q + lane / 4;
        float best = -INFINITY;
#pragma unroll
        for (int p = 0; p < BUCKET; p++) best = fmax(best, scores[q][p] + biases[p]);
        if (row < count) bests[row * (padded_points / BUCKET) + bucket] = -best;
    }
}

// Every point no further than `furthest` from a query of this size scores at least this.
HELPER double least_score(double size, double furthest, double scale, i64 dims) {
    const double reach = scale * (COSINE ? sqrt(2 * furthest + (dims + 8) * 3.6e-15) : furthest);
    const double ideal = MANHATTAN ? -reach : size - reach * reach / 2;
    return ideal - MARGIN * (size + fabs(ideal)) - UNDERFLOW;
}

// Keeps a point if it is among the k nearest so far, of which there are `kept`. Returns how many there are now.
HELPER i64 offer(GLOBAL double *distances, GLOBAL i64 *indices, i64 kept, i64 k, Pick point) {
    for (i64 place = kept; place > 0; place--) {
        const Pick other = {distances[place - 1], indices[place - 1]};
        const bool nearer = before(point, other);
        if (place < k) {
            distances[place] = nearer ? other.value : point.value;
            indices[place] = nearer ? other.at : point.at;
        }
        if (!nearer) return kept + (kept < k);
    }
    distances[0] = point.value;
    indices[0] = point.at;
    return kept + (kept < k);
}

// One group a query, and SHARERS threads a point.
KERNEL measure(GLOBAL const point_t *train, i64 points, i64 buckets, GLOBAL const query_t *queries, GLOBAL const float *sizes,
               i64 first_query, i64 dims, double scale, GLOBAL const double *bests, i64 k, GLOBAL double *distances,
               GLOBAL i64 *indices) {
    LOCAL_ARRAY Pick best[GROUP];
    LOCAL_ARRAY Sums parts[GROUP];
    LOCAL_ARRAY double found[BUCKET], least;
    const int lane = LOCAL_ID;
    const i64 query = first_query + GROUP_ID;
    Pick taken = {-INFINITY, -1}, mine = taken;
    if (lane == 0) least = -INFINITY;
    for (i64 kept = 0;;) {
        taken = next_pick(bests + GROUP_ID * buckets, 0, buckets, taken, &mine, best);
        if (taken.value == INFINITY || -taken.value < least) return;
        const i64 point = point_of(taken.at, lane / SHARERS), end = point < points ? dims : 0;
        Sums sums = {0, 0, 0};
        UNROLLED for (i64 i = lane % SHARERS; i < end; i += SHARERS) sums = added(sums, queries[query * dims + i], train[point * dims + i]);
        parts[lane] = sums;
        BARRIER;
        if (lane % SHARERS == 0) {
            for (int n = 1; n < SHARERS; n++) sums = both(sums, parts[lane + n]);
            found[lane / SHARERS] = finished(sums);
        }
        BARRIER;
        if (lane == 0) {
            for (int n = 0; n < BUCKET && point_of(taken.at, n) < points; n++) {
                const Pick each = {found[n], point_of(taken.at, n)};
                kept = offer(distances + query * k, indices + query * k, kept, k, each);
            }
            if (kept == k) least = least_score(sizes[query], distances[query * k + k - 1], scale, dims);
        }
    }
}
