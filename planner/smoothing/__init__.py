"""Smoothers that keep the guarantee."""
