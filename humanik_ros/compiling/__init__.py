"""Exporting torch code as machine code, for the CPU and for CUDA.

A body's geometry is some thousands of multiplications on tensors of a few numbers each. A tensor
runtime spends nearly all its time between those. So `tracing` follows the torch code down to single
numbers, and `cpu` and `cuda` each make one function of them. For a live frame, `vectors` and
`cpu_loops` do the like for a network.
"""
