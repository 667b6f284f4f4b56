"""Check the flags, JSON options and variables that start an engine against one of its releases."""

from engine_pins.scan.launch.run import LaunchScan

__all__ = ["LaunchScan"]
