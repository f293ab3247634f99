"""What every stage needs: errors, limits, checked values, files, deadlines and the Numba set-up."""
