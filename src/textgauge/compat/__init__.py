"""Other tools' interfaces over textgauge's metrics."""
