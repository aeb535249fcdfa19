"""What each call of a library reads, writes and keeps as hidden state."""
