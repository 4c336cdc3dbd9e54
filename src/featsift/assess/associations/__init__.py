"""Each feature against the outcome on its own: an effect, its interval, p and q."""
