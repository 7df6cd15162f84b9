"""LakeLogic's YAML dialect, read into the resolved model."""
