// The stencils. It follows solvers.cu, whose macros it uses.

// x = factor * (the lane before's x) + term for 32 unknowns at once, by composing the steps.
__device__ real warp_recurrence(real factor, real term, real& carried) {
    for (int reach = 1; reach < 32; reach *= 2) {
        real earlier_factor = __shfl_up_sync(WHOLE_WARP, factor, reach);
        real earlier_term = __shfl_up_sync(WHOLE_WARP, term, reach);
        if (threadIdx.x >= reach) term += factor * earlier_term, factor *= earlier_factor;
    }
    real x = factor * carried + term;
    carried = __shfl_sync(WHOLE_WARP, x, 31);
    return x;
}

// Half a step of ADI: a warp solves one line's tridiagonal system by the Thomas algorithm.
KERNEL adi_lines(const real* __restrict__ source, int source_line, int source_step,
                 real* __restrict__ target, int target_line, int target_step,
                 int n, real implicit, real explicit_, const real* __restrict__ p) {
    extern __shared__ real q[];
    source += (blockIdx.x + 1) * source_line;
    target += (blockIdx.x + 1) * target_line;
#pragma unroll 8
    for (int j = 1 + threadIdx.x; j < n - 1; j += 32) {
        const real* at = source + j * source_step;
        real right = (1 + 2 * explicit_) * at[0] - explicit_ * (at[-source_line] + at[source_line]);
        q[j] = right * p[j] * (-1 / implicit);
    }
    real carried = 1;
#pragma unroll 4
    for (int first = 1; first < n - 1; first += 32) {
        int j = first + threadIdx.x;
        bool inside = j < n - 1;
        real value = warp_recurrence(inside ? p[j] : 0, inside ? q[j] : 0, carried);
        if (inside) q[j] = value;
    }
    __syncwarp();
    carried = 1;
#pragma unroll 4
    for (int last = n - 2; last > 0; last -= 32) {
        int j = last - int(threadIdx.x);
        real value = warp_recurrence(j > 0 ? p[j] : 0, j > 0 ? q[j] : 0, carried);
        if (j > 0) target[j * target_step] = value;
    }
    if (threadIdx.x == 0) target[0] = target[(n - 1) * target_step] = 1;
}

KERNEL fdtd_electric(real* __restrict__ ex, real* __restrict__ ey, const real* __restrict__ hz,
                     int rows, int columns, int t) {
    int j = GLOBAL(x), i = GLOBAL(y), at = i * columns + j;
    if (i >= rows || j >= columns) return;
    ey[at] = i ? ey[at] - real(0.5) * (hz[at] - hz[at - columns]) : real(t);
    if (j) ex[at] -= real(0.5) * (hz[at] - hz[at - 1]);
}

KERNEL fdtd_magnetic(const real* __restrict__ ex, const real* __restrict__ ey,
                     real* __restrict__ hz, int rows, int columns) {
    int j = GLOBAL(x), i = GLOBAL(y), at = i * columns + j;
    if (i < rows - 1 && j < columns - 1)
        hz[at] -= real(0.7) * (ex[at + 1] - ex[at] + ey[at + columns] - ey[at]);
}

__device__ bool inner(int index, int n) { return index > 0 && index < n - 1; }

KERNEL heat_3d(const real* __restrict__ old, real* __restrict__ next, int n) {
    int k = GLOBAL(x), j = GLOBAL(y), i = GLOBAL(z), at = (i * n + j) * n + k;
    if (!inner(i, n) || !inner(j, n) || !inner(k, n)) return;
    real around = old[at - n * n] + old[at + n * n] + old[at - n] + old[at + n] + old[at - 1] + old[at + 1];
    next[at] = old[at] + real(0.125) * (around - 6 * old[at]);
}

// One block runs all the sweeps: each is too small to be worth a launch.
KERNEL jacobi_1d(real* a, real* b, int n, int steps) {
    for (int sweep = 0; sweep < 2 * steps; ++sweep) {
        real *old = sweep % 2 ? b : a, *next = sweep % 2 ? a : b;
        for (int i = 1 + threadIdx.x; i < n - 1; i += blockDim.x)
            next[i] = real(0.33333) * (old[i - 1] + old[i] + old[i + 1]);
        __syncthreads();
    }
}

KERNEL jacobi_2d(const real* __restrict__ old, real* __restrict__ next, int n) {
    int j = GLOBAL(x), i = GLOBAL(y), at = i * n + j;
    if (inner(i, n) && inner(j, n))
        next[at] = real(0.2) * (old[at] + old[at - 1] + old[at + 1] + old[at - n] + old[at + n]);
}

// One wavefront across all sweeps: the points with 4t + 2i + j = front. No two are neighbours,
// and every neighbour of each is at just the sweep that the row-major order would have it at.
KERNEL seidel_front(real* a, int n, int steps, int front, int first_row) {
    int t = GLOBAL(x), i = first_row + GLOBAL(y), j = front - 4 * t - 2 * i;
    if (t >= steps || !inner(i, n) || !inner(j, n)) return;
    real sum = 0;
    for (int row = i - 1; row <= i + 1; ++row)
        sum += a[row * n + j - 1] + a[row * n + j] + a[row * n + j + 1];
    a[i * n + j] = sum * real(1.0 / 9);
}
