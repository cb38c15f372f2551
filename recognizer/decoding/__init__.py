"""Word HMMs to a graph with silence around each, and the numbering of their states."""
