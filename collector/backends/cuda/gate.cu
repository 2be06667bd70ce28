// Holds its stream until the host sets flags[0], so that the work queued behind it runs without
// waiting for Python. If the host is itself waiting for that work, it gives up and sets flags[1].
extern "C" __global__ void gate(volatile int* flags, unsigned long long timeout_ns) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    while (!flags[0]) {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        if (now - start > timeout_ns) {
            flags[1] = 1;
            __threadfence_system();
            return;
        }
    }
}
