"""The instructor's package: release, collect, run, feedback and export."""
