"""Where a run's time goes, how it would scale, and why."""
