"""Reading and writing BVH files."""
