"""The skeleton-aware pose editor (SKEL-IK)."""
