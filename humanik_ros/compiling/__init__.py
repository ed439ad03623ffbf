"""Compiling torch code to machine code, for the CPU and for CUDA.

A body's geometry is some thousands of multiplications on tensors of a few numbers each, so a tensor
runtime spends nearly all its time on dispatch. `tracing` records the torch code as scalar
operations, and `cpu` and `cuda` each compile those to one kernel. `vectors` and `cpu_loops` do the
same for one frame of a network.
"""
