"""Reads the reports and exports of Nsight Systems."""
