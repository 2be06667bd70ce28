"""The two ways to count instructions: the processor's counters, and Valgrind's callgrind."""
