"""Human ratings and votes: reading, keeping and analysing them."""
