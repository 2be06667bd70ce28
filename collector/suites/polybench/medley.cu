// Deriche, Floyd-Warshall and Nussinov. It follows solvers.cu, whose macros it uses.

// A thread for each line. Unrolling lets the loads run ahead of the recurrence.
KERNEL deriche(const real* __restrict__ weights, const real* __restrict__ source,
               real* __restrict__ forward, real* __restrict__ target,
               int lines, int length, int line_step, int step) {
    if (GLOBAL(x) >= lines) return;
    real now = weights[0], before = weights[1], after = weights[2], second_after = weights[3];
    real b1 = weights[4], b2 = weights[5];
    int start = GLOBAL(x) * line_step;
    real x1 = 0, x2 = 0, y1 = 0, y2 = 0;
#pragma unroll 32
    for (int j = 0; j < length; ++j) {
        real x = source[start + j * step];
        real y = now * x + before * x1 + b2 * y2 + b1 * y1;
        forward[start + j * step] = y;
        x1 = x, y2 = y1, y1 = y;
    }
    x1 = y1 = y2 = 0;
    constexpr int AHEAD = 32;
    for (int end = length - 1; end >= 0; end -= AHEAD) {
        real x[AHEAD], f[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; ++i) {
            int at = start + max(end - i, 0) * step;
            x[i] = source[at], f[i] = forward[at];
        }
#pragma unroll
        for (int i = 0; i < AHEAD; ++i) {
            real y = after * x1 + second_after * x2 + b2 * y2 + b1 * y1;
            if (i <= end) target[start + (end - i) * step] = f[i] + y;
            x2 = x1, x1 = x[i], y2 = y1, y1 = y;
        }
    }
}

// Floyd-Warshall in tiles. For each tile of k: first the tile on the diagonal, then the others
// in its row and column, which need only that one, and then all the rest, which need only those.
typedef int Tile[TILE][TILE];
constexpr int NO_PATH = 1 << 29;

__device__ void load(Tile tile, const int* path, int n, int row, int column) {
    for (int y = threadIdx.y; y < TILE; y += blockDim.y) {
        int i = row * TILE + y, j = column * TILE + threadIdx.x;
        tile[y][threadIdx.x] = i < n && j < n ? path[i * n + j] : NO_PATH;
    }
}

// For a tile that is also one of its own operands, so that each k must finish before the next.
__device__ void relax_in_order(Tile own, Tile to_k, Tile from_k, int* path, int n, int row, int column) {
    int x = threadIdx.x, y = threadIdx.y;
    for (int k = 0; k < TILE; ++k) {
        __syncthreads();
        int through = to_k[y][k] + from_k[k][x];
        if (through < own[y][x]) own[y][x] = through;
    }
    int i = row * TILE + y, j = column * TILE + x;
    if (i < n && j < n) path[i * n + j] = own[y][x];
}

KERNEL floyd_pivot(int* path, int n, int pivot) {
    __shared__ Tile own;
    load(own, path, n, pivot, pivot);
    relax_in_order(own, own, own, path, n, pivot, pivot);
}

KERNEL floyd_cross(int* path, int n, int pivot) {
    __shared__ Tile own, diagonal;
    if (blockIdx.x == pivot) return;
    bool in_row = blockIdx.y == 0;
    int row = in_row ? pivot : blockIdx.x, column = in_row ? blockIdx.x : pivot;
    load(own, path, n, row, column);
    load(diagonal, path, n, pivot, pivot);
    relax_in_order(own, in_row ? diagonal : own, in_row ? own : diagonal, path, n, row, column);
}

KERNEL floyd_rest(int* path, int n, int pivot) {
    __shared__ __align__(16) Tile to_k, from_k;
    if (blockIdx.x == pivot || blockIdx.y == pivot) return;
    load(to_k, path, n, blockIdx.y, pivot);
    load(from_k, path, n, pivot, blockIdx.x);
    __syncthreads();
    int j = GLOBAL(x), onward[TILE];
#pragma unroll
    for (int k = 0; k < TILE; ++k) onward[k] = from_k[k][threadIdx.x];
    for (int y = threadIdx.y; y < TILE; y += blockDim.y) {
        int i = blockIdx.y * TILE + y;
        if (i >= n || j >= n) return;
        int best = path[i * n + j];
#pragma unroll
        for (int k = 0; k < TILE; ++k) best = min(best, to_k[y][k] + onward[k]);
        path[i * n + j] = best;
    }
}

// One wavefront: a block for each cell with j - i = span, whose threads share the splits.
KERNEL nussinov_front(const int* sequence, int* table, int* transposed, int n, int span) {
    __shared__ int block_best;
    int i = blockIdx.x, j = i + span, best = 0;
    if (threadIdx.x == 0) block_best = table[(i + 1) * n + j - 1] + (sequence[i] + sequence[j] == 3);
#pragma unroll 4
    for (int k = i + threadIdx.x; k < j; k += blockDim.x)
        best = max(best, table[i * n + k] + transposed[j * n + k + 1]);
    for (int reach = 16; reach; reach /= 2) best = max(best, __shfl_xor_sync(WHOLE_WARP, best, reach));
    __syncthreads();
    if (threadIdx.x % 32 == 0) atomicMax(&block_best, best);
    __syncthreads();
    if (threadIdx.x == 0) table[i * n + j] = transposed[j * n + i] = block_best;
}
