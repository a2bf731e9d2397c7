"""What every Numba kernel shares: compiler options, SIMD lanes and a hash table."""
