"""Edge and call counters in the manner of BOLT, and the counts that follow from them."""
