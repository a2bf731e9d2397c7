"""What every Numba kernel shares: compiler options, a disk cache, SIMD lanes and look-up tables."""
