"""The instructions of z14 to z16, which Unicorn lacks."""
