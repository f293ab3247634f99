"""Clearance and costs."""
