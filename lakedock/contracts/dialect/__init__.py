"""Reads a contract in LakeLogic's YAML dialect into the model in `contracts.model`."""
