"""Hydra configuration groups, shipped as `lombard.configs`."""
