// A filter in narrow arithmetic keeps only the best score of each bucket of 16 points. The buckets are then measured
// in float64, best first, until the next cannot hold a neighbour. A group must have 128 threads.
//
// Defines: MARGIN, LIMIT and UNDERFLOW, as frame.py has them; DEPTH, the words of each point that are in local memory
// at once; and HALVES, for words of two float16 that tensor cores multiply, in place of one float32.

#define TILE 128            // queries, and points
#define STRIDE (TILE + 8)   // spreads a warp's reads over the banks of local memory
#define BUCKET 16
#define SHARERS (GROUP / BUCKET)

// The layout is that of `mma.sync`: a warp has 64 points, of which a thread has two in every eight.
HELPER i64 point_of(i64 bucket, int n) { return bucket / 4 * 64 + n / 2 * 8 + bucket % 4 * 2 + n % 2; }

// One thread a query, or a training point if compiled for their type. Places it as frame.py describes, into
// [word, point] with zeros up to `padded` and `words`.
KERNEL place(GLOBAL const query_t *rows, i64 count, i64 padded, i64 dims, i64 words, GLOBAL const double *centre,
             double scale, GLOBAL float *placed, GLOBAL float *sizes) {
    const i64 row = GLOBAL_ID;
    double squares = 0, size = 0;
    for (i64 i = 0; COSINE && row < count && i < dims; i++) squares += (double)rows[row * dims + i] * rows[row * dims + i];
    const double gain = squares > 0 ? 1 / sqrt(squares) : 1;
    UNROLLED for (i64 word = 0; word < words; word++) {
        float values[2];
        for (int n = 0; n <= HALVES; n++) {
            const i64 i = word * (1 + HALVES) + n;
            const double value = row < count && i < dims ? (rows[row * dims + i] * gain - centre[i]) * scale : 0;
            const double clipped = fmin(LIMIT, fmax(-LIMIT, value));
            values[n] = clipped;
            size += MANHATTAN ? fabs(clipped) : clipped * clipped / 2;
        }
#if HALVES
        u32 pair;
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(values[1]), "f"(values[0]));
        values[0] = __uint_as_float(pair);
#endif
        placed[word * padded + row] = values[0];
    }
    sizes[row] = size;
}

// Adds DEPTH words to the scores of this thread's queries, which are 8 apart, and its bucket.
HELPER void multiply(LOCAL const float *queries, LOCAL const float *points, float scores[8][BUCKET]) {
    const int down = LOCAL_ID % 32 / 4, across = LOCAL_ID % 4;
#if HALVES
#pragma unroll
    for (int first = 0; first < DEPTH; first += 8) {
        const u32 *a = (const u32 *)queries + (first + across) * STRIDE + down;
        const u32 *b = (const u32 *)points + (first + across) * STRIDE + down;
#pragma unroll
        for (int p = 0; p < BUCKET; p += 2)
#pragma unroll
            for (int q = 0; q < 8; q += 2)
                asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                    : "+f"(scores[q][p]), "+f"(scores[q][p + 1]), "+f"(scores[q + 1][p]), "+f"(scores[q + 1][p + 1])
                    : "r"(a[8 * q]), "r"(a[8 * q + 8]), "r"(a[8 * q + 4 * STRIDE]), "r"(a[8 * q + 8 + 4 * STRIDE]),
                      "r"(b[4 * p]), "r"(b[4 * p + 4 * STRIDE]));
    }
#else
#pragma unroll 1
    for (int i = 0; i < DEPTH; i++)
#pragma unroll
        for (int p = 0; p < BUCKET; p++)
#pragma unroll
            for (int q = 0; q < 8; q++) {
                const float a = queries[i * STRIDE + 8 * q + down], b = points[i * STRIDE + point_of(across, p)];
                scores[q][p] += MANHATTAN ? -fabs(a - b) : a * b;
            }
#endif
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
