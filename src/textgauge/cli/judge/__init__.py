"""The commands of `textgauge judge`, a file each."""
