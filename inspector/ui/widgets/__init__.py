"""The parts that several views are built from."""
