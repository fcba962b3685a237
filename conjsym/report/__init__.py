"""What a person reads: one description of each document, and the formats it is written in."""
