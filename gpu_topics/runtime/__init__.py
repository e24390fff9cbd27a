"""What every stage needs: the device, array helpers, progress and argument checks."""
