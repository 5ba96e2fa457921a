"""What every metric shares: `Metric`, `Statistics`, `Score`, the spec grammar and the registry."""
