"""Paths on any filesystem, and publishing a result so that no crash or rival run can damage one."""
