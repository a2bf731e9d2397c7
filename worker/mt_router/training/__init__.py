"""What only building needs: estimation, cross-validation, fitting and clustering."""
