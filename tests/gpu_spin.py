"""Source for a suite: a kernel that spins for a known time on an NVIDIA GPU's own clock."""

SPIN = '''
import cupy
_spin = cupy.RawKernel(r"""
extern "C" __global__ void spin(unsigned long long ns) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < ns);
}""", "spin")

def spin(microseconds):
    _spin((1,), (1,), (np.uint64(microseconds * 1000),))
'''
