"""Model judges: grading, comparing, their audit and their calibration against people."""
