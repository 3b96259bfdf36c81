"""Point clouds, camera images and GPS fixes, to grids and poses."""
