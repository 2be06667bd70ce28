// The statistics' last steps, Durbin and Gram-Schmidt. `real` is defined by the loader.

#define KERNEL extern "C" __global__ void
#define GLOBAL(axis) int(blockIdx.axis * blockDim.axis + threadIdx.axis)
constexpr int TILE = 32;
constexpr unsigned WHOLE_WARP = 0xffffffff;

KERNEL mirror(real* lower, int n) {
    int j = GLOBAL(x), i = GLOBAL(y);
    if (i < n && j < i) lower[j * n + i] = lower[i * n + j];
}

__device__ real deviation(real variance) { return variance > real(0.01) ? sqrt(variance) : 1; }

// From the lower half of a covariance matrix to the correlations.
KERNEL normalise(const real* lower, real* result, int n) {
    int j = GLOBAL(x), i = GLOBAL(y);
    if (i >= n || j > i) return;
    real scale = deviation(lower[i * n + i]) * deviation(lower[j * n + j]);
    result[i * n + j] = result[j * n + i] = i == j ? 1 : lower[i * n + j] / scale;
}

__device__ real warp_sum(real value) {
    for (int reach = 16; reach; reach /= 2) value += __shfl_xor_sync(WHOLE_WARP, value, reach);
    return value;
}

// One block runs all the steps: each is too small to be worth a launch.
KERNEL durbin(const real* r, real* y, int n) {
    __shared__ real of_warp[32];
    int lane = threadIdx.x % 32, warps = blockDim.x / 32;
    real alpha = -r[0], beta = 1;
    if (threadIdx.x == 0) y[0] = alpha;
    for (int k = 1; k < n; ++k) {
        __syncthreads();
        real sum = 0;
        for (int i = threadIdx.x; i < k; i += blockDim.x) sum += r[k - 1 - i] * y[i];
        sum = warp_sum(sum);
        if (lane == 0) of_warp[threadIdx.x / 32] = sum;
        __syncthreads();
        beta *= 1 - alpha * alpha;
        alpha = -(r[k] + warp_sum(lane < warps ? of_warp[lane] : 0)) / beta;
        for (int i = threadIdx.x; 2 * i < k; i += blockDim.x) {
            real front = y[i], back = y[k - 1 - i];
            y[i] = front + alpha * back;
            y[k - 1 - i] = back + alpha * front;
        }
        if (threadIdx.x == 0) y[k] = alpha;
    }
}

// The sum over threadIdx.y, for each threadIdx.x.
__device__ real column_sum(real value) {
    __shared__ real parts[TILE][TILE];
    __syncthreads();
    parts[threadIdx.y][threadIdx.x] = value;
    __syncthreads();
    real sum = 0;
    for (int row = 0; row < TILE; ++row) sum += parts[row][threadIdx.x];
    return sum;
}

// Normalises column k and removes it from the later ones. Each block finds the norm for itself,
// which costs less than a second launch.
KERNEL gramschmidt_step(real* a, real* q, real* r, int m, int n, int k) {
    int j = k + GLOBAL(x);
    real squares = 0, overlap = 0;
    for (int i = threadIdx.y; i < m && j < n; i += TILE) {
        squares += a[i * n + k] * a[i * n + k];
        overlap += a[i * n + k] * a[i * n + j];
    }
    real norm = sqrt(column_sum(squares));
    overlap = column_sum(overlap) / norm;
    if (j >= n) return;
    if (threadIdx.y == 0) r[k * n + j] = overlap;
    for (int i = threadIdx.y; i < m; i += TILE) {
        real unit = a[i * n + k] / norm;
        if (j == k) q[i * n + k] = unit;
        else a[i * n + j] -= unit * overlap;
    }
}
