"""What serving needs: the kernels that score text, the calibrated models, and the bundle store."""
