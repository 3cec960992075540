"""The files of a lake's raw zone. Each format is one module here, and the others are what they share."""
