"""Finding the best case in a pool, when every measurement is paid for."""
